package jsonrows_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/jsonrows"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

func checkBatches(t *testing.T, text string, o *option.Options) (read bool) {
	t.Helper()
	cellsOf := func(batchRows int) string {
		defer jsonrows.InBatchesOf(batchRows)()
		rows, err := jsonrows.Decode(text, time.Time{}, o)
		if err != nil {
			return err.Error()
		}
		read = true
		return fmt.Sprintln(rows.TextBytes, "bytes of text,", schematest.Cells(rows))
	}
	want := cellsOf(0)
	for _, rows := range []int{3, 128} {
		if got := cellsOf(rows); got != want {
			t.Fatalf("%s\nin batches of %d:\n%s\na row at a time:\n%s", text, rows, got, want)
		}
	}
	return read
}

var oddValues = []string{
	"null", "true", "false", "0", "-0", "-0.0", "1e5", "1.250", "12345678", "123456.7", "12345678901234567890", "0.1234567890123456789", "NaN", "-Infinity",
	`""`, `"12"`, `"1.5"`, `"NaN"`, `"n/a"`, `"idle"`, `"sevenby"`, `"eightbyt"`, `"a\"b"`, `"\u00e9"`, `"a\\"`, `"},{\"c0\":"`, `"}"`, `"2025-03-04T08:00:00+01:00"`,
	" 1", "1 ", ` {"x":1}`, "{}", `{"x":2}`, "[]", "[1, 2]", `[{"c0":1},{"c0":2}]`, `1,"c0":2`, `1,"extra":2`, `{"low":1,"high":0,"unsigned":true}`, `{"type":"Buffer","data":[1]}`,
}

var badValues = []string{"", "007", "1.", "-", "tru", "truer", `"open`, `"a"b"`, "1}", `1},{"c0":`, "[1"}

// randomRows draws rows whose columns each keep to a kind, but for some odd values.
func randomRows(r *rand.Rand) string {
	kinds := []func(row int) string{
		func(int) string { return strconv.Itoa(r.IntN(1<<r.IntN(30)) - 3) },
		func(int) string {
			return strconv.FormatFloat(r.NormFloat64()*float64(r.IntN(2000)), 'f', r.IntN(7)-1, 64)
		},
		func(row int) string { return fmt.Sprintf(`"2025-03-04T08:%02d:00Z"`, row/3) },
		func(int) string { return []string{`"idle"`, `"fill"`, `""`, `"a name that repeats"`}[r.IntN(4)] },
		func(int) string { return strconv.FormatBool(r.IntN(2) == 0) },
		func(int) string { return fmt.Sprintf(`"%x"`, r.Uint64()>>r.IntN(64)) },
		func(int) string {
			return fmt.Sprintf(`{"x":%d,"a rather long name":{"y":%d.5}}`, r.IntN(20), r.IntN(20))
		},
		func(int) string {
			return fmt.Sprintf(`{"type":"%s","data":[%d]}`, []string{"Buffer", "list"}[r.IntN(2)], r.IntN(20))
		},
		func(int) string { return fmt.Sprintf(`[%d]`, r.IntN(20)) },
	}
	columns := make([]func(int) string, 1+r.IntN(5))
	for i := range columns {
		columns[i] = kinds[r.IntN(len(kinds))]
	}
	space, odd := []string{"", "", " ", "\n  "}[r.IntN(4)], r.Float64()*r.Float64()*r.Float64()/5
	var rows []string
	for row := range 20 + r.IntN(100) {
		var members []string
		for i, column := range columns {
			value := column(row)
			switch chance := r.Float64(); {
			case chance < odd/50:
				value = badValues[r.IntN(len(badValues))]
			case chance < odd/10:
				continue
			case chance < odd:
				value = oddValues[r.IntN(len(oddValues))]
			}
			members = append(members, fmt.Sprintf(`"c%d":%s%s`, i, space[:min(len(space), 1)], value))
		}
		rows = append(rows, "{"+space+strings.Join(members, ","+space)+space+"}")
	}
	if r.IntN(2) == 0 {
		return strings.Join(rows, []string{"\n", "\r\n", ""}[r.IntN(3)])
	}
	return "[" + strings.Join(rows, ","+space) + "]"
}

func TestBatchesChangeNothing(t *testing.T) {
	const texts = 1000
	read := 0
	for seed := range uint64(texts) {
		r := rand.New(rand.NewPCG(seed, 1))
		if checkBatches(t, randomRows(r), schematest.Options(t, []string{"", "", "types=c0:string"}[r.IntN(3)])) {
			read++
		}
	}
	if read < texts/2 {
		t.Errorf("only %d texts were read without an error", read)
	}
}

func FuzzBatches(f *testing.F) {
	for seed := range uint64(6) {
		f.Add(randomRows(rand.New(rand.NewPCG(seed, 2))))
	}
	f.Fuzz(func(t *testing.T, text string) { checkBatches(t, strings.ToValidUTF8(text, ""), &option.Options{}) })
}

func BenchmarkBatches(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	shapes := map[string]func(row int) string{
		"readings": func(row int) string {
			return fmt.Sprintf(`{"time":"2025-03-04T08:%02d:%02d.000Z","line":"line-%d","temp":%.2f,"flow":%.1f,"level":%.3f,"count":%d,"open":%t}`,
				row/240, row/4%60, row%4, 90+20*r.Float64(), 20*r.Float64(), r.Float64(), row, r.IntN(3) == 0)
		},
		"nested": func(row int) string {
			return fmt.Sprintf(`{"id": "%016x", "values": {"x": %v, "y": %v}, "tags": [%d]}`, r.Uint64(), r.NormFloat64(), 50*r.Float64(), row)
		},
		"irregular": func(row int) string { return fmt.Sprintf(`{"time":%d,"tag%d":%.2f}`, row, r.IntN(3), r.Float64()) },
	}
	for name, shape := range shapes {
		var text strings.Builder
		for row := range 5000 {
			fmt.Fprintln(&text, shape(row))
		}
		for _, rows := range []int{0, 128} {
			b.Run(fmt.Sprint(name, "/", rows), func(b *testing.B) {
				defer jsonrows.InBatchesOf(rows)()
				b.SetBytes(int64(text.Len()))
				for b.Loop() {
					decoded, err := jsonrows.Decode(text.String(), time.Time{}, &option.Options{})
					if err != nil {
						b.Fatal(err)
					}
					decoded.Release()
				}
			})
		}
	}
}
