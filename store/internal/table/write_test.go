package table

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

func readings(rows int) *schema.Batch {
	random := rand.New(rand.NewPCG(3, 3))
	return batchOf(
		intColumn("time", schema.Timestamp, rows, func(row int) int64 { return int64(row) * 1e6 }),
		intColumn("value", schema.Int64, rows, func(int) int64 { return random.Int64() }))
}

func TestMostAppendsKeepEveryPageAtItsOffset(t *testing.T) {
	const stored, appends, each = 200_000, 150, 20
	all := readings(stored + appends*each)
	file := (&memoryFile{t: t, key: []string{"time"}, tuning: defaults}).upsert(all.Slice(0, stored))
	fresh := len((&memoryFile{t: t, key: file.key, tuning: defaults}).upsert(all).data)
	kept := 0
	for at := stored; at < all.Len; at += each {
		pages := file.data[:file.version.footerOffset]
		if at%1000 == 0 {
			file.reopen()
		}
		if bytes.HasPrefix(file.upsert(all.Slice(at, at+each)).data, pages) {
			kept++
		}
		if len(file.data) > fresh+fresh/20 {
			t.Fatalf("the file has %d bytes, and one written at once %d", len(file.data), fresh)
		}
	}
	if kept < appends*9/10 {
		t.Errorf("only %d of %d appends kept the pages of the version before", kept, appends)
	}
	file.expect(all)
}

func TestAVersionWithFewerRowsKeepsNoReplacedPage(t *testing.T) {
	all := readings(2*fullRows + 10)
	file := (&memoryFile{t: t, key: []string{"time"}, tuning: defaults}).upsert(all)
	d, end := file.edit(all.Fields()), file.version.groups[2].offset()
	d.groups = d.groups[:2]
	file.publish(d)
	if file.version.footerOffset != end {
		t.Errorf("the pages end at %d, and the remaining groups at %d", file.version.footerOffset, end)
	}
}

func TestAColumnOfNullsTakesFewBytes(t *testing.T) {
	for _, rows := range []int{1, 5000} {
		batch := readings(rows)
		narrow := len((&memoryFile{t: t, tuning: Tuning{defaults.Tuning, rows}}).upsert(batch).data)
		const added = 500
		for i := range added {
			batch.Columns = append(batch.Columns, columnar.Nulls(schema.Field{Name: fmt.Sprintf("f%04d", i), Type: schema.Double}, rows))
		}
		file := (&memoryFile{t: t, tuning: Tuning{defaults.Tuning, rows}}).upsert(batch)
		if each := (len(file.data) - narrow) / added; each > 78 {
			t.Errorf("%d nulls take %d bytes", rows, each)
		}
		if rows == 1 {
			file.expect(batch)
		}
	}
}

func TestSmallAppendsLeaveFewGroups(t *testing.T) {
	all := readings(30_000)
	file := &memoryFile{t: t, key: []string{"time"}, tuning: defaults}
	for at := 0; at < all.Len; at += 100 {
		if groups := len(file.upsert(all.Slice(at, at+100)).version.groups); groups > 12 {
			t.Fatalf("%d rows lie in %d groups", at+100, groups)
		}
	}
	file.expect(all)
}

func TestAnotherCodecEncodesEveryGroupAgain(t *testing.T) {
	all := readings(3000)
	file := (&memoryFile{t: t, key: []string{"time"}, tuning: Tuning{defaults.Tuning, 500}}).upsert(all.Slice(0, 2999))
	file.tuning.Codec = format.Zstd
	for _, g := range file.upsert(all.Slice(2999, 3000)).reopen().version.groups {
		if codec := g.column(1).leaves[0].Meta.Codec; codec != format.Zstd {
			t.Errorf("a group is still in %v", codec)
		}
	}
	file.expect(all)
}
