package file

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

// dropFolder runs the watch-folder example.
type dropFolder struct {
	*testbed.Bed
	t *testing.T
}

// watchExample returns the example with more properties for its parquet file node.
func watchExample(t *testing.T, properties string) string {
	example, err := os.ReadFile(testenv.Root("examples", "watch-folder.json"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer(`"settle": 2`, `"settle": 0.1`, `"splitValue"`, properties+`"splitValue"`).Replace(string(example))
}

func newDropFolder(t *testing.T, properties string) dropFolder {
	return startDropFolder(t, watchExample(t, properties))
}

func startDropFolder(t *testing.T, flow string) dropFolder {
	t.Parallel()
	d := dropFolder{testbed.Start(t, testbed.Config{Flow: flow}), t}
	d.must(os.MkdirAll(d.path(""), 0o777))
	return d
}

func (d dropFolder) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d dropFolder) path(name string) string { return filepath.Join(d.Data, "incoming", name) }

func (d dropFolder) add(name, text string) {
	file, err := os.OpenFile(d.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	d.must(err)
	_, err = file.WriteString(text)
	d.must(err)
	d.must(file.Close())
}

const readings = "data/loaded/readings.parquet"

// expect waits until the stored rows are these lines of CSV, in any order.
func (d dropFolder) expect(want ...string) {
	d.t.Helper()
	var got []string
	defer func() {
		if d.t.Failed() {
			d.t.Logf("stored: %q\n%s", got, d.Log())
		}
	}()
	slices.Sort(want)
	testbed.Eventually(d.t, fmt.Sprint(want), func() bool {
		if _, err := os.Stat(filepath.Join(d.Home, readings)); err == nil {
			got = slices.Sorted(slices.Values(strings.Fields(d.Run("cat", "-f", "csv", readings))[1:]))
		}
		return slices.Equal(got, want)
	})
}

func (d dropFolder) awaitLog(text string) {
	d.t.Helper()
	testbed.Eventually(d.t, text, func() bool { return strings.Contains(d.Log(), text) })
}

func (d dropFolder) awaitRejected(count int) {
	d.t.Helper()
	testbed.Eventually(d.t, "the rejections", func() bool { return strings.Count(d.Run("rejected", "list"), "\n") == count })
}

func (d dropFolder) redeploy(properties string) {
	d.must(d.Stop())
	d.must(os.WriteFile(d.FlowFile(), []byte(watchExample(d.t, properties)), 0o666))
	d.must(d.Restart())
}

func TestEachLineOfAGrowingFileIsStoredOnceAndWhole(t *testing.T) {
	d := newDropFolder(t, "")
	d.add("log.csv", "n,v\n1,1.5\n")
	d.expect("1,1.5")
	d.add("log.csv", "2,2.5\n3,4")
	d.expect("1,1.5", "2,2.5")
	d.redeploy("")
	d.add("log.csv", "5.5\n")
	d.expect("1,1.5", "2,2.5", "3,45.5")

	d.add("log.csv", "4,4.5\n")
	d.must(os.Rename(d.path("log.csv"), d.path("log.1.csv")))
	d.add("log.csv", "n,v\n5,5.5\n")
	d.expect("1,1.5", "2,2.5", "3,45.5", "4,4.5", "5,5.5")
	d.must(os.Rename(d.path("log.1.csv"), d.path("done.csv")))
	d.awaitLog("done.csv was")

	d.add("twin.csv", "n,v\n5,5.5\n")
	d.add("unended.csv", "n,v\n6,6.5")
	d.expect("1,1.5", "2,2.5", "3,45.5", "4,4.5", "5,5.5", "5,5.5", "6,6.5")
}

func TestARotatedLogIsStoredOnceAndWhole(t *testing.T) {
	d := newDropFolder(t, "")
	d.add("log.csv", "n,v\n1,1.5\n")
	d.expect("1,1.5")

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte("n,v\n1,1.5\n2,2.5\n"))
	d.must(errors.Join(err, packer.Close()))
	d.add("log.csv.1.gz", packed.String())
	d.must(os.WriteFile(d.path("log.csv"), []byte("n,v\n3,3.5"), 0o666))
	d.awaitLog("log.csv ends within a line, which waits for its end or until the file has rested for 500ms")
	d.expect("1,1.5", "2,2.5", "3,3.5")

	d.must(os.Rename(d.path("log.csv.1.gz"), d.path("log.csv.2.gz")))
	d.awaitLog("log.csv.2.gz was")
	d.add("log.csv", "\n4,4.5\n5,5")
	d.expect("1,1.5", "2,2.5", "3,3.5", "4,4.5")
	d.must(os.Remove(d.path("log.csv")))
	d.awaitLog("what waited is not stored")
}

func TestAGrowingFileLeavesLaterChangesAlone(t *testing.T) {
	d := newDropFolder(t, `"key": "n", `)
	d.add("log.csv", "n,v\n1,1.5\n2,2.5\n")
	d.expect("1,1.5", "2,2.5")
	d.add("correction.csv", "n,v\n2,99.5\n")
	d.expect("1,1.5", "2,99.5")
	d.Run("delete", readings, "--where", "v < 2")
	d.add("log.csv", "3,0.5\n")
	d.expect("2,99.5", "3,0.5")
}

func TestEarlierLinesHelpToReadNewOnes(t *testing.T) {
	d := newDropFolder(t, `"timezone": "Europe/Berlin", `)
	d.add("log.csv", "t;v\n25/10/2026 01:45;1,5\n25/10/2026 02:45;2\n")
	d.expect("2026-10-24T23:45:00.000000Z,1.5", "2026-10-25T00:45:00.000000Z,2")
	d.add("log.csv", "25/10/2026 02:15;3\n01/11/2026 01:00;1.250\n")
	d.expect("2026-10-24T23:45:00.000000Z,1.5", "2026-10-25T00:45:00.000000Z,2", "2026-10-25T01:15:00.000000Z,3", "2026-11-01T00:00:00.000000Z,1250")
}

func TestARefusedFileIsRetriedAsAFile(t *testing.T) {
	for _, key := range []string{"", `"key": "t", `} {
		for _, mendsFlow := range []bool{false, true} {
			t.Run(fmt.Sprint(key, mendsFlow), func(t *testing.T) {
				d := newDropFolder(t, key)
				d.add("log.csv", "t,v\n02/12/2026 08:00,1.5\n")
				d.awaitRejected(1)
				d.add("log.csv", "02/12/2026 09:00,2.5\n")
				d.awaitRejected(2)
				if mendsFlow {
					d.redeploy(key + `"timeFormat": "dmy", `)
					d.Run("rejected", "retry", "--all")
				} else {
					d.Run("rejected", "retry", "--all", "--set", "timeFormat=dmy")
				}
				d.expect("2026-12-02T08:00:00.000000,1.5", "2026-12-02T09:00:00.000000,2.5")
				d.awaitRejected(0)
			})
		}
	}
}

func TestNewRowsThatAWriteRefusesAreRetried(t *testing.T) {
	d := newDropFolder(t, `"onInvalid": "fail", "schema": "n:int64,v:double", `)
	d.add("a.csv", "n,v\n1,1.5\n")
	d.expect("1,1.5")
	d.add("a.csv", "2,2x\n")
	d.awaitRejected(1)
	d.add("a.csv", "3,3.5\n")
	d.expect("1,1.5", "3,3.5")
	d.must(os.Rename(d.path("a.csv"), d.path("b.csv")))
	d.Run("rejected", "retry", "--set", "onInvalid=null")
	d.expect("1,1.5", "2,", "3,3.5")
}

// onEachRoute runs a test on the example as it is, and with a function before its parquet file node.
func onEachRoute(t *testing.T, properties string, test func(*testing.T, dropFolder)) {
	t.Parallel()
	direct := watchExample(t, properties)
	const function = `"wires": [["copy"]]}, {"id": "copy", "type": "function", "z": "tab", "wires": [["file"]],
		"func": "msg.payload = msg.payload.map(row => ({...row})); return msg"`
	for name, flow := range map[string]string{"direct": direct, "function": strings.Replace(direct, `"wires": [["file"]]`, function, 1)} {
		t.Run(name, func(t *testing.T) { test(t, startDropFolder(t, flow)) })
	}
}

func TestAFileGoesOnAfterADamagedLine(t *testing.T) {
	onEachRoute(t, "", func(t *testing.T, d dropFolder) {
		d.add("a.csv", "n,v\n1,1.5\n")
		d.expect("1,1.5")
		d.add("a.csv", "2,2.\x00\x00\n7,7.5\n")
		d.awaitRejected(1)
		d.add("a.csv", "3,3.5\n")
		d.expect("1,1.5", "3,3.5")
		d.add("a.csv", "4,4.5\n# restarted\n5,5.5\n")
		d.expect("1,1.5", "3,3.5", "4,4.5", "5,5.5")
		d.awaitLog("# restarted")
		if retried := d.Expect(200, "POST", "/_api/retry", "").String(); !strings.Contains(retried, `"stored":0,"kept":1`) {
			t.Errorf("a retry gave %s", retried)
		}
		d.must(os.Remove(d.path("a.csv")))
		if kept := d.Run("rejected", "list"); !strings.Contains(kept, "7,7.5") || strings.Contains(kept, "1,1.5") {
			t.Errorf("the rejection is not that of the refused lines: %s", kept)
		}
	})
}

func TestAPieceOfALineCostsNoOtherRowItsTime(t *testing.T) {
	for _, piece := range []string{"5.25,1", "2026-07-13T02026-07-13T06:00:00Z,1"} {
		t.Run(piece, func(t *testing.T) {
			onEachRoute(t, ``, func(t *testing.T, d dropFolder) {
				d.add("a.csv", "t,v\n"+piece+"\n2026-07-13T06:00:02Z,2\n2026-07-13T06:00:03Z,3\n2026-07-13T06:00:04Z,4\n2026-07-13T06:00:05Z,5\n")
				text, _, _ := strings.Cut(piece, ",")
				d.expect(","+text+",1", "2026-07-13T06:00:02.000000Z,,2", "2026-07-13T06:00:03.000000Z,,3", "2026-07-13T06:00:04.000000Z,,4", "2026-07-13T06:00:05.000000Z,,5")
			})
		})
	}
}

func TestARefusedFileOutlastsItsRemoval(t *testing.T) {
	d := newDropFolder(t, "")
	d.add("a.csv", "t;\xb0C\n02/12/2026 08:00;1,5\n")
	d.awaitRejected(1)
	d.must(os.Remove(d.path("a.csv")))
	d.must(d.Stop())
	d.Run("rejected", "retry", "--all", "--set", "timeFormat=dmy")
	d.expect("2026-12-02T08:00:00.000000,1.5")
}

func TestARetriedRowOfAFileDoublesNoOther(t *testing.T) {
	d := newDropFolder(t, `"schema": "n:int64,v:double", `)
	d.add("a.csv", "n,v\n1,1.5\n2,2x\n")
	d.awaitRejected(1)
	d.redeploy(`"schema": "n:int64,v:double", "nullValues": "2x", `)
	d.Run("rejected", "retry", "--all")
	d.expect("1,1.5", "2,")
}

func TestWholeLines(t *testing.T) {
	for _, c := range []struct{ whole, rest string }{
		{"a,b\n1,2\n", ""}, {"a,b\r\n1,2\r\n", "3,4"}, {"a,b\r1,2\r", "3"}, {"a,b\n1,2\n\x1a", ""}, {"21.5", ""},
		{"{\"a\":1}\n{\"a\":2}", ""}, {"{\"a\":1}\n", `{"a":{"b":2}`}, {"[\n{\"a\":1}\n]", ""},
		{"\xff\xfea\x00\n\x00", "1\x00"}, {"\x1f\x8b\n1", ""}, {"PK\x03\x04\nPK\x05\x06", ""}, {"PK,v\n", "1,2"},
	} {
		text := c.whole + c.rest
		if got := wholeLines(strings.NewReader(text), int64(len(text))); got != int64(len(c.whole)) {
			t.Errorf("%q is cut after %q", text, text[:got])
		}
	}
}
