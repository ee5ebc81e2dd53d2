package web_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/internal/version"
)

var recordStored = flag.Bool("record-stored", false, "write the data folder that this build leaves at a kill to testdata/stored/VERSION.zip")

func archiveOf(release string) string { return testenv.Root("testdata", "stored", release+".zip") }

// keepingFlow stores at once, and holds rows in a join and in context.
var keepingFlow = flowOf(
	`{"id":"data","type":"http in","method":"post","url":"/data/*","rows":true,"wires":[["file"]]}`,
	`{"id":"file","type":"parquet file","query":true}`,
	`{"id":"get","type":"http in","method":"get","url":"/read/*","rows":true,"wires":[["read"]]}`,
	`{"id":"read","type":"parquet file","mode":"read","query":true,"wires":[["rows"]]},{"id":"rows","type":"http response"}`,
	chain("joined", `"join","mode":"custom","build":"array","count":"3"`, `"parquet file","filename":"joined.parquet"`),
	chain("collected", function(`const rows = [...context.get("rows") ?? [], msg.payload];
		context.set("rows", rows.length < 3 ? rows : []);
		return rows.length < 3 ? null : {payload: rows};`), `"parquet file","filename":"collected.parquet"`),
)

func reading(day int, section string, temp any) string {
	return fmt.Sprintf(`{"t":"2026-07-%dT06:00:00Z","section":%q,"temp":%v}`, day, section, temp)
}

func recordDataFolder(t *testing.T) {
	bed := start(t, testbed.Config{Flow: keepingFlow})
	rows := reading(13, "a", 20) + reading(13, "b", 21) + reading(14, "a", 22)
	bed.Expect(204, "POST", "/data/plain.parquet?key=t,section&rowGroupRows=2", rows)
	bed.Expect(204, "POST", "/data/days/f.parquet?key=t,section&partition=day", rows)
	bed.Expect(204, "POST", "/data/plain.parquet", reading(14, "a", 22)+reading(15, "a", `"broken"`))
	recordUpkeep(t, bed)
	// A stop saves the first row in context. The second is only in the inbox.
	bed.Expect(204, "POST", "/collected", `{"n":0}`)
	if err := errors.Join(bed.Stop(), bed.Restart()); err != nil {
		t.Fatal(err)
	}
	bed.Expect(204, "POST", "/collected", `{"n":1}`)
	for n := range 2 {
		bed.Expect(202, "POST", "/joined", fmt.Sprintf(`{"n":%d}`, n), "Prefer", "respond-async")
	}
	bed.Kill()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err := errors.Join(archive.AddFS(os.DirFS(bed.Data)), archive.Close())
	err = errors.Join(err, os.WriteFile(archiveOf(version.Number), packed.Bytes(), 0o666))
	if err != nil {
		t.Fatal(err)
	}
}

// recordUpkeep leaves what came with 1.1.0: a delete, an alteration, a retention and its summary.
func recordUpkeep(t *testing.T, bed *testbed.Bed) {
	rows := reading(10, "a", 19) + reading(13, "a", 20) + reading(13, "b", 999) + reading(14, "a", 22)
	bed.Expect(204, "POST", "/data/kept/f.parquet?key=t,section&partition=day", rows)
	bed.Expect(204, "POST", "/data/kept/f.parquet", reading(14, "a", 22)+reading(14, "b", `"late"`))
	bed.Expect(200, "DELETE", "/data/kept/f.parquet?where=section='b'", "")
	bed.Expect(200, "PATCH", "/data/kept/f.parquet?rename=temp:celsius&retain=2d&downsample=1d", "")
	awaitSummary(t, bed, "celsius_mean\n19")
}

// expectUpkeep shows that the delete still holds for a row from before it, and that the retention goes on.
func expectUpkeep(t *testing.T, bed *testbed.Bed) {
	bed.Expect(200, "POST", "/_api/retry?target=kept/f.parquet&onInvalid=null", "")
	bed.Expect(204, "POST", "/data/kept/f.parquet", `{"t":"2026-07-16T06:00:00Z","section":"a","celsius":23}`)
	awaitSummary(t, bed, "celsius_mean\n19\n20")
	testbed.Eventually(t, "the rows that are left", func() bool {
		return csvOf(bed, "kept/f.parquet?columns=section,celsius") == "section,celsius\na,22\na,23"
	})
}

func awaitSummary(t *testing.T, bed *testbed.Bed, want string) {
	testbed.Eventually(t, "the summary "+want, func() bool { return csvOf(bed, "kept/f_1d.parquet?columns=celsius_mean") == want })
}

func csvOf(bed *testbed.Bed, target string) string {
	return strings.TrimSpace(string(bed.Send("GET", "/read/"+target+"&format=csv", "").Body))
}

// The archives are what releases left on disk. Once a release is out, its archive is never recorded again.
func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	if *recordStored {
		recordDataFolder(t)
	}
	archives, _ := filepath.Glob(archiveOf("*"))
	if !slices.Contains(archives, archiveOf(version.Number)) {
		t.Fatalf("testdata/stored lacks this release; run: go test ./web -run EachRelease -args -record-stored")
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			bed := startOn(t, path)
			bed.Expect(204, "POST", "/joined", `{"n":2}`)
			bed.Expect(204, "POST", "/collected", `{"n":2}`)
			bed.Expect(204, "POST", "/data/plain.parquet", reading(14, "a", 22.5))
			bed.Expect(204, "POST", "/data/days/f.parquet?partition=day", reading(14, "a", 22.5))
			readings := "t,section,temp\n2026-07-13T06:00:00Z,a,20\n2026-07-13T06:00:00Z,b,21\n2026-07-14T06:00:00Z,a,22.5"
			for name, want := range map[string]string{"plain": readings, "days/f": readings, "joined": "n\n0\n1\n2", "collected": "n\n0\n1\n2"} {
				expectBody(t, bed.Expect(200, "GET", "/read/"+name+".parquet?format=csv", ""), want)
			}
			expectMention(t, bed.Expect(200, "GET", "/_api/rejected", ""), "broken")
			if path != archiveOf("1.0.0") {
				expectUpkeep(t, bed)
			}
		})
	}
}

func startOn(t *testing.T, archive string) *testbed.Bed {
	files, err := zip.OpenReader(archive)
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	home := t.TempDir()
	if err := os.CopyFS(filepath.Join(home, "data"), files); err != nil {
		t.Fatal(err)
	}
	return start(t, testbed.Config{Home: home, Flow: keepingFlow})
}
