package store_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/store"
)

func badReadings(field string, from, count int) string {
	var body strings.Builder
	for id := from; id < from+count; id++ {
		fmt.Fprintf(&body, `{"id":%d,%q:"err%d"}`+"\n", id, field, id*7919%1000)
	}
	return body.String()
}

func TestRejectedRowsKeepToAFifthOfTheDiskAndGoWhenItIsFull(t *testing.T) {
	const target, writes, each = "a.parquet?key=id&types=v:double,w:double", 8, 3000
	dir, small := t.TempDir(), &disktest.Small{Size: 512 << 10}
	s := open(t, store.Config{Dir: dir, FS: small})
	post(t, s, target, `{"id":-1,"v":1.5,"w":1.5}`+"\n"+badReadings("w", 0, 5))
	for i := range writes {
		post(t, s, target, `{"id":-1,"v":1.5}`+"\n"+badReadings("v", 5+i*each, each))
	}
	causes := must(s.Rejections().Summary(store.Selection{}))
	flood, rare := causes[0], causes[1]
	expect(t, fmt.Sprint(flood.Count+flood.Dropped, rare.Count, rare.Dropped), fmt.Sprint(writes*each, 5, 0))
	if flood.Dropped == 0 || flood.Dropped != s.Rejections().Dropped() || flood.Bytes > small.Size/5 || flood.Bytes/int64(flood.Count) > 20 {
		t.Errorf("%+v", flood)
	}

	fillDisk(small, filepath.Join(dir, "other"))
	expect(t, must(s.Rejections().Discard(store.Selection{Cause: flood.ID})), flood.Count)
	expect(t, must(s.Rejections().Count()), 5)
	fillDisk(small, filepath.Join(dir, "other"))
	expect(t, must(s.Rejections().Discard(store.Selection{})), 5)
	expect(t, len(must(s.Rejections().Summary(store.Selection{}))), 0)
}
