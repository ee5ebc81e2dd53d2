package influxapi

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/print"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
)

// csvEncoder writes a table for each statement, with the measurement and the tags as its first columns.
type csvEncoder struct {
	reply
	epoch time.Duration
	// table is nil until the statement has rows.
	table *print.Writer
}

func (e *csvEncoder) begin(int, *time.Location) { e.table = nil }

func (e *csvEncoder) series(s *query.Series) error {
	n := s.Rows.Len
	columns := []schema.Column{repeated("name", s.Name, n), repeated("tags", s.Key(), n)}
	if s.Times != nil {
		times := schema.Column{Field: schema.Field{Name: s.TimeName, Type: schema.Int64}, Ints: make([]int64, n)}
		for i, t := range s.Times {
			times.Ints[i] = t / int64(e.epoch)
		}
		columns = append(columns, times)
	}
	rows := &schema.Batch{Len: n, Columns: append(columns, s.Rows.Columns...)}
	if e.table == nil {
		if err := e.openTable(rows); err != nil {
			return err
		}
	}
	// A field may be called name too, so columns go by their places.
	for i := range rows.Columns {
		rows.Columns[i].Name = strconv.Itoa(i)
	}
	return e.table.Write(rows)
}

func (e *csvEncoder) openTable(rows *schema.Batch) error {
	if e.sent+len(e.buffer) > 0 {
		e.buffer = append(e.buffer, '\n')
	}
	e.table = print.NewWriter(&e.reply, print.CSV)
	e.table.GuardFormulas = true
	err := e.table.Write(rows.Slice(0, 0))
	for i := range e.table.Columns {
		e.table.Columns[i] = strconv.Itoa(i)
	}
	return err
}

// repeated is a column of one text. Empty text is null, which has no quotes.
func repeated(name, text string, n int) schema.Column {
	field := schema.Field{Name: name, Type: schema.String}
	if text == "" {
		return columnar.Nulls(field, n)
	}
	return schema.Column{Field: field, Texts: slices.Repeat([]string{text}, n)}
}

// end has no place for an error in CSV. It answers with the error's status, or if rows have left, cuts the connection.
func (e *csvEncoder) end(failure error) error {
	if failure == nil && e.table != nil {
		failure = e.table.Close()
	}
	if failure != nil && e.sent > 0 {
		panic(http.ErrAbortHandler)
	}
	return failure
}
