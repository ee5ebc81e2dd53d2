package simulation

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/parqflow/parqflow/internal/watch"
)

const addColumn = "return {payload: msg.payload.map(r => ({...r, twice: 2 * r.v}))}"

// waysOfRows are what may stand between the reader of a file and its writer.
var waysOfRows = map[string][]node{
	"direct":   nil,
	"function": {function(addColumn)},
	"stamped":  {function("return {payload: msg.payload.map(r => ({...r, loaded: Date.now(), source: msg.filename}))}")},
	"reversed": {function("msg.payload.reverse(); return msg")},
	"split":    {{"type": "split"}},
	"rejoined": {{"type": "split"}, {"type": "join", "mode": "auto"}},
	"delayed":  {{"type": "split"}, {"type": "delay", "pauseType": "rate", "rate": 20, "nbRateUnits": 1, "rateUnits": "second"}},
	"json":     {function(addColumn), {"type": "json"}},
	"csv":      {function(addColumn), {"type": "csv", "hdrout": "all"}},
}

// watching is a flow that leads from the new rows of the files in the folder "in" through each of the branches.
func watching(branches ...[]node) []byte { return watchingWith(true, branches...) }

// watchingWith is watching with another value for newRows, where nil leaves it unset.
func watchingWith(newRows any, branches ...[]node) []byte {
	f := newFlowFile()
	_, reader := chain(node{"type": "watch", "files": "in/", "settle": 1, "filesOnly": true},
		node{"type": "file in", "format": "rows", "newRows": newRows, "filename": "filename", "filenameType": "msg", "sendError": false})(f)
	for _, branch := range branches {
		first, _ := chain(branch...)(f)
		f.wire(reader, first)
	}
	return f.encode()
}

func via(way []node, last node) []node { return append(slices.Clone(way), last) }

// withoutNotifications leaves watched files to the rescans, since the simulated clock would wait for the system for ever.
func withoutNotifications(t *testing.T) {
	original := watch.NewNotifier
	t.Cleanup(func() { watch.NewNotifier = original })
	watch.NewNotifier = func() (*fsnotify.Watcher, error) { return nil, errors.ErrUnsupported }
}

func watchScenario(t *testing.T, flows []byte, script func(*gateway)) {
	withoutNotifications(t)
	scenario(t, flows, script)
}

// grow adds text to a watched file, which starts with the columns id and v.
func (g *gateway) grow(name, text string) {
	before, err := os.ReadFile(g.path("in/" + name))
	if err != nil {
		before = []byte("id,v\n")
	}
	g.overwriteFile("in/"+name, string(before)+text)
}

// load is grow, and waits until the rows are through.
func (g *gateway) load(name, text string) {
	g.grow(name, text)
	time.Sleep(2 * time.Minute)
}

// holdsInAnyOrder is holds for whole numbers, which want lists in ascending order.
func (g *gateway) holdsInAnyOrder(name, column, want string) {
	g.t.Helper()
	got := g.values(name, column)
	slices.SortFunc(got, func(a, b string) int { return must(strconv.Atoi(a)) - must(strconv.Atoi(b)) })
	expect(g.t, name+", column "+column, strings.Join(got, " "), want)
}

func TestGrowingFileUndoesNothingWhateverItPasses(t *testing.T) {
	for name, way := range waysOfRows {
		t.Run(name, func(t *testing.T) {
			watchScenario(t, watching(via(way, file("key", "id"))), func(g *gateway) {
				g.load("log.csv", "1,10\n2,20\n3,30\n")
				g.check(changeCommand(g.spawn().disk, g.data, func(c changer) error { return c.delete("out.parquet", "v < 15") }))
				g.load("fix.csv", "2,99\n")
				g.restart()
				g.load("log.csv", "4,5\n")
				g.holdsInAnyOrder("out.parquet", "v", "5 30 99")
			})
		})
	}
}

func TestEqualRowsOfAGrowingFileAllCount(t *testing.T) {
	for name, way := range waysOfRows {
		t.Run(name, func(t *testing.T) {
			watchScenario(t, watching(via(way, file("receivedColumn", "at"))), func(g *gateway) {
				g.load("log.csv", "1,1\n1,1\n")
				g.load("log.csv", "1,1\n2,1.5\n")
				g.load("log.csv", "")
				g.load("twin.csv", "1,1\n")
				g.holdsInAnyOrder("out.parquet", "id", "1 1 1 1 2")
				expect(g.t, "rejected", len(g.rejected()), 0)
			})
		})
	}
}

func TestEqualReadingsOfAGrowingFileAllCount(t *testing.T) {
	last := function("return {payload: {v: msg.payload.at(-1).v}}")
	ownPlace := function(`const done = context.get("done") || 0; context.set("done", msg.payload.length)
		return {payload: msg.payload.slice(done).map(r => ({v: r.v}))}`)
	for name, flows := range map[string][]byte{
		"last of the new rows":        watching([]node{last, file()}),
		"last of the whole file":      watchingWith(nil, []node{last, file()}),
		"own place in the whole file": watchingWith(nil, []node{ownPlace, file()}),
	} {
		t.Run(name, func(t *testing.T) {
			watchScenario(t, flows, func(g *gateway) {
				for id, v := range []int{1, 1, 1, 2, 2} {
					g.load("log.csv", fmt.Sprintf("%d,%d\n", id, v))
				}
				g.holds("out.parquet", "v", "1 1 1 2 2")
			})
		})
	}
}

func TestEditedFunctionGetsNoOldRowsOfAGrowingFile(t *testing.T) {
	watchScenario(t, watching([]node{function(addColumn), file()}), func(g *gateway) {
		g.load("log.csv", "1,1\n2,2\n")
		g.deploy(watching([]node{function("return {payload: msg.payload.map(r => ({...r, site: 'A'}))}"), file()}))
		g.load("log.csv", "3,3\n")
		g.holds("out.parquet", "id", "1 2 3")
	})
}

func TestGrowingFileWithoutNewRowsSendsNothing(t *testing.T) {
	watchScenario(t, watching([]node{function("return {payload: {v: msg.payload.length}}"), file()}), func(g *gateway) {
		g.load("log.csv", "1,1\n2,2\n")
		g.load("log.csv", "\r\n")
		l := &logger{gateway: g}
		g.check(g.disk.Rename(g.path("in/log.csv"), g.path(l.lastRotated())))
		time.Sleep(time.Minute)
		l.pack()
		time.Sleep(time.Minute)
		g.holds("out.parquet", "v", "2")
	})
}

func TestSummaryGetsTheWholeOfAGrowingFile(t *testing.T) {
	sum := function("return {payload: {id: 0, v: msg.payload.reduce((sum, r) => sum + r.v, 0)}}")
	for _, newRows := range []any{nil, false} {
		t.Run(fmt.Sprint(newRows), func(t *testing.T) {
			watchScenario(t, watchingWith(newRows, []node{sum, file()}, []node{file("filename", "direct.parquet")}), func(g *gateway) {
				for _, line := range []string{"1,5\n", "2,0\n", "3,3\n"} {
					g.load("log.csv", line)
				}
				g.holds("out.parquet", "v", "5 5 8")
				g.holds("direct.parquet", "id", "1 2 3")
			})
		})
	}
}

func TestOverwriteGetsTheWholeOfAGrowingFile(t *testing.T) {
	for _, way := range []string{"direct", "function"} {
		t.Run(way, func(t *testing.T) {
			watchScenario(t, watching(via(waysOfRows[way], file("action", "overwrite"))), func(g *gateway) {
				g.load("log.csv", "1,1\n2,2\n")
				g.load("log.csv", "3,3\n")
				g.holds("out.parquet", "id", "1 2 3")
			})
		})
	}
}

func TestAppendAfterAnOverwriteGetsTheWholeOfAGrowingFile(t *testing.T) {
	first, rest := function("return {payload: msg.payload[0], rest: msg.payload.slice(1)}"), function("return {payload: msg.rest}")
	watchScenario(t, watching([]node{first, file("action", "overwrite"), rest, file()}), func(g *gateway) {
		g.load("log.csv", "1,1\n2,2\n")
		g.load("log.csv", "3,3\n")
		g.holds("out.parquet", "id", "1 2 3")
	})
}

func TestBranchThatReadsNoRowsHearsOfEachChangeOfAGrowingFile(t *testing.T) {
	f := newFlowFile()
	watcher, _ := chain(node{"type": "watch", "files": "in/", "settle": 1}, node{"type": "file in", "format": "rows"}, file())(f)
	first, _ := chain(function("return {payload: {file: msg.file}}"), file("filename", "changes.parquet"))(f)
	f.wire(watcher, first)
	watchScenario(t, f.encode(), func(g *gateway) {
		g.load("log.csv", "1,1\n")
		g.load("log.csv", "2,2\n")
		g.holds("changes.parquet", "file", "log.csv log.csv")
	})
}

func TestFailedLoadOfAGrowingFileLosesAndDoublesNothing(t *testing.T) {
	for name, broken := range map[string][]node{
		"function": {function(addColumn), function("msg.payload.length; throw 'broken'"), file()},
		"write":    {function(addColumn), function("return msg"), file("onInvalid", "fail", "types", "v:boolean")},
	} {
		for _, growsFirst := range []bool{false, true} {
			t.Run(fmt.Sprint(name, growsFirst), func(t *testing.T) {
				sound := watching([]node{function(addColumn), function("return msg"), file()})
				watchScenario(t, sound, func(g *gateway) {
					g.load("log.csv", "1,10\n")
					g.deploy(watching(broken))
					g.load("log.csv", "2,20\n")
					expect(g.t, "rejected", len(g.rejected()), 1)
					g.deploy(sound)
					if !growsFirst {
						g.retry("")
					}
					g.load("log.csv", "3,30\n")
					g.retry("")
					g.holdsInAnyOrder("out.parquet", "id", "1 2 3")
					expect(g.t, "rejected", len(g.rejected()), 0)
				})
			})
		}
	}
}

func TestRefusedWriteKeepsOnlyTheNewRowsOfAGrowingFile(t *testing.T) {
	for _, way := range []string{"function", "split", "csv"} {
		t.Run(way, func(t *testing.T) {
			watchScenario(t, watching(via(waysOfRows[way], file("onInvalid", "fail", "types", "v:int64"))), func(g *gateway) {
				g.load("log.csv", "1,10\n")
				g.load("log.csv", "2,2.5\n")
				g.load("log.csv", "3,30\n")
				expect(g.t, "rejected", len(g.rejected()), 1)
				g.retry("onInvalid=null")
				g.holdsInAnyOrder("out.parquet", "id", "1 2 3")
			})
		})
	}
}

var keepPositive = function("const kept = []; for (const r of msg.payload) if (r.v >= 0) kept.push(r); return {payload: kept}")

func TestNewRowsThatCannotBeReadAreSetAsideUntilAnOptionSettlesThem(t *testing.T) {
	for name, way := range map[string][]node{"filter": {keepPositive}, "split": {{"type": "split"}}} {
		t.Run(name, func(t *testing.T) {
			watchScenario(t, watching(via(way, file())), func(g *gateway) {
				g.overwriteFile("in/log.csv", "id;v\n")
				g.load("log.csv", "1;1.250\n")
				g.load("log.csv", "2;2.500\n")
				expect(g.t, "rejected", len(g.rejected()), 2)
				g.deploy(watching(via(way, file("decimal", "comma"))))
				g.retry("")
				g.holdsInAnyOrder("out.parquet", "v", "1250 2500")
				expect(g.t, "rejected after the retry", len(g.rejected()), 0)
			})
		})
	}
}

func TestNodesGetNewRowsAsTheAppendWouldReadThem(t *testing.T) {
	writer := func() node {
		return file("key", "t", "timezone", "Europe/Berlin", "timeFormat", "dmy", "types", "id:string", "splitValue", "*")
	}
	stored := map[string]string{}
	for name, way := range map[string][]node{"direct": nil, "function": {function("return {payload: msg.payload.slice()}")}} {
		watchScenario(t, watching(via(way, writer())), func(g *gateway) {
			g.overwriteFile("in/log.csv", "t,id,v\n")
			g.load("log.csv", "02/10/2026 02:00,1.10,1\n")
			g.load("log.csv", "03/10/2026 02:00,1.20,2\n03/10/2026 02:30,1.30,3\n")
			g.load("log.csv", "26/10/2026 02:00,1.40,OVER\n26/10/2026 03:00,1.50,5\n")
			g.holds("out.parquet", "id", "1.10 1.20 1.30 1.40 1.50")
			stored[name] = fmt.Sprint(g.values("out.parquet", "t"), g.values("out.parquet", "v"), g.values("out.parquet", "v_text"))
		})
	}
	expect(t, "the rows through a function", stored["function"], stored["direct"])
}

func TestAnInvalidNewRowCostsOnlyItself(t *testing.T) {
	watchScenario(t, watching(via(waysOfRows["function"], file("key", "t"))), func(g *gateway) {
		g.overwriteFile("in/log.csv", "t,v\n")
		g.load("log.csv", "2026-07-14 10:00:00,1\n2026-07-14 10:01:00,2\n2026-07-14 10:02:00,3\n")
		g.load("log.csv", "2026-07-14 25:61:00,4\n2026-07-14 10:04:00,5\n")
		g.load("log.csv", "2026-07-14 25:62:00,6\n")
		g.holds("out.parquet", "v", "1 2 3 5")
		expect(g.t, "rejected", len(g.rejected()), 2)
	})
}
