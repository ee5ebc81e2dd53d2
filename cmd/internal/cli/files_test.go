package cli

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// output runs a command that must succeed, and returns what it printed.
func output(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if status := Run(t.Context(), args, &Console{In: strings.NewReader(stdin), Out: &out, Err: t.Output()}); status != 0 {
		t.Fatalf("%v: status %d", args, status)
	}
	return strings.TrimSpace(out.String())
}

func writeDatasets(t *testing.T) {
	t.Chdir(t.TempDir())
	output(t, "time,v\n2026-07-13T06:00:00Z,1\n2026-07-13T07:00:00Z,2\n", "append", "--partition", "day", "data/plant/vat.parquet", "-")
	output(t, "time,v,note\n2026-07-14T06:00:00Z,3,new\n", "append", "--partition", "day", "data/plant/vat.parquet", "-")
	output(t, "site,v\nnorth,1\nsouth,2\nsouth,3\nsouth,4\n", "append", "data/{site}/pump.parquet", "-")
}

func TestRowCountTakesDatasetsFoldersGlobsAndSeveralFiles(t *testing.T) {
	writeDatasets(t)
	for args, want := range map[string]string{
		"data/plant/vat.parquet": "3", "./data/plant/vat": "3", "data/{site}/pump.parquet": "4",
		"data": "7", "data/plant/": "3", "data/plant/date=2026-07-14": "1",
		"data/plant/date=*/vat.parquet": "3", "data/*th": "4", "data/**": "7", "data/{north,south}/pump.parquet": "4",
		"data/north/pump.parquet data/plant/vat.parquet": "4",
	} {
		if got := output(t, "", append([]string{"row-count"}, strings.Fields(args)...)...); got != want {
			t.Errorf("%s has %s rows, want %s", args, got, want)
		}
	}
	if err := os.Mkdir("empty", 0o777); err != nil {
		t.Fatal(err)
	}
	expectFlowCommand(t, 1, "holds no .parquet file", "", "row-count", "empty")
	expectFlowCommand(t, 1, "no file matches", "", "row-count", "data/*/tank.parquet")
	expectFlowCommand(t, 1, "tank.parquet", "", "row-count", "data", "data/plant/tank.parquet")
}

func TestCatPrintsSeveralFilesAsOneTable(t *testing.T) {
	writeDatasets(t)
	const vat, pump = " data/plant/vat.parquet", " data/{site}/pump.parquet"
	for args, want := range map[string]string{
		"-f csv --columns v,note" + vat:                     "v,note\n1,\n2,\n3,new",
		"--columns note" + vat:                              `[{"note":null},{"note":null},{"note":"new"}]`,
		"--columns v -k 1 -l 3" + vat + pump:                `[{"v":2},{"v":3},{"v":1}]`,
		"--columns v -l 2" + vat + pump:                     `[{"v":1},{"v":2}]`,
		"--columns v,note -s 0.999999999 -k 5" + vat + pump: `[{"v":3,"note":null},{"v":4,"note":null}]`,
		"-k 9" + vat:               "[]",
		"-s 0" + vat:               "[]",
		"-f csv -l 1" + pump + vat: "site,v,time,note\nnorth,1,,",
	} {
		if got := output(t, "", strings.Fields("cat "+args)...); got != want {
			t.Errorf("cat %s:\n got %s\nwant %s", args, got, want)
		}
	}
	expectFlowCommand(t, 1, `"nope"`, "", "cat", "--columns", "nope", "data")
}

func TestSizeAddsUpFiles(t *testing.T) {
	writeDatasets(t)
	size := func(name string) int {
		count, _ := strconv.Atoi(output(t, "", "size", name))
		return count
	}
	if north, south := size("data/north"), size("data/south"); north == 0 || size("data/{site}/pump.parquet") != north+south {
		t.Errorf("the dataset's size is not %d + %d", north, south)
	}
}

func TestValuesThatStartWithADashNeedNoEqualsSign(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, null := range []string{"---", "--", "-", "-9999", "--.-"} {
		name := fmt.Sprint(i, ".parquet")
		output(t, "a,v\nx,1\ny,"+null+"\n", "append", "--null-values", null, name, "-")
		if got := output(t, "", "cat", name); got != `[{"a":"x","v":1},{"a":"y","v":null}]` {
			t.Errorf("with %s: %s", null, got)
		}
	}
	expectFlowCommand(t, 2, "expected a value", "", "append", "--null-values", "--key", "a", "b.parquet", "-")
}

func TestCatPrintsALocalTimeWithoutAZone(t *testing.T) {
	t.Chdir(t.TempDir())
	output(t, "wall,instant\n2026-07-13 08:00:00,2026-07-13T06:00:00Z\n", "append", "a.parquet", "-")
	for format, want := range map[string]string{
		"csv":   "2026-07-13T08:00:00.000000,2026-07-13T06:00:00.000000Z",
		"jsonl": `{"wall":"2026-07-13T08:00:00.000000","instant":"2026-07-13T06:00:00.000000Z"}`,
	} {
		if got := output(t, "", "cat", "-f", format, "a.parquet"); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", format, got, want)
		}
	}
}
