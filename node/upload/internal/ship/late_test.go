package ship

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/store"
)

func retained(w *store.Write) { w.IfAbsent = true }

// logged marks a write as that of the inbox entry at a position.
func logged(position order.Position, replay bool) func(*store.Write) {
	return func(w *store.Write) {
		w.Receipt = order.Receipt{KeepsPlace: true, MayRepeat: true, Repeat: replay}
		w.Receipt.Place(position)
		if replay {
			w.Receipt.Run = order.Position{Epoch: position.Epoch + 1, Count: 1}
		}
	}
}

func (g *gateway) rejected() (rows []string) {
	for row, err := range g.Store.Rejected() {
		rows = append(rows, string(must(row, err).Row))
	}
	return rows
}

func TestARetainedMessageReplacesNoShippedRow(t *testing.T) {
	to := t.TempDir()
	g := newGateway(t, to, keepNone).start()
	g.ship("vat.parquet?key=id", `[{"id": 1, "v": "new"}, {"id": 2, "v": "new"}, {"id": 3, "v": "new"}]`)
	g.stop()
	g.write("vat.parquet", `{"id": 3, "v": "live"}`)
	g.write("vat.parquet", `[{"id": 1, "v": "old"}, {"id": 2, "v": "back"}, {"id": 3, "v": "live"}, {"id": 4, "v": "only"}]`, retained)
	g.write("vat.parquet", `{"id": 2, "v": "back"}`)
	g.start().drain()
	expectRows(t, to+"/vat.parquet", "{id:1,v:new} {id:2,v:back} {id:3,v:live} {id:4,v:only}")
	if rows := g.rejected(); !slices.Equal(rows, []string{`{"id":1,"v":"old"}`}) {
		t.Errorf("rejected %q", rows)
	}
}

func TestARetriedRowReplacesNoLaterRowThatWasShipped(t *testing.T) {
	const target = "vat.parquet?key=time,id&partition=day"
	to := t.TempDir()
	g := newGateway(t, to, keepNone)
	g.write(target, `{"time": "2026-07-13T06:00:00Z", "id": 1, "v": 1}`)
	g.write(target, `[{"time": "2026-07-13T06:00:00Z", "id": 2, "v": 1}, {"time": "2026-07-13T06:00:00Z", "id": 1, "v": "12abc"}]`)
	g.write(target, `{"time": "2026-07-13T06:00:00Z", "id": 1, "v": 2}`)
	g.start().drain()
	g.stop()
	if retried := must(g.Store.Retry(t.Context(), store.Retry{Options: map[string]string{"onInvalid": "null"}})); retried.Kept != 1 {
		t.Fatalf("%+v", retried)
	}
	g.write(target, `{"time": "2026-07-13T07:00:00.000000001Z", "id": 1.5, "v": 3}`)
	g.start().drain()
	if _, rows := contents(to + "/date=2026-07-13/vat.parquet"); len(rows) != 3 || !strings.HasSuffix(rows[0], "v:2}") || len(g.rejected()) != 1 {
		t.Errorf("the object holds %q, and %q are rejected", rows, g.rejected())
	}
}

func TestAReplayKnowsWhatADeletedFileHeld(t *testing.T) {
	to := t.TempDir()
	g := newGateway(t, to, keepNone).start()
	counter := g.Store.Counter()
	entries := []order.Position{counter.Next(), counter.Next(), counter.Next(), counter.Next()}
	counter.SetFloor(func() order.Position { return entries[0] })
	g.ship("log.parquet", `{"n": 1}`, logged(entries[0], false))
	g.ship("log.parquet", `{"n": 2}`, logged(entries[1], false))
	for n := range uint64(3) {
		g.ship("log.parquet", fmt.Sprintf(`{"n": %d}`, n+1), logged(entries[n], true))
	}
	expectRows(t, to+"/log.parquet", "{n:1} {n:2} {n:3}")

	g.ship("vat.parquet?key=id", `{"id": 1, "v": "later"}`)
	g.ship("vat.parquet?key=id", `[{"id": 1, "v": "early"}, {"id": 2, "v": "early"}]`, logged(entries[3], true))
	expectRows(t, to+"/vat.parquet", "{id:1,v:later} {id:2,v:early}")
}

func TestLateRowsOfSeveralWritersKeepAllTheirColumns(t *testing.T) {
	to := t.TempDir()
	g := newGateway(t, to, keepNone).start()
	g.ship("vat.parquet?key=id", `[{"id": 1, "a": 1, "b": 1}, {"id": 2, "a": 2, "b": 2}]`)
	g.stop()
	g.write("vat.parquet?key=id&schema=id:int64,a:int64", `{"id": 1, "a": 10}`)
	g.write("vat.parquet?key=id&schema=id:int64,b:int64", `{"id": 2, "b": 20}`)
	g.start().drain()
	expectRows(t, to+"/vat.parquet", "{id:1,a:10,b:1} {id:2,a:2,b:20}")
}

func TestAnotherProgramsFileIsNotDoubledWhenItTakesRows(t *testing.T) {
	to := t.TempDir()
	g := newGateway(t, to, keepAll).start()
	g.writeForeign("log.parquet", `{"n": 1}`)
	g.drain()
	g.ship("log.parquet", `{"n": 2}`)
	expectRows(t, to+"/log.parquet", "{n:1} {n:2}")
}

func TestCreateSkipsTheNamesOfDeletedFiles(t *testing.T) {
	to := t.TempDir()
	g := newGateway(t, to, keepNone).start()
	g.ship("vat.parquet?action=create&key=id", `{"id": 1, "v": 1}`)
	g.ship("vat.parquet?action=create&key=id", `{"id": 1, "v": 2}`)
	expectRows(t, to+"/vat.parquet", "{id:1,v:1}")
	expectRows(t, to+"/vat-0001.parquet", "{id:1,v:2}")
}

// However often the file is shipped and deleted between writes, the object ends up as a file that never left.
func TestDeletingShippedFilesChangesNoResult(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		to := t.TempDir()
		g := newGateway(t, to, keepNone)
		if err := g.mirror.Connect(t.Context()); err != nil {
			r.Fatal(err)
		}
		options := "?key=id&types=a:int64,b:int64&upsert=" + rapid.SampledFrom([]string{"replace", "merge"}).Draw(r, "rule")
		cell := rapid.SampledFrom([]string{"null", "1", "2"})
		for step := rapid.IntRange(1, 7).Draw(r, "steps"); step > 0; step-- {
			row := fmt.Sprintf(`{"id": %d, "a": %s, "b": %s}`, rapid.IntRange(1, 2).Draw(r, "id"), cell.Draw(r, "a"), cell.Draw(r, "b"))
			ifAbsent := rapid.Bool().Draw(r, "retained")
			for _, name := range []string{"shipped.parquet", "kept.parquet"} {
				g.write(name+options, row, func(w *store.Write) { w.IfAbsent = ifAbsent })
			}
			for _, job := range []func() error{
				func() error { return g.Shipper.ship(t.Context(), &file{name: "shipped.parquet"}) },
				func() error { return g.delete(t.Context(), &file{name: "shipped.parquet"}) },
			}[:max(rapid.IntRange(0, 2).Draw(r, "jobs"), 2-step)] {
				if err := job(); err != nil {
					r.Fatal(err)
				}
			}
		}
		_, got := contents(to + "/shipped.parquet")
		if _, want := contents(g.path("kept.parquet")); !slices.Equal(got, want) {
			r.Fatalf("the object holds %q, want %q", got, want)
		}
	})
}

func TestAFileDeletedInMidWideningIsWidenedRemotely(t *testing.T) {
	const older = "d=1/vat.parquet"
	to := t.TempDir()
	g := newGateway(t, to, keepNone)
	g.write("vat.parquet?partition=d", `{"d": 1, "level": 3}`)
	narrow := must(os.ReadFile(g.path(older)))
	g.write("vat.parquet?partition=d", `{"d": 2, "level": 3.5}`)
	if err := os.WriteFile(g.path(older), narrow, 0o666); err != nil { // as if the widening had not come to it
		t.Fatal(err)
	}
	g.start()
	awaitTypes(t, to+"/"+older, "d:int64 level:double")
}

func TestAKeyStaysInOneObjectAfterItsFileIsDeleted(t *testing.T) {
	const row = `{"t": "2026-07-13T23:59:00Z", "u": "2026-08-20T00:00:00Z", "v": %d}`
	for _, options := range [][]string{
		{"partition=day&timeColumn=t", "partition=day&timezone=Asia/Tokyo", "partition=hour", "partition=month", "partition=day&timeColumn=u", ""},
		{"partition=hour&timeColumn=t&timezone=Asia/Tokyo", "partition=hour", "partition=day&timezone=UTC", "partition=t"},
		{"timeColumn=t", "partition=day&timeColumn=t"},
	} {
		for _, restart := range []bool{false, true} {
			g, last := stepped(t, keepNone), 0
			for n, option := range options {
				w := request("plant/vat.parquet?key=t,u&" + option)
				w.Source = source(fmt.Sprintf(row, n), w)
				result, err := g.Store.Write(t.Context(), w)
				if err == nil {
					last, err = n, g.Track(result.Dataset, result.Files)
				}
				if err != nil && (n == 0 || !store.IsPermanent(err)) {
					t.Fatal(err)
				}
				g.runRounds()
				if restart {
					g.Store = must(store.Open(store.Config{Dir: g.Store.Dir()}))
					g.Shipper = must(Open(g.Config))
					g.After = 0
				}
			}
			var rows []string
			for _, pattern := range []string{"/plant/", "/plant/*=*/", "/plant/*=*/*=*/"} {
				for _, object := range must(filepath.Glob(g.To.Path + pattern + "vat.parquet")) {
					_, held := contents(object)
					rows = append(rows, held...)
				}
			}
			if len(rows) != 1 || !strings.HasSuffix(rows[0], fmt.Sprintf("v:%d}", last)) {
				t.Errorf("after %q the bucket holds %q", options, rows)
			}
		}
	}
}
