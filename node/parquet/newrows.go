package parquet

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/loaded"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// This file leaves out of an append what nodes have made of a watched file's earlier loads too.

// writePart is what a write takes of a payload.
type writePart struct {
	comparison *loaded.Comparison
	// payload is what to set aside if the write fails. It is nil where only the flows can give the same rows again.
	payload any
	// none says that all rows are repeated.
	none bool
	// text is nil unless the payload mixes repeated rows and new ones. Its known bytes have the repeated ones,
	// which help to read the others: they may settle the order of day and month, or an hour that comes twice.
	text  []byte
	known int
	from  schema.Origin
}

// newRowsOf compares a payload that has bytes with the file's other loads.
func newRowsOf(payload any, load *loaded.Load, w *store.Write) (rows writePart, err error) {
	rows = writePart{payload: payload, from: originOf(w)}
	items, lines := partsOf(payload)
	digests := make([]uint64, 0, len(items)+len(lines))
	for _, item := range items {
		digests = append(digests, digestOf(item))
	}
	for _, line := range lines {
		digests = append(digests, xxhash.Sum64(bytes.TrimRight(line, "\r\n")))
	}
	rows.comparison, err = load.Compare(w.Name, w.Receipt, digests)
	if err != nil {
		return rows, err
	}
	w.Restates = w.Restates && rows.comparison.AllChanged
	switch repeated := rows.comparison.Repeated; {
	case !slices.Contains(repeated, true):
	case !slices.Contains(repeated, false):
		rows.payload, rows.none = []any{}, true
	case lines == nil:
		rows.leaveOutItems(items)
	default:
		rows.leaveOutLines(lines, w)
	}
	return rows, nil
}

// partsOf returns the items of an array or of its JSON, or else the lines of a text. Anything else is one item.
func partsOf(payload any) (items []any, lines [][]byte) {
	v := value.Resolve(payload)
	if text, isText := v.(string); isText {
		parsed, err := value.Parse([]byte(text))
		if err != nil {
			return nil, slices.Collect(bytes.Lines([]byte(text)))
		}
		v = parsed
	}
	if array, isArray := v.([]any); isArray {
		return array, nil
	}
	return []any{v}, nil
}

// digestOf ignores nulls, types and the order of fields, since later rows of a file can change those in its earlier ones.
func digestOf(item any) (sum uint64) {
	row, isObject := value.Resolve(item).(*value.Object)
	if !isObject {
		return xxhash.Sum64(value.AppendJSON(nil, item))
	}
	for name, v := range row.All() {
		if v != nil {
			sum += xxhash.Sum64String(name + "\x00" + value.Text(v))
		}
	}
	return sum
}

func (r *writePart) leaveOutItems(items []any) {
	var repeated, added []any
	for i, item := range items {
		if r.comparison.Repeated[i] {
			repeated = append(repeated, item)
		} else {
			added = append(added, item)
		}
	}
	r.text = append(valueEncoder.Append(nil, repeated), '\n')
	r.payload, r.known, r.from.ContentType = added, len(r.text), jsonType
	r.text = valueEncoder.Append(r.text, added)
}

// leaveOutLines treats a text that starts with all the earlier lines as a file that has grown. Any other is new.
func (r *writePart) leaveOutLines(lines [][]byte, w *store.Write) {
	if start := slices.Index(r.comparison.Repeated, false); start >= r.comparison.Older {
		r.text, r.known, r.from = slices.Concat(lines...), len(slices.Concat(lines[:start]...)), r.from.OfFile("", &w.Options.Options)
		r.payload, w.Deferrable = nil, false
	}
}

func (r *writePart) source(w *store.Write) (schema.Source, error) {
	switch {
	case r.none:
		return schema.OpenAll(nil, &w.Options.Options)
	case r.text == nil:
		return rowsToWrite(r.payload, w)
	}
	input := schema.Input{Reader: bytes.NewReader(r.text), Size: int64(len(r.text)), Origin: r.from, Known: int64(r.known)}
	return schema.OpenAll([]schema.Input{input}, &w.Options.Options)
}
