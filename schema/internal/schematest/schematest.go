// Package schematest runs inputs through every way of decoding and binding them, for tests.
package schematest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parqflow/parqflow/internal/csvfile"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema/internal/bind"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// failer is what both package testing and package rapid give a test.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Options reads name=value&name=value.
func Options(t failer, query string) *option.Options {
	t.Helper()
	o := &option.Options{}
	settings := o.Settings()
	for pair := range strings.SplitSeq(query, "&") {
		if name, text, found := strings.Cut(pair, "="); found {
			if err := settings[slices.IndexFunc(settings, func(s option.Setting) bool { return s.Name == name })].Set(text); err != nil {
				t.Fatalf("option %s: %v", name, err)
			}
		}
	}
	return o
}

// Sample returns a file of testdata/payloads.
func Sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(testenv.Root("testdata", "payloads", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Dataset plays the store: it binds rows one lot after another, and converts what it holds when a type changes.
type Dataset struct {
	Fields   []columnar.Field
	Batch    columnar.Batch
	Rejected []bind.Rejected
	Warnings []string
	Restarts int
}

// Add binds rows and stores them.
func (d *Dataset) Add(rows *rowset.Rows, o *option.Options) error {
	bound, err := bind.Bind(rows, d.Fields, o)
	if invalid, ok := errors.AsType[*bind.AllInvalidError](err); ok {
		d.Rejected, d.Warnings = append(d.Rejected, invalid.Rejected...), append(d.Warnings, invalid.Warnings...)
	}
	if err != nil {
		return err
	}
	columns := make([]columnar.Column, len(bound.Fields))
	for i, field := range bound.Fields {
		columns[i] = columnar.Column{Field: field}
		held, more := columnar.Nulls(field, d.Batch.Len), columnar.Nulls(field, bound.Batch.Len)
		if i < len(d.Fields) {
			held, err = cell.Convert(&d.Batch.Columns[i], field)
			if err != nil {
				return err
			}
		}
		if c := bound.Batch.Column(field.Name); c != nil {
			more = *c
			if !columnar.SameFlags(c.Field, field) || c.Len() != bound.Batch.Len {
				return errors.New("the batch disagrees with the fields on " + field.Name)
			}
		}
		columns[i].Append(&held)
		columns[i].Append(&more)
	}
	d.Fields, d.Batch = bound.Fields, columnar.Batch{Len: d.Batch.Len + bound.Batch.Len, Columns: columns}
	d.Rejected, d.Warnings = append(d.Rejected, bound.Rejected...), append(d.Warnings, bound.Warnings...)
	return nil
}

// Decode adds an input as a whole.
func (d *Dataset) Decode(input string, from option.Origin, o *option.Options) error {
	rows, err := decode.Decode([]byte(input), from, o)
	if err != nil {
		return err
	}
	return d.Add(rows, o)
}

// Stream adds inputs in chunks.
func (d *Dataset) Stream(o *option.Options, inputs ...decode.Input) error {
	s, err := decode.OpenAll(inputs, o)
	if err != nil {
		return err
	}
	return d.drain(s, o)
}

func (d *Dataset) drain(s *decode.Stream, o *option.Options) error {
	defer func() { _ = s.Close() }()
	before := *d
	var allInvalid error
	for {
		rows, err := s.Next()
		switch {
		case errors.Is(err, rowset.ErrRestart):
			before.Restarts++
			*d = before
			continue
		case errors.Is(err, io.EOF) && d.Batch.Len == before.Batch.Len:
			return allInvalid
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			err = d.Add(rows, o)
		}
		if _, ok := errors.AsType[*bind.AllInvalidError](err); ok {
			allInvalid = err
		} else if err != nil {
			return err
		}
	}
}

// InputOf presents text as a file.
func InputOf(text string, from option.Origin) decode.Input {
	return decode.Input{Reader: strings.NewReader(text), Size: int64(len(text)), Origin: from}
}

// InSmallBlocks makes streams cut their input every few rows, and give out each piece at once.
func InSmallBlocks(size int) (restore func()) {
	wasBlock, wasRows, wasLookahead := textblock.Size, rowset.ChunkRows, decode.Lookahead
	textblock.Size, rowset.ChunkRows, decode.Lookahead = size, 1+size/16, 0
	wasTail := csvfile.Tail
	csvfile.Tail = 0
	return func() {
		csvfile.Tail = wasTail
		textblock.Size, rowset.ChunkRows, decode.Lookahead = wasBlock, wasRows, wasLookahead
	}
}

// String spells the columns on one line, and then each row with | between its values and - for a null.
func (d *Dataset) String() string {
	var text []byte
	for i, field := range d.Fields {
		text = append(append(text, " "[:min(i, 1)]...), field.Name+":"+field.Type.String()...)
		if field.Local {
			text = append(text, "(local)"...)
		}
		if field.Undecided {
			text = append(text, '?')
		}
	}
	for row := range d.Batch.Len {
		for i := range d.Batch.Columns {
			c := &d.Batch.Columns[i]
			text = c.AppendText(append(text, "\n|"[min(i, 1)]), row)
			if c.IsNull(row) {
				text = append(text, '-')
			}
		}
	}
	return string(text)
}

// Case is an input and what must come of it, through Decode and through a stream alike.
type Case struct {
	Name string
	// Stored is JSON that the dataset has taken before, under storedWith.
	Stored, StoredWith string
	Input, With        string
	From               option.Origin
	// Want is the dataset afterwards. Leading tabs on its lines are ignored.
	Want    string
	Skipped []int
	// Says holds a part of each expected warning or of the error, with ; between them. Nothing means no warnings.
	Says  string
	Fails error
}

// Run checks each case by every way of reading.
func Run(t *testing.T, cases []Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			o := Options(t, c.With)
			c.check(t, "decoded", true, func(d *Dataset) error { return d.Decode(c.Input, c.From, o) })
			streamed := func(d *Dataset) error { return d.Stream(o, InputOf(c.Input, c.From)) }
			c.check(t, "streamed", true, streamed)
			if c.Stored == "" && c.Skipped == nil {
				defer InSmallBlocks(16)()
				if strings.Contains(c.Says, "below the table") {
					csvfile.Tail = 200
				}
				c.check(t, "streamed in small blocks", false, streamed)
				c.check(t, "streamed in place", false, func(d *Dataset) error {
					s, err := decode.OpenBody([]byte(c.Input), c.From, o)
					if err != nil {
						return err
					}
					return d.drain(s, o)
				})
			}
		})
	}
}

func (c Case) check(t *testing.T, how string, exactWords bool, write func(*Dataset) error) {
	t.Helper()
	d := &Dataset{}
	if err := d.Decode(c.Stored, option.Origin{}, Options(t, c.StoredWith)); err != nil {
		t.Fatal(err)
	}
	d.Warnings = nil
	err := write(d)
	if !errors.Is(err, c.Fails) {
		t.Fatalf("%s: got error %v, want %v\n%v", how, err, c.Fails, d)
	}
	said := strings.Join(d.Warnings, "\n")
	if err != nil {
		said = err.Error()
	} else if diff := cmp.Diff(strings.ReplaceAll(strings.TrimSpace(c.Want), "\n\t\t\t", "\n"), d.String()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s\n%s", how, diff, said)
	}
	var skipped []int
	for _, r := range d.Rejected {
		skipped = append(skipped, r.Index)
	}
	if err == nil && !slices.Equal(skipped, c.Skipped) {
		t.Fatalf("%s: skipped rows %v, want %v\n%s", how, skipped, c.Skipped, said)
	}
	for part := range strings.SplitSeq(c.Says, ";") {
		if exactWords && (!strings.Contains(said, strings.TrimSpace(part)) || c.Says == "" && said != "") {
			t.Fatalf("%s: said %q, want %q", how, said, part)
		}
	}
}

// Lines ends each row with a line feed.
func Lines(rows ...string) string { return strings.Join(rows, "\n") + "\n" }

// Cells spells out decoded rows, before their types are settled.
func Cells(rows *rowset.Rows) string {
	out := fmt.Sprintf("%d rows, %d cells, %q\n", rows.N, rows.Filled, rows.Notes)
	for _, c := range rows.Columns {
		out += fmt.Sprintf("%s %v %v %q\n", c.Name, c.Tags, c.Bits, strings.Join(c.Texts, "\x00")+strings.Repeat("\x00", max(0, rows.N-max(len(c.Texts), 1))))
	}
	return out
}

// Values spells JSON Lines with one field, v.
func Values(values ...string) string {
	var text bytes.Buffer
	for _, value := range values {
		text.WriteString(`{"v":` + value + "}\n")
	}
	return text.String()
}

// Gzipped packs text.
func Gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

// CheckAgreement holds any input to what all must give: an error about data or the same rows by both doors, which print as JSON.
func CheckAgreement(t *testing.T, text string, o *option.Options) error {
	defer InSmallBlocks(1 + len(text)%29)()
	csvfile.Tail = 1 << 10
	decoded, streamed := &Dataset{}, &Dataset{}
	err, streamErr := decoded.Decode(text, option.Origin{}, o), streamed.Stream(o, InputOf(text, option.Origin{}))
	for _, err := range []error{err, streamErr} {
		if err != nil && !errors.Is(err, fault.ErrMalformed) && !errors.Is(err, fault.ErrUnusable) && !errors.Is(err, fault.ErrTooLarge) {
			t.Fatalf("an error of no kind: %v", err)
		}
	}
	if err == nil && len(decoded.Rejected) == 0 && (streamErr != nil || streamed.String() != decoded.String()) {
		t.Fatalf("decoded\n%v\nstreamed\n%v\n%v", decoded, streamed, streamErr)
	}
	for row := range decoded.Batch.Len {
		if text := decoded.Batch.AppendJSON(nil, row); !json.Valid(text) {
			t.Fatalf("row %d is not JSON: %s", row, text)
		}
	}
	for _, r := range decoded.Rejected {
		if !json.Valid(r.Row) {
			t.Fatalf("a rejected row is not JSON: %s", r.Row)
		}
	}
	return err
}

// Arrival is a time at which a message comes.
var Arrival = time.Date(2027, 1, 2, 3, 4, 5, 123456789, time.UTC)

// Times is [Values] for strings.
func Times(values ...string) string {
	for i, value := range values {
		values[i] = `"` + value + `"`
	}
	return Values(values...)
}
