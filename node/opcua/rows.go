package opcua

import (
	"encoding/hex"
	"fmt"
	"math"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
	"github.com/parqflow/parqflow/node/opcua/internal/stream"
)

// rowWriter writes changes as a JSON array of rows, in which each column has one type whatever the tags hold.
type rowWriter struct {
	splitArrays bool
	// arrays has the last elements of each array that was split, so that one which is gone gets a row that says so.
	arrays map[string][]any
	text   []byte
}

func (w *rowWriter) add(c stream.Change) {
	v := client.Plain(c.Value.Value())
	status := c.Status
	switch {
	case client.IsBad(status):
		v = nil // servers leave the last good value in, which would pass for a reading
	case v == nil && c.Value.Type() == ua.TypeIDExtensionObject:
		status = ua.StatusBadDataTypeIDUnknown
	}
	if !w.splitArrays {
		w.addRow(c, c.Tag, v, status)
		return
	}
	before := w.arrays[c.Tag]
	switch items, isArray := v.([]any); {
	case c.Repeat: // it may be older than the last
		before = nil
	case isArray:
		w.arrays[c.Tag] = items
	case before != nil:
		delete(w.arrays, c.Tag)
	}
	w.addElements(c, c.Tag, v, before, status)
}

// addElements adds a row for each element of v, or one for v if it has none. Each that only before has gets a row
// without a value, or its last one would stand as good for ever.
func (w *rowWriter) addElements(c stream.Change, tag string, v, before any, status ua.StatusCode) {
	items, _ := v.([]any)
	old, _ := before.([]any)
	if len(items) == 0 {
		w.addRow(c, tag, v, status)
	}
	for i := range max(len(items), len(old)) {
		var item, was any
		if i < len(old) {
			was = old[i]
		}
		if i < len(items) {
			item = items[i]
		} else if !client.IsBad(status) {
			status = ua.StatusBadIndexRangeNoData
		}
		w.addElements(c, fmt.Sprintf("%s[%d]", tag, i), item, was, status)
	}
}

func (w *rowWriter) addRow(c stream.Change, tag string, v any, status ua.StatusCode) {
	number, text := columnsOf(v)
	row := append(w.text, ',')
	row = c.Time.UTC().AppendFormat(append(row, `{"time":"`...), "2006-01-02T15:04:05.000000Z")
	row = textfmt.AppendQuoted(append(row, `","tag":`...), tag)
	row = value.Encoder{KeepFloats: true}.Append(append(row, `,"value":`...), number)
	row = value.AppendJSON(append(row, `,"value_text":`...), text)
	w.text = append(textfmt.AppendQuoted(append(row, `,"status":`...), client.StatusName(status)), '}')
}

// take returns the rows so far, of which there must be one.
func (w *rowWriter) take() []byte {
	rows := append(w.text, ']')
	rows[0], w.text = '[', nil
	return rows
}

// columnsOf returns a double for what can be counted with, and a text for all that the double does not say in full.
func columnsOf(v any) (number, text any) {
	switch v := v.(type) {
	case nil:
		return nil, nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, value.String(v)
		}
		return v, nil
	case int64, uint64, bool:
		if f := value.Float(v); value.IsNumber(v) && math.Abs(f) <= value.MaxSafeInteger {
			return f, nil
		}
		return value.Float(v), value.Text(v)
	case time.Time:
		return nil, value.FormatTime(v)
	case []byte:
		return nil, hex.EncodeToString(v)
	}
	return nil, value.Text(v)
}
