package store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

func july(day int) time.Time { return time.Date(2026, 7, day, 0, 0, 0, 0, time.UTC) }

func days(fields ...string) string {
	var rows []string
	for i, field := range fields {
		rows = append(rows, day(i+1, field))
	}
	return "[" + strings.Join(rows, ",") + "]"
}

// short reads a dataset as CSV, with the day of July for each time.
func short(s *store.Store, name string) string {
	return strings.NewReplacer("2026-07-0", "", "T12:00:00Z", "", "\n", " ").Replace(must(readAll(s, name, store.Query{})))
}

func alter(t *testing.T, s *store.Store, name string, a store.Alter, options ...string) (store.Altered, error) {
	a.Name, a.Options = name, map[string]string{}
	for _, option := range options {
		key, text, _ := strings.Cut(option, "=")
		a.Options[key] = text
	}
	return s.Alter(t.Context(), a)
}

func TestDeleteRewritesOnlyTheFilesThatLoseRowsAndRemovesEmptiedFolders(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, byDay, days(`"v":1`, `"v":2`, `"v":3`))
	post(t, s, byDay, `{"t":"2026-07-03T01:00:00Z","v":4}`)
	untouched := must(os.Stat(filepath.Join(s.Dir(), dayFile(1))))
	d := store.Delete{Name: "p/f.parquet", From: july(2), To: july(3).Add(12 * time.Hour), DryRun: true}
	want := store.Deleted{RowsDeleted: 2, Files: []string{dayFile(2), dayFile(3)}}
	expect(t, asJSON(must(s.Delete(t.Context(), d))), asJSON(want))
	expect(t, visible(s), strings.Join([]string{dayFile(1), dayFile(2), dayFile(3)}, " "))
	d.DryRun = false
	expect(t, asJSON(must(s.Delete(t.Context(), d))), asJSON(want))
	expect(t, short(s, "p/f.parquet"), "t,v 1,1 3,3")
	expect(t, os.SameFile(untouched, must(os.Stat(filepath.Join(s.Dir(), dayFile(1))))), true)
	_, err := os.Stat(filepath.Dir(filepath.Join(s.Dir(), dayFile(2))))
	refused(t, err, fs.ErrNotExist)
	post(t, s, "p/f.parquet", day(2, `"v":5`))
	expect(t, short(s, "p/f.parquet"), "t,v 1,1 2,5 3,3")
}

func TestBadChangesAreRefusedBeforeAnythingChanges(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, byDay, days(`"v":1,"id":"7","w":"1"`, `"v":2.5,"id":"007","w":"off"`))
	before := string(bytesOf(s, dayFile(1)))
	_, err := s.Delete(t.Context(), store.Delete{Name: "p/f.parquet"})
	refused(t, err, schema.ErrMalformed, "all")
	_, err = s.Delete(t.Context(), store.Delete{Name: "p/none.parquet", All: true})
	refused(t, err, fs.ErrNotExist, "p/none.parquet")
	for word, c := range map[string]struct {
		store.Alter
		option string
	}{
		`"V"`:          {Alter: store.Alter{Drop: []string{"V"}}},
		"has a column": {Alter: store.Alter{Rename: map[string]string{"v": "W"}}},
		"the key":      {Alter: store.Alter{Drop: []string{"t"}}},
		`"2.5"`:        {option: "types=v:int64"},
		`"007"`:        {option: "types=id:int64"},
		`"off"`:        {option: "types=w:double"},
		"must hold it": {option: "key=v"},
		`"none"`:       {option: "types=none:double"},
	} {
		_, err := alter(t, s, "p/f.parquet", c.Alter, strings.Fields(c.option)...)
		refused(t, err, schema.ErrUnusable, word)
	}
	expect(t, string(bytesOf(s, dayFile(1))), before)
	expect(t, visible(s), dayFile(1)+" "+dayFile(2))
}

func TestAlterRenamesDropsAndRetypesEveryFile(t *testing.T) {
	for options, want := range map[string]string{
		"splitValue=temp":                  "time,temp,temp_text 1,9.5, 2,,off 3,,n.a.",
		"nullValues=n.a. onInvalid=null":   "time,temp 1,9.5 2, 3,",
		"nullValues=n.a. onInvalid=skip":   "time,temp 1,9.5 3,",
		"splitValue=temp partition=month":  "time,temp,temp_text 1,9.5, 2,,off 3,,n.a.",
		"onInvalid=skip compression=zstd":  "time,temp 1,9.5",
		"onInvalid=skip partition=none":    "time,temp 1,9.5",
		"onInvalid=null key=time,temp_old": "",
	} {
		s := open(t, store.Config{})
		post(t, s, byDay, days(`"tmep":"9.5","junk":1`, `"tmep":"off"`, `"tmep":"n.a."`))
		change := store.Alter{Rename: map[string]string{"tmep": "temp", "t": "time"}, Drop: []string{"junk"}}
		altered, err := alter(t, s, "p/f.parquet", change, append(strings.Fields(options), "types=temp:double")...)
		if want == "" {
			refused(t, err, schema.ErrUnusable, "temp_old")
			continue
		}
		expect(t, err, nil)
		expect(t, short(open(t, store.Config{Dir: s.Dir()}), "p/f.parquet"), want)
		expect(t, int64(must(s.Rejections().Count())), altered.RowsSkipped)
		for _, name := range must(s.Files("p/f.parquet")) {
			expect(t, strings.HasPrefix(stored(t, s, name).schema(), "time:timestamp[us, tz=UTC] temp:float64"), true)
		}
		// A sender that still names the old key and partition is stored by the new ones.
		post(t, s, byDay, `{"time":"2026-07-01T12:00:00Z","temp":1}`)
		expect(t, short(s, "p/f.parquet"), strings.Replace(want, "9.5", "1", 1))
	}
}

func TestAlterDividesADatasetAnew(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, "p/f.parquet", days(`"line":"A"`, `"line":"B"`))
	must(alter(t, s, "p/f.parquet", store.Alter{}, "partition=line,day", "key=t,line"))
	expect(t, visible(s), "p/line=A/date=2026-07-01/f.parquet p/line=B/date=2026-07-02/f.parquet")
	post(t, open(t, store.Config{Dir: filepath.Join(s.Dir(), "p"), Unconfined: true}), "f.parquet", day(1, `"line":"B"`))
	_, err := alter(t, s, "p/f.parquet", store.Alter{}, "partition=month", "key=t")
	refused(t, err, schema.ErrUnusable, "would collapse")
	must(alter(t, s, "p/f.parquet", store.Alter{}, "partition=month"))
	expect(t, visible(s), "p/month=2026-07/f.parquet")
	expect(t, short(s, "p/f.parquet"), "t,line 1,A 1,B 2,B")
}

func TestWritesDuringAChangeAreChangedToo(t *testing.T) {
	for _, target := range []string{byDay, "p/f.parquet?partition=day"} {
		for _, options := range [][]string{nil, {"partition=month"}} {
			s := open(t, store.Config{})
			post(t, s, target, days(`"v":1`, `"v":2`))
			var once sync.Once
			must(alter(t, s, "p/f.parquet", store.Alter{Rename: map[string]string{"v": "w"}, Progress: func(done, files int) {
				if done == files {
					once.Do(func() { post(t, s, target, `[{"t":"2026-07-02T13:00:00Z","v":3},`+day(3, `"v":4`)+"]") })
				}
			}}, options...))
			expect(t, short(s, "p/f.parquet"), "t,w 1,1 2,2 2T13:00:00Z,3 3,4")
		}
	}
}

func TestNoLateWriteUndoesADeleteOrAnAlteration(t *testing.T) {
	for _, target := range []string{byDay, byDay + "&upsert=merge", "p/f.parquet?partition=day"} {
		in := newInbox(t)
		written, waiting := in.accept(), in.accept()
		in.write(target, days(`"v":1`, `"v":2`), written)
		must(in.s.Delete(t.Context(), store.Delete{Name: "p/f.parquet", From: july(2), To: july(4)}))
		in.restart()
		in.write(target, days(`"v":1`, `"v":2`), written)
		must(alter(t, in.s, "p/f.parquet", store.Alter{Rename: map[string]string{"v": "w", "t": "at"}}))
		in.write(target, "["+day(3, `"v":3`)+","+day(4, `"v":4`)+"]", waiting)
		expect(t, short(in.s, "p/f.parquet"), "at,w 1,1 4,4")
	}
}

func TestASourceThatRestatesItsRowsBringsNoneBack(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, byDay, days(`"v":1`, `"v":2`))
	must(s.Delete(t.Context(), store.Delete{Name: "p/f.parquet", From: july(2)}))
	w := must(request(byDay, days(`"v":1`, `"v":2`, `"v":3`)))
	w.Restates = true
	must(s.Write(t.Context(), w))
	expect(t, short(s, "p/f.parquet"), "t,v 1,1 3,3")
}

func TestAChangeThatIsCutShortAtAnyCallHappensWhollyOrNotAtAll(t *testing.T) {
	const before = "t,v 1,1 2,2 3,3"
	for after, change := range map[string]func(*store.Store) error{
		"t,v 3,3": func(s *store.Store) error {
			_, err := s.Delete(t.Context(), store.Delete{Name: "p/f.parquet", To: july(3)})
			return err
		},
		"t,w 1,1 2,2 3,3": func(s *store.Store) error {
			_, err := alter(t, s, "p/f.parquet", store.Alter{Rename: map[string]string{"v": "w"}}, "types=w:string")
			return err
		},
		"t,x 1,1 2,2 3,3": func(s *store.Store) error {
			_, err := alter(t, s, "p/f.parquet", store.Alter{Rename: map[string]string{"v": "x"}}, "partition=month")
			return err
		},
	} {
		s, fsys := faulty(t)
		post(t, s, byDay, days(`"v":1`, `"v":2`, `"v":3`))
		var mu sync.Mutex
		var images []string
		fsys.Before(func(op disktest.Op) error {
			mu.Lock()
			defer mu.Unlock()
			if strings.HasPrefix(op.Kind, "sync") || op.Kind == "rename" {
				images = append(images, t.TempDir())
				return fsys.Crash(images[len(images)-1], disktest.Losses[len(images)%len(disktest.Losses)])
			}
			return nil
		})
		expect(t, change(s), nil)
		fsys.Before(nil)
		last := t.TempDir()
		expect(t, fsys.Crash(last, disktest.LoseAll), nil)
		for _, image := range append(images, last) {
			restarted := open(t, store.Config{Dir: image, FS: unsynced{}})
			if got := short(restarted, "p/f.parquet"); got != after && (got != before || image == last) {
				t.Fatalf("after a cut the dataset holds %q, want %q or %q", got, before, after)
			}
		}
	}
}

func TestADeleteOnANearlyFullDiskGoesFileByFile(t *testing.T) {
	s, fsys := faulty(t)
	post(t, s, byDay, days(`"v":1`, `"v":2`, `"v":3`))
	var mu sync.Mutex
	unfinished := ""
	fsys.Before(func(op disktest.Op) error {
		mu.Lock()
		defer mu.Unlock()
		switch isData := strings.Contains(op.Name, "f.parquet."); {
		case isData && op.Kind == "write" && unfinished != "" && unfinished != op.Name:
			return syscall.ENOSPC
		case isData && op.Kind == "write":
			unfinished = op.Name
		case op.Kind == "rename" && strings.Contains(op.Name, "f.parquet"), op.Kind == "remove" && op.Name == unfinished:
			unfinished = ""
		}
		return nil
	})
	must(alter(t, s, "p/f.parquet", store.Alter{Rename: map[string]string{"v": "w"}}))
	expect(t, short(s, "p/f.parquet"), "t,w 1,1 2,2 3,3")
}

func TestRetentionGoesByTheRowsOwnTime(t *testing.T) {
	s := open(t, store.Config{})
	ago := func(days int) string {
		return fmt.Sprintf(`{"t":%q,"v":%d}`, time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339), days)
	}
	values := func() string { return must(readAll(s, "p/f.parquet", store.Query{Columns: []string{"v"}})) }
	post(t, s, byDay, "["+ago(500)+","+ago(420)+","+ago(400)+"]")
	expect(t, len(must(s.Expire(t.Context(), "p/f.parquet"))), 0)
	post(t, s, byDay+"&retain=90d", ago(-30000))
	must(s.Expire(t.Context(), "p/f.parquet"))
	expect(t, values(), "v\n420\n400\n-30000")
	post(t, s, "p/f.parquet", ago(0))
	s.KeepFiles("upload", func(name string) bool {
		return strings.Contains(name, time.Now().AddDate(0, 0, -400).UTC().Format(time.DateOnly))
	})
	eventually(t, "a removal", func() bool { return values() == "v\n400\n0\n-30000" })
	s.KeepFiles("upload", nil)
	must(alter(t, s, "p/f.parquet", store.Alter{}, "retain=none", "retainSize=1B"))
	must(s.Expire(t.Context(), "p/f.parquet"))
	expect(t, values(), "v\n0\n-30000")
	_, err := try(s, "plain.parquet?retain=1d", ago(0))
	refused(t, err, schema.ErrUnusable, "partition")
}

func TestParquetFilesAloneRestoreADataset(t *testing.T) {
	old, s := open(t, store.Config{}), open(t, store.Config{})
	post(t, old, byDay+"&retain=2d", "["+day(1, `"v":1`)+","+day(2, `"v":2`)+"]")
	for _, name := range []string{dayFile(1), dayFile(2)} {
		copied := filepath.Join(s.Dir(), name)
		expect(t, os.MkdirAll(filepath.Dir(copied), 0o777), nil)
		expect(t, os.WriteFile(copied, must(os.ReadFile(filepath.Join(old.Dir(), name))), 0o666), nil)
	}
	post(t, s, "p/f.parquet", "["+day(2, `"v":20`)+","+day(3, `"v":3`)+"]")
	expect(t, must(readAll(s, "p/f.parquet", store.Query{Columns: []string{"v"}})), "v\n1\n20\n3")
	post(t, s, "p/f.parquet", day(9, `"v":9`))
	must(s.Expire(t.Context(), "p/f.parquet"))
	expect(t, must(readAll(s, "p/f.parquet", store.Query{Columns: []string{"v"}})), "v\n9")
}

func TestAFileWaitsForItsSummaryWhichCountsEachRowOnce(t *testing.T) {
	s, fsys := faulty(t)
	const target = "p/f.parquet?key=t,line&partition=day&retain=2d&downsample=1h"
	row := func(day, minute int, line string, v float64) string {
		return fmt.Sprintf(`{"t":"2026-07-%02dT06:%02d:00Z","line":%q,"v":%v}`, day, minute, line, v)
	}
	post(t, s, target, "["+strings.Join([]string{row(1, 0, "A", 1), row(1, 30, "A", 2), row(1, 0, "B", 7.5), row(9, 0, "A", 0)}, ",")+"]")
	for _, failing := range []disktest.Op{{Kind: "rename", Name: "f_1h"}, {Kind: "remove", Name: dayFile(1)}} {
		fsys.Before(func(op disktest.Op) error {
			if op.Kind == failing.Kind && strings.Contains(op.Name, failing.Name) {
				return syscall.EIO
			}
			return nil
		})
		_, err := s.Expire(t.Context(), "p/f.parquet")
		expect(t, errors.Is(err, syscall.EIO), true)
		expect(t, stored(t, s, dayFile(1)).groups[0], 3)
	}
	fsys.Before(nil)
	must(s.Expire(t.Context(), "p/f.parquet"))
	post(t, s, target, row(1, 45, "A", 6))
	must(s.Expire(t.Context(), "p/f.parquet"))
	expect(t, visible(s), dayFile(9)+" p/f_1h.parquet")
	summary := func() string {
		return strings.NewReplacer("2026-07-01T", "", ":00Z", "", "\n", " ").Replace(must(readAll(s, "p/f_1h.parquet", store.Query{})))
	}
	const names, lineB = "t,line,v_count,v_min,v_mean,v_max,t_first,t_last ", " 06:00,B,1,7.5,7.5,7.5,06:00,06:00"
	expect(t, summary(), names+"06:00,A,3,1,3,6,06:00,06:45"+lineB)

	// Rows that come again count once: first a part of them, and then all, with a correction and one more.
	post(t, s, target, row(1, 0, "A", 1)+row(1, 30, "A", 2)+row(1, 0, "B", 7.5))
	must(s.Expire(t.Context(), "p/f.parquet"))
	expect(t, summary(), names+"06:00,A,3,1,3,6,06:00,06:45"+lineB)
	post(t, s, target, row(1, 0, "A", 1)+row(1, 30, "A", 2)+row(1, 45, "A", 4)+row(1, 50, "A", 5))
	must(s.Expire(t.Context(), "p/f.parquet"))
	expect(t, summary(), names+"06:00,A,4,1,3,5,06:00,06:50"+lineB)

	// Of a run that overlaps the end, only the later rows are new. A row from the middle could be either.
	post(t, s, target, row(1, 45, "A", 4)+row(1, 50, "A", 5)+row(1, 55, "A", 8))
	must(s.Expire(t.Context(), "p/f.parquet"))
	post(t, s, target, row(1, 30, "A", 2))
	must(s.Expire(t.Context(), "p/f.parquet"))
	expect(t, summary(), names+"06:00,A,5,1,4,8,06:00,06:55"+lineB)
	var kept []string
	for rejection, err := range s.Rejected() {
		kept = append(kept, string(must(rejection, err).Row))
	}
	expect(t, strings.Join(kept, " "), row(1, 30, "A", 2))
}

func TestADeleteReadsTimesWithoutAZoneOnItsZonesClock(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, "f.parquet?key=t", `[{"t":"2026-07-01 01:00:00","v":1},{"t":"2026-07-01 03:00:00","v":3},{"t":"2026-07-01 04:00:00","v":4}]`)
	zone := time.FixedZone("+02:00", 2*3600)
	from := time.Date(2026, 7, 1, 3, 0, 0, 0, zone)
	must(s.Delete(t.Context(), store.Delete{Name: "f.parquet", From: from, To: from.Add(time.Hour), Timezone: zone}))
	expect(t, must(readAll(s, "f.parquet", store.Query{Columns: []string{"v"}})), "v\n1\n4")
}

func TestASummaryKeepsTheRowsOfEachFolderApart(t *testing.T) {
	for _, key := range []string{"key=t&", ""} {
		s := open(t, store.Config{})
		post(t, s, "p/site=a/f.parquet?"+key+"partition=day", days(`"v":1`))
		post(t, s, "p/site=b/f.parquet?"+key+"partition=day&retain=2d&downsample=1h", "["+day(1, `"v":3`)+","+day(9, `"v":0`)+"]")
		must(s.Expire(t.Context(), "p/f.parquet"))
		expect(t, short(s, "p/f_1h.parquet"), "t,site,v_count,v_min,v_mean,v_max,t_first,t_last 1,a,1,1,1,1,1,1 1,b,1,3,3,3,1,1")
	}
}
