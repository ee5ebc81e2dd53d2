package influx

import (
	"errors"
	"io"
	"time"
)

// sqlReader reads JSON Lines in which each row leaves out its nulls.
type sqlReader struct {
	input   *jsonDocument
	columns []string
	indexes map[string]int
	row     []Value
	// held is set when row was read but needs a wider table than the one being filled.
	held  bool
	table Table
}

// NewSQLReader reads the reply of InfluxDB 3 to a query with format=jsonl.
func NewSQLReader(r io.Reader) Reader {
	return &sqlReader{input: newJSONDocument(r), indexes: map[string]int{}}
}

func (s *sqlReader) Next() (*Table, error) {
	s.table.Cells = s.table.Cells[:0]
	for len(s.table.Cells) < tableCells {
		if !s.held {
			if err := s.read(); errors.Is(err, io.EOF) && len(s.table.Cells) > 0 {
				break
			} else if err != nil {
				return nil, err
			}
		}
		s.held = len(s.table.Cells) > 0 && len(s.columns) > len(s.table.Columns)
		if s.held {
			break
		}
		s.table.Columns = s.columns
		s.table.Cells = append(s.table.Cells, s.row...)
	}
	return &s.table, nil
}

func (s *sqlReader) read() error {
	if err := s.input.start(); err != nil {
		return err
	}
	clear(s.row)
	members := 0
	err := s.input.object(func(name string) error {
		value, err := s.input.scalar()
		s.set(name, value)
		members++
		return err
	})
	if err != nil {
		return explain(err, "SQL reply")
	}
	if at, ok := s.indexes["error"]; ok && members == 1 && s.row[at].Kind == Text {
		return &reportedError{s.row[at].Text}
	}
	return nil
}

func (s *sqlReader) set(name string, value Value) {
	at, ok := s.indexes[name]
	if !ok {
		at, s.indexes[name] = len(s.columns), len(s.columns)
		s.columns, s.row = append(s.columns, name), append(s.row, Value{})
	}
	if value.Kind == Text && (name == TimeColumn || name == fluxTime) {
		value = sqlTime(value)
	}
	s.row[at] = value
}

// sqlTime reads a time of InfluxDB 3, which is in UTC and says so only after AT TIME ZONE.
func sqlTime(text Value) Value {
	for _, layout := range []string{"2006-01-02T15:04:05", time.RFC3339} {
		if value, ok := timeValue(layout, text.Text); ok {
			return value
		}
	}
	return text
}
