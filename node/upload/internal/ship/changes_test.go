package ship

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/node/upload/internal/ledger"
	_ "github.com/parqflow/parqflow/query" // for conditions
	"github.com/parqflow/parqflow/store"
)

// points spells rows as JSON from DAY.HOUR=VALUE, in July 2026.
func points(text string) (rows string) {
	for _, point := range strings.Fields(text) {
		var day, hour, v int
		must(fmt.Sscanf(point, "%d.%d=%d", &day, &hour, &v))
		rows += fmt.Sprintf(`{"time":"2026-07-%02dT%02d:00:00Z","v":%d}`+"\n", day, hour, v)
	}
	return rows
}

func july(day, hour int) time.Time { return time.Date(2026, 7, day, hour, 0, 0, 0, time.UTC) }

// lake spells each object in a folder as its folders, the names of its columns but the time, and their values.
func lake(dir string) string {
	var objects []string
	_ = filepath.Walk(dir, func(path string, _ os.FileInfo, _ error) error {
		if filepath.Ext(path) != ".parquet" || strings.Contains(path, ".tmp") {
			return nil
		}
		defer func() { _ = recover() }() // it was replaced while it was read
		_, rows := contents(path)
		for i, row := range rows {
			_, row, _ = strings.Cut(row, ",")
			rows[i] = strings.TrimSuffix(row, "}")
		}
		folder := strings.ReplaceAll(must(filepath.Rel(dir, filepath.Dir(path))), "date=2026-07-", "")
		objects = append(objects, filepath.ToSlash(folder)+"["+strings.Join(rows, " ")+"]")
		return nil
	})
	return strings.Join(objects, " ")
}

func (g *gateway) awaitLake(want string) {
	g.t.Helper()
	found := ""
	defer func() {
		if g.t.Failed() {
			g.t.Logf("the destination has %s; %s", found, g.Stats().Problem)
		}
	}()
	testbed.Eventually(g.t, "the destination to have "+want, func() bool {
		found = lake(g.To.Path)
		return found == want
	})
	g.drain()
	found = lake(g.To.Path)
	if found != want {
		g.t.Fatalf("want %s", want)
	}
}

func (g *gateway) deleteWhere(condition string) {
	must(g.Store.Delete(g.t.Context(), store.Delete{Name: "vat.parquet", Where: condition}))
}

func (g *gateway) alter(a store.Alter) {
	a.Name = "vat.parquet"
	must(g.Store.Alter(g.t.Context(), a))
}

const daily = "vat.parquet?partition=day"

// eachKind runs a test with and without a key, and with the shipped files kept and deleted.
func eachKind(t *testing.T, test func(g *gateway, target string)) {
	t.Parallel()
	for _, target := range []string{daily, daily + "&key=time"} {
		for _, evict := range []bool{false, true} {
			t.Run(fmt.Sprint(target, " ", evict), func(t *testing.T) {
				t.Parallel()
				g := newGateway(t, t.TempDir(), Retention{None: evict}).start()
				test(g, target)
				if strings.Contains(g.logged(), "by hand") {
					t.Error("a change passed for a file that was replaced by hand")
				}
			})
		}
	}
}

func TestObjectsFollowADelete(t *testing.T) {
	eachKind(t, func(g *gateway, target string) {
		g.ship(target, points("1.0=1 1.1=2 2.0=3 3.0=4"))
		untouched := filepath.Join(g.To.Path, "date=2026-07-03/vat.parquet")
		before := ledger.StampOf(must(os.Stat(untouched)))
		must(g.Store.Delete(g.t.Context(), store.Delete{Name: "vat.parquet", From: july(1, 1), To: july(3, 0)}))
		g.awaitLake("01[v:1] 03[v:4]")
		// What is written afterwards stays, and brings nothing back.
		g.ship(target, points("1.2=5 2.1=6"))
		g.start().ship(target, points("1.3=7"))
		g.awaitLake("01[v:1 v:5 v:7] 02[v:6] 03[v:4]")
		if ledger.StampOf(must(os.Stat(untouched))) != before {
			g.t.Error("an object outside the range was written again")
		}
	})
}

func TestChangesMadeWhileTheShipperIsDownComeBeforeLaterRows(t *testing.T) {
	eachKind(t, func(g *gateway, target string) {
		g.ship(target, `{"time":"2026-07-01T00:00:00Z","v":1,"junk":0}{"time":"2026-07-01T01:00:00Z","v":2,"junk":0}`+points("2.0=2"))
		g.stop()
		g.deleteWhere("v = 2")
		g.write(target, points("1.2=2 2.2=2"))
		g.alter(store.Alter{Rename: map[string]string{"v": "w"}, Drop: []string{"junk"}, Options: map[string]string{"types": "w:string"}})
		g.start().awaitLake("01[w:1 w:2] 02[w:2]")
		if types, _ := contents(filepath.Join(g.To.Path, "date=2026-07-01/vat.parquet")); !strings.HasSuffix(types, " w:string") {
			g.t.Error("the object's types are", types)
		}
	})
}

func TestAChangeReachesAnObjectOnceThoughTheLedgerIsBehind(t *testing.T) {
	eachKind(t, func(g *gateway, target string) {
		g.ship(target, points("1.0=1 1.1=2"))
		g.stop()
		g.Retention.None = false
		g.write(target, points("1.2=3"))
		g.start().drain()
		g.stop()
		g.deleteWhere("v = 2")
		g.write(target, points("1.3=2"))
		g.start().awaitLake("01[v:1 v:3 v:2]")
		g.stop()
		// As after a kill between the put and its record, and then as after the loss of the whole ledger.
		path := filepath.Join(g.StateDir, "ledger.jsonl")
		lines := slices.Collect(strings.Lines(string(must(os.ReadFile(path)))))
		for i, kept := range [][]string{lines[:len(lines)-1], nil} {
			if err := os.WriteFile(path, []byte(strings.Join(kept, "")), 0o666); err != nil {
				g.t.Fatal(err)
			}
			g.start().write(target, points(fmt.Sprintf("1.%d=9", 4+i)))
			g.awaitLake("01[v:1 v:3 v:2" + strings.Repeat(" v:9", i+1) + "]")
			g.stop()
		}
	})
}

func TestADeleteAmongMergedRowsWithoutAKeyLosesAndDoublesNone(t *testing.T) {
	t.Parallel()
	for _, shared := range []bool{false, true} {
		g := newGateway(t, t.TempDir(), Retention{None: true}).start()
		g.ship(daily, points("1.0=1 1.1=2"))
		g.stop()
		g.Retention.None = false
		g.start().ship(daily, points("1.2=2 1.3=3 1.4=2"))
		g.stop()
		others := ""
		if shared {
			newGateway(t, g.To.Path, Retention{}).start().ship(daily, points("1.9=8"))
			others = " v:8"
		}
		g.write(daily, points("1.5=2 1.6=4"))
		g.deleteWhere("v = 2")
		g.start().awaitLake("01[v:1 v:3" + others + " v:4]")
		g.ship(daily, points("1.7=2"))
		g.awaitLake("01[v:1 v:3" + others + " v:4 v:2]")
	}
}

func TestADeleteReachesASingleFileThatIsOnlyShipped(t *testing.T) {
	t.Parallel()
	g := newGateway(t, t.TempDir(), Retention{None: true}).start()
	g.ship("vat.parquet?key=time", points("1.0=1 1.1=2"))
	g.deleteWhere("v = 2")
	g.awaitLake(".[v:1]")
	g.ship("vat.parquet", points("1.0=1 1.1=2"), func(w *store.Write) { w.Restates = true })
	g.ship("vat.parquet", points("1.2=2"))
	g.awaitLake(".[v:1 v:2]")
	must(g.Store.Delete(t.Context(), store.Delete{Name: "vat.parquet", All: true}))
	g.awaitLake("")
}

func TestARowThatWasCorrectedAndThenDeletedLeavesItsCopy(t *testing.T) {
	t.Parallel()
	for target, want := range map[string]string{"vat.parquet?key=time": ".[v:1 v:4]", daily + "&key=time": "01[v:1] 03[v:4]"} {
		for _, evict := range []bool{false, true} {
			t.Run(fmt.Sprint(target, " ", evict), func(t *testing.T) {
				t.Parallel()
				g := newGateway(t, t.TempDir(), Retention{None: evict}).start()
				g.ship(target, points("1.0=1 1.1=2 2.0=3 3.0=4"))
				g.stop()
				g.write(target, points("1.1=99 2.0=99"))
				g.write(target, points("3.0=99"), func(w *store.Write) { w.IfAbsent = true })
				g.deleteWhere("v = 99")
				g.start().awaitLake(want)
			})
		}
	}
}

func TestADeleteSparesTheShippedRowOfAKeyThatWasCorrected(t *testing.T) {
	t.Parallel()
	const target = daily + "&key=time&upsert=merge"
	g := newGateway(t, t.TempDir(), Retention{None: true}).start()
	g.ship(target, `{"time":"2026-07-01T00:00:00Z","v":99,"w":1}{"time":"2026-07-01T01:00:00Z","v":99,"w":2}{"time":"2026-07-01T02:00:00Z","v":5,"w":3}`)
	g.stop()
	g.write(target, points("1.0=1 1.2=6"))
	g.deleteWhere("v = 99 OR v = 6 AND w = 3")
	g.start().awaitLake("01[v:1,w:1]")
}

func TestADeleteTakesOnlyItsOwnRowsAfterAFileWasReplacedByHand(t *testing.T) {
	t.Parallel()
	g := newGateway(t, t.TempDir(), Retention{}).start()
	g.ship("vat.parquet?key=time", points("1.0=1 1.1=2"))
	backup := must(os.ReadFile(g.path("vat.parquet")))
	g.ship("vat.parquet?key=time", points("1.2=3"))
	g.stop()
	if err := os.WriteFile(g.path("vat.parquet"), backup, 0o666); err != nil {
		t.Fatal(err)
	}
	g.deleteWhere("v = 2")
	g.start().awaitLake(".[v:1 v:3]")
}

func TestAnOldDeleteSparesTheObjectOfAnotherGateway(t *testing.T) {
	t.Parallel()
	g := newGateway(t, t.TempDir(), Retention{}).start()
	g.ship(daily, points("1.0=1 1.1=2"))
	g.deleteWhere("v = 2")
	newGateway(t, g.To.Path, Retention{}).start().ship(daily, points("2.0=2"))
	g.write(daily, points("2.1=3"))
	g.awaitLake("01[v:1] 02[v:2 v:3]")
}

func TestADeleteWaitsOutAnOutage(t *testing.T) {
	eachKind(t, func(g *gateway, target string) {
		g.ship(target, points("1.0=1 1.1=2 2.0=2"))
		away := filepath.Join(g.t.TempDir(), "away")
		if err := os.Rename(g.To.Path, away); err != nil {
			g.t.Fatal(err)
		}
		g.deleteWhere("v = 2")
		g.awaitProblem("is it mounted")
		g.stop()
		if err := os.Rename(away, g.To.Path); err != nil {
			g.t.Fatal(err)
		}
		g.start().awaitLake("01[v:1]")
	})
}

func TestObjectsFollowANewPartitionAndKey(t *testing.T) {
	t.Parallel()
	g := newGateway(t, t.TempDir(), Retention{}).start()
	g.ship("vat.parquet", points("1.0=1 1.1=2 2.0=3"))
	g.stop()
	g.After = time.Hour // which holds up no change
	g.start().alter(store.Alter{Options: map[string]string{"partition": "day"}})
	g.awaitLake("01[v:1 v:2] 02[v:3]")
	g.alter(store.Alter{Rename: map[string]string{"v": "w"}, Options: map[string]string{"key": "time"}})
	g.awaitLake("01[w:1 w:2] 02[w:3]")
	g.stop()
	g.alter(store.Alter{Options: map[string]string{"partition": "month"}})
	g.alter(store.Alter{Options: map[string]string{"partition": "none"}})
	g.start().awaitLake(".[w:1 w:2 w:3]")
}

func TestRetentionWaitsForUploadsAndLeavesTheirObjects(t *testing.T) {
	t.Parallel()
	g := newGateway(t, t.TempDir(), Retention{})
	g.Store.KeepFiles("test", g.Awaits)
	const target = daily + "&key=time&retain=2d"
	g.write(target, points("1.0=1 2.0=2 9.0=3"))
	if removed := must(g.Store.Expire(t.Context(), "vat.parquet")); len(removed) > 0 {
		t.Fatal("removed before their upload:", removed)
	}
	g.start().drain()
	g.stop()
	g.Store.KeepFiles("test", g.Awaits)
	must(g.Store.Expire(t.Context(), "vat.parquet"))
	if g.has("date=2026-07-01/vat.parquet") {
		t.Fatal("a shipped file has outlasted its retention")
	}
	// The object has a row that is no longer here, so it must outlast a new partition.
	g.alter(store.Alter{Options: map[string]string{"retain": "none"}})
	g.write(daily, points("1.1=4"))
	g.alter(store.Alter{Rename: map[string]string{"v": "w"}, Options: map[string]string{"partition": "none"}})
	g.start().awaitProblem("divided anew")
	testbed.Eventually(t, "the other old object to be renamed", func() bool {
		return strings.HasPrefix(lake(g.To.Path), "01[v:1] 02[w:2] ")
	})
}
