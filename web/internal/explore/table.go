package explore

import (
	"strings"
	"time"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/web/internal/selection"
)

const maxCellBytes = 500

// Column describes one column.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Local marks times in no known zone, and Folder the values of name=value folders.
	Local  bool `json:"local,omitempty"`
	Folder bool `json:"folder,omitempty"`
	Number bool `json:"number,omitempty"`
}

// ColumnsOf describes fields.
func ColumnsOf(fields []schema.Field) []Column {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = Column{Name: f.Name, Type: f.Type.String(), Local: f.Local, Number: selection.IsNumber(f.Type)}
	}
	return columns
}

// Table has its cells as text, which keeps integers past 2^53 and nanoseconds exact in a browser.
type Table struct {
	Columns []Column    `json:"columns"`
	Rows    [][]*string `json:"rows"`
	zone    *time.Location
}

// NewTable returns a table that spells times in a zone.
func NewTable(zone *time.Location) *Table {
	return &Table{Columns: []Column{}, Rows: [][]*string{}, zone: zone}
}

// Add appends rows.
func (t *Table) Add(batch *schema.Batch) {
	t.Columns = ColumnsOf(batch.Fields())
	for row := range batch.Len {
		cells := make([]*string, len(batch.Columns))
		for i := range batch.Columns {
			if !batch.Columns[i].IsNull(row) {
				cells[i] = new(t.spell(&batch.Columns[i], row))
			}
		}
		t.Rows = append(t.Rows, cells)
	}
}

// spell gives a time its offset, which tells apart the two passes of an hour that the clocks repeat.
func (t *Table) spell(c *schema.Column, row int) string {
	if !c.Type.IsTimestamp() {
		return Clip(c.AppendText(nil, row), maxCellBytes)
	}
	const reading = "2006-01-02 15:04:05.999999999"
	at, _ := c.Time(row)
	if c.Local {
		return at.UTC().Format(reading)
	}
	return at.In(t.zone).Format(reading + "Z07:00")
}

// Clip cuts text to a limit in bytes, and marks the cut.
func Clip(text []byte, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(string(text[:limit]), "") + "…"
	}
	return string(text)
}
