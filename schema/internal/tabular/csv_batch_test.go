package tabular_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/schematest"
	"github.com/parqflow/parqflow/schema/internal/tabular"
)

// cellsOf spells out all that decoding gives.
func cellsOf(text string, o *option.Options, batchLines int) string {
	defer tabular.InBatchesOf(batchLines)()
	rows, err := decode.Decode([]byte(text), option.Origin{Name: "a.csv"}, o)
	if err != nil {
		return err.Error()
	}
	return schematest.Cells(rows)
}

func checkBatches(t *testing.T, text string, o *option.Options) (cells string) {
	t.Helper()
	want := cellsOf(text, o, 0)
	for _, lines := range []int{3, 256} {
		if got := cellsOf(text, o, lines); got != want {
			t.Fatalf("%q in batches of %d:\n%s\na record at a time:\n%s", text, lines, got, want)
		}
	}
	return want
}

var oddFields = []string{
	"", " ", "0", "-0", "-0.0", "007", "1.", ".5", "+2", "1e5", "1.250", "-1,250", "0.125", "1234.567", "12345678", "1234567", "123456.7", "-", "--1",
	"12345678901234567890", "0.1234567890123456789", "1.5.2", "1,5", "21,50", "(4)", "12-", "１２", "NaN", "n/a", "#N/A", "#12", " #N/A", "\u00a012",
	"true", "FALSE", "idle", "idle ", " idle", "\tidle", "a\tb", "a b", "a,b", "a;b", "é", "sevenby", "eightbyt", "a long name of a pump", `5"`, `="12"`, `=""`,
	"Total", "total", "Sum:", "c", "# note", "c0", "\uFEFF1", "Mar 4 2025", "unavailable", "Infinity", "padded\u00a0", "04.03.2025 09:00", "2025-03-04 08:00:00", "2025-03-04T08:00:00+01:00", "2025-03-04T08:00:00.5Z",
	`"a""b"`, `"two` + "\n" + `lines"`, `"x" `, "\r", "\n", "\n\n",
}

// randomTable draws a table whose columns each keep to a kind, but for some odd fields.
func randomTable(r *rand.Rand, delimiter, mark string) string {
	kinds := []func(row int) string{
		func(int) string { return strconv.Itoa(r.IntN(1<<r.IntN(30)) - 3) },
		func(int) string {
			return strings.Replace(strconv.FormatFloat(r.NormFloat64()*float64(r.IntN(2000)), 'f', r.IntN(7)-1, 64), ".", mark, 1)
		},
		func(row int) string { return fmt.Sprintf("2025-03-04T08:%02d:00Z", row/3) },
		func(int) string {
			return []string{"idle", "fill", "true", "false", "", "a name that repeats"}[r.IntN(6)]
		},
		func(int) string { return fmt.Sprintf("%x", r.Uint64()>>r.IntN(64)) },
		func(int) string { return fmt.Sprintf("%08x-0304-4000-8000-%012x", r.Uint32(), r.Uint64()>>16) },
		func(int) string { return fmt.Sprintf("SN-%x", r.Uint64()>>r.IntN(50)) },
	}
	var names []string
	var columns []func(int) string
	for i := range 1 + r.IntN(5) {
		names, columns = append(names, fmt.Sprint("c", i)), append(columns, kinds[r.IntN(len(kinds))])
	}
	newline, padding := []string{"\n", "\r\n", "\r"}[r.IntN(3)], []string{"", "", "", " "}[r.IntN(4)]
	odd, quoted := r.Float64()*r.Float64()/3, []float64{0, 0, 0.2, 1}[r.IntN(4)]
	lines := []string{strings.Join(names, delimiter)}
	for row := range 10 + r.IntN(80) {
		var fields []string
		for _, column := range columns {
			field, isOdd := column(row), r.Float64() < odd
			if isOdd {
				field = oddFields[r.IntN(len(oddFields))]
			}
			// A field that is split would mostly end the reading with an error.
			if !strings.Contains(field, `"`) && (r.Float64() < quoted || strings.Contains(field, delimiter) && r.IntN(20) > 0) {
				field = `"` + field + `"`
			}
			fields = append(fields, field)
		}
		if r.Float64() < odd/4 {
			fields = fields[:r.IntN(len(fields))]
		}
		lines = append(lines, strings.Join(fields, delimiter+padding))
	}
	return strings.Join(lines, newline) + newline
}

func TestBatchesChangeNothing(t *testing.T) {
	const tables = 1500
	read := 0
	for seed := range uint64(tables) {
		r := rand.New(rand.NewPCG(seed, 1))
		delimiter, mark := []string{",", ",", ";", "\t", "|", " "}[r.IntN(6)], []string{".", ".", ","}[r.IntN(3)]
		o := schematest.Options(t, []string{"", "", "types=c0:string", "types=c1:double", "words=keep"}[r.IntN(5)])
		o.Delimiter, o.HeaderRow = delimiter[0], 1
		if strings.Contains(checkBatches(t, randomTable(r, delimiter, mark), o), " rows, ") {
			read++
		}
	}
	if read < tables/2 {
		t.Errorf("only %d tables were read without an error", read)
	}
}

func FuzzBatches(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(randomTable(rand.New(rand.NewPCG(seed, 2)), ",;"[seed%2:][:1], ".,"[seed%2:][:1]))
	}
	f.Fuzz(func(t *testing.T, text string) { checkBatches(t, text, &option.Options{}) })
}
