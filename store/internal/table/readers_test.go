package table

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/schema"
)

// awkwardRows has, with and without nulls, integers and times whose deltas are of every width, and each other common type.
// No value is wider than maxBits.
func awkwardRows(random *rand.Rand, rows, maxBits int) *schema.Batch {
	const start, second = 1_783_900_800_000_000, 1_000_000
	anyOf := func(bits int) int64 { return int64(random.Uint64()) >> (64 - bits) }
	walk := func(at int64, step func() int64) func(int) int64 {
		return func(int) int64 {
			at += step()
			return at
		}
	}
	series := 1 + random.IntN(rows)
	columns := []schema.Column{
		intColumn("regular", schema.Timestamp, rows, func(row int) int64 { return start + int64(row/3)*second }),
		intColumn("slow", schema.Timestamp, rows, func(row int) int64 { return start + int64(row/3)*600*second }),
		intColumn("stepsBack", schema.Timestamp, rows, func(row int) int64 { return start + int64(row%series)*60*second + anyOf(10) }),
		intColumn("gaps", schema.Timestamp, rows, walk(start, func() int64 { return second << (20 * (random.IntN(300) / 299)) })),
		intColumn("int32", schema.Int32, rows, func(int) int64 { return anyOf(32) }),
		intColumn("wraps", schema.Int32, rows, func(row int) int64 { return int64(int32(math.MaxInt32 - 100 + 7*int64(row))) }),
		intColumn("int64", schema.Int64, rows, func(int) int64 { return anyOf(maxBits) }),
		intColumn("repeats", schema.Int64, rows, func(int) int64 { return anyOf(9) }),
		intColumn("flag", schema.Boolean, rows, func(int) int64 { return anyOf(1) & 1 }),
		columnar.Nulls(schema.Field{Name: "nulls", Type: schema.Int64}, rows),
	}
	if maxBits == 64 { // and the types that some of the parquetjs family lack
		local := intColumn("local", schema.TimestampMillis, rows, func(row int) int64 { return int64(row) })
		local.Local = true
		columns = append(columns, local, intColumn("date", schema.Date, rows, func(row int) int64 { return int64(row) }),
			intColumn("nanos", schema.TimestampNanos, rows, func(row int) int64 { return 1000*start + int64(row/2)*1e9 }))
	}
	for bits := 26; bits <= 33; bits++ {
		columns = append(columns, intColumn(fmt.Sprint("width", bits), schema.Int64, rows, walk(0, func() int64 { return anyOf(bits) })))
	}
	reading, text := schema.Column{Field: schema.Field{Name: "reading", Type: schema.Double}}, schema.Column{Field: schema.Field{Name: "text", Type: schema.String}}
	for range rows {
		reading.Floats, text.Texts = append(reading.Floats, float64(anyOf(8))), append(text.Texts, fmt.Sprint(anyOf(1+series%20)))
	}
	columns = append(columns, reading, text)
	for _, c := range columns {
		if c.Present != nil {
			continue
		}
		c.Name, c.Present = c.Name+"OrNull", make([]byte, rows)
		for row := range rows {
			c.Present[row] = byte(min(random.IntN(3), 1))
		}
		columns = append(columns, c)
	}
	return batchOf(columns...)
}

// writeForReader puts a file in dir, and beside it JSON with each column's values as whole numbers in text.
func writeForReader(dir, name string, file *memoryFile, batch *schema.Batch) {
	want := map[string][]any{}
	for _, c := range batch.Columns {
		values := make([]any, batch.Len)
		for row := range values {
			switch {
			case c.IsNull(row):
			case c.Ints != nil:
				values[row] = strconv.FormatInt(c.Ints[row], 10)
			case c.Floats != nil:
				values[row] = fmt.Sprint(c.Floats[row])
			default:
				values[row] = c.Texts[row]
			}
		}
		want[c.Name] = values
	}
	check(os.WriteFile(filepath.Join(dir, name+".parquet"), file.data, 0o600))
	check(os.WriteFile(filepath.Join(dir, name+".json"), must(json.Marshal(want)), 0o600))
}

func runReader(t *testing.T, files int, command *exec.Cmd) {
	output, err := command.CombinedOutput()
	if want := fmt.Sprintln(files, "files are right"); err != nil || string(output) != want {
		t.Fatalf("%v\n%s", err, output)
	}
}

// Sizes around a miniblock, a block and a group of levels.
var awkwardSizes = []int{1, 2, 3, 9, 33, 129, 130, 700, 3000}

func TestFastparquetReadsEveryValue(t *testing.T) {
	python, dir, random := testenv.Python(t), t.TempDir(), rand.New(rand.NewPCG(1, 1))
	tunings := map[string]writer.Tuning{
		"default": {Codec: format.Gzip}, "smallPages": {Codec: format.Snappy, PageSize: 2000},
		"v2": {Codec: format.Gzip, PageVersion: 2}, "plain": {Codec: format.Gzip, Plain: true},
	}
	for _, rows := range awkwardSizes {
		batch := awkwardRows(random, rows, 64)
		for name, tuning := range tunings {
			writeForReader(dir, fmt.Sprint(name, "-", rows), (&memoryFile{t: t, tuning: Tuning{Tuning: tuning}}).upsert(batch), batch)
		}
	}
	runReader(t, len(tunings)*len(awkwardSizes), exec.CommandContext(t.Context(), python, "-B", "testdata/read_fastparquet.py", dir))
}

func TestAnAppendMendsTheDeltasOfRelease1(t *testing.T) {
	python, dir := testenv.Python(t), t.TempDir()
	all := batchOf(
		intColumn("time", schema.Timestamp, 601, func(row int) int64 { return (1_783_900_800 + int64(row)) * 1e6 }),
		intColumn("n", schema.Int64, 601, func(row int) int64 { return int64(row) * 1e9 }))
	file := &memoryFile{t: t, tuning: defaults, data: must(os.ReadFile("testdata/written-by-1.0.0.parquet"))}
	writeForReader(dir, "mended", file.reopen().upsert(all.Slice(600, 601)), all)
	runReader(t, 1, exec.CommandContext(t.Context(), python, "-B", "testdata/read_fastparquet.py", dir))
}

func TestParquetjsReadsPlainFiles(t *testing.T) {
	modules := os.Getenv("PARQFLOW_PARQUETJS")
	if modules == "" {
		testenv.Missing(t, "PARQFLOW_PARQUETJS does not name a node_modules with parquetjs, parquetjs-lite and @dsnp/parquetjs")
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(2, 2))
	for i, rows := range awkwardSizes[1:] {
		codec := []format.CompressionCodec{format.Gzip, format.Snappy, format.Uncompressed}[i%3]
		batch := awkwardRows(random, rows, 53) // the first parquetjs holds an integer in a double
		// The file starts with the default encodings, and the write that asks for plain ones converts it.
		file := (&memoryFile{t: t, tuning: Tuning{Tuning: writer.Tuning{Codec: codec}}}).upsert(batch.Slice(0, rows-1))
		file.reopen().tuning.Plain = true
		if !file.upsert(batch.Slice(rows-1, rows)).open().Plain {
			t.Fatal("the file does not remember that it is plain")
		}
		writeForReader(dir, fmt.Sprint(rows), file, batch)
	}
	command := exec.CommandContext(t.Context(), testenv.Program(t, "node"), "--no-deprecation", "testdata/read_parquetjs.cjs", dir)
	command.Env = append(os.Environ(), "NODE_PATH="+modules)
	runReader(t, len(awkwardSizes)-1, command)
}
