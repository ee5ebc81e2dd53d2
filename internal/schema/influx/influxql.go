package influx

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/parqflow/parqflow/internal/schema/option"
)

const readBuffer = 64 << 10

// influxQLReader reads the documents of a reply from /query: one, or one for each chunk.
type influxQLReader struct {
	input  document
	tables []Table
	// filled of the tables come from the current document, and given of them were returned.
	filled, given int
	// whole is false until a result says that no more follows it.
	whole bool
}

// NewInfluxQLReader reads the JSON reply to an InfluxQL query, chunked or not.
// JSON shows the float 1.0 as 1, so such a value is read as an integer.
func NewInfluxQLReader(r io.Reader) Reader {
	return &influxQLReader{input: newJSONDocument(r)}
}

// NewMessagePackReader reads the MessagePack reply to an InfluxQL query, which tells floats from integers.
func NewMessagePackReader(r io.Reader) Reader {
	input := msgp.NewReaderSize(r, readBuffer)
	input.SetMaxStringLength(option.DefaultMaxBytes)
	return &influxQLReader{input: &packDocument{input: input}}
}

func (q *influxQLReader) Next() (*Table, error) {
	for q.given == q.filled {
		q.given, q.filled = 0, 0
		if err := q.input.start(); errors.Is(err, io.EOF) && !q.whole {
			return nil, errCut
		} else if err != nil {
			return nil, err
		}
		if err := q.input.object(q.reply); err != nil {
			return nil, explain(err, "InfluxQL reply")
		}
	}
	q.given++
	return &q.tables[q.given-1], nil
}

// explain strips what the parsers wrap around an error.
func explain(err error, what string) error {
	var reported *reportedError
	switch {
	case errors.As(err, &reported):
		return reported
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, msgp.ErrShortBytes):
		return errCut
	}
	return malformed("%s: %v", what, err)
}

func (q *influxQLReader) reply(key string) error {
	switch key {
	case "results":
		return q.input.array(q.result)
	case "error":
		return q.failure()
	}
	return q.input.skip()
}

func (q *influxQLReader) failure() error {
	message, err := q.input.scalar()
	if err != nil {
		return err
	}
	return &reportedError{message.Text}
}

func (q *influxQLReader) result() error {
	first := q.filled
	var statement, partial Value
	var cutSeries bool
	err := q.input.object(func(key string) (err error) {
		switch key {
		case "statement_id":
			statement, err = q.input.scalar()
		case "partial":
			partial, err = q.input.scalar()
		case "series":
			err = q.input.array(func() (err error) { cutSeries, err = q.series(); return err })
		case "error":
			err = q.failure()
		default:
			err = q.input.skip()
		}
		return err
	})
	for i := first; i < q.filled; i++ {
		q.tables[i].Statement = int(statement.Bits)
	}
	q.whole = partial.Bits == 0 && !cutSeries
	return err
}

// series reads one series into a table, and reports whether more of it follows.
func (q *influxQLReader) series() (partial bool, err error) {
	if q.filled == len(q.tables) {
		q.tables = append(q.tables, Table{})
	}
	table := &q.tables[q.filled]
	*table = Table{Cells: table.Cells[:0]}
	var tags Table
	var name, more Value
	err = q.input.object(func(key string) (err error) {
		switch key {
		case "columns":
			return q.input.array(func() error {
				name, err := q.input.scalar()
				table.Columns = append(table.Columns, name.Text)
				return err
			})
		case "tags":
			return q.input.object(func(name string) error {
				tags.Columns = append(tags.Columns, name)
				return q.cell(&tags)
			})
		case "values":
			return q.values(table)
		case "name":
			name, err = q.input.scalar()
			return err
		case "partial":
			more, err = q.input.scalar()
			return err
		}
		return q.input.skip()
	})
	if err == nil && len(table.Cells) > 0 {
		if len(table.Columns) == 0 || len(table.Cells)%len(table.Columns) != 0 {
			return false, errRagged
		}
		table.Measurement = name.Text
		readTimes(table)
		addTags(table, &tags)
		q.filled++
	}
	return more.Bits != 0, err
}

var errRagged = errors.New("the values of a series do not match its columns")

func (q *influxQLReader) values(table *Table) error {
	cell := func() error { return q.cell(table) }
	width := len(table.Columns)
	return q.input.array(func() error {
		before := len(table.Cells)
		if err := q.input.array(cell); err != nil {
			return err
		}
		if width == 0 {
			width = len(table.Cells)
		}
		if len(table.Cells)-before != width {
			return errRagged
		}
		return nil
	})
}

func (q *influxQLReader) cell(table *Table) error {
	value, err := q.input.scalar()
	table.Cells = append(table.Cells, value)
	return err
}

// readTimes makes times of the time column, which holds RFC 3339 text or a count since 1970.
func readTimes(table *Table) {
	at := table.index("time")
	for ; at >= 0 && at < len(table.Cells); at += len(table.Columns) {
		cell := &table.Cells[at]
		if cell.Kind == Int {
			cell.Kind = Time
		} else if value, ok := timeValue(time.RFC3339Nano, cell.Text); ok {
			*cell = value
		}
	}
}

// addTags puts the tags of GROUP BY into every row, after the time and in order of name.
// An empty tag is one that the series lacks: it stays empty text, so that it can be part of a key.
func addTags(table, tags *Table) {
	var names []string
	var values []Value
	for _, name := range slices.Sorted(slices.Values(tags.Columns)) {
		values = append(values, tags.Cells[tags.index(name)])
		names = append(names, freeName(name, table.Columns))
	}
	if len(names) == 0 {
		return
	}
	rows, narrow, wide := table.Len(), len(table.Columns), len(table.Columns)+len(names)
	at := table.index("time") + 1
	cells := slices.Grow(table.Cells, rows*len(names))[:rows*wide]
	for row := rows - 1; row >= 0; row-- {
		from, to := cells[row*narrow:(row+1)*narrow], cells[row*wide:(row+1)*wide]
		copy(to[at+len(names):], from[at:])
		copy(to, from[:at])
		copy(to[at:], values)
	}
	table.Columns, table.Cells, table.Tags = slices.Insert(table.Columns, at, names...), cells, names
}
