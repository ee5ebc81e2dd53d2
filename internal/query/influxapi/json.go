package influxapi

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
)

// jsonEncoder writes one document, or with chunks a line for each.
type jsonEncoder struct {
	reply
	// epoch is the unit of times, or 0 for RFC 3339.
	epoch  time.Duration
	pretty bool
	// chunkRows is 0 unless the reply is chunked.
	chunkRows int

	id   int
	zone *time.Location
	// begun is the length of the body when the statement's result had only its id.
	begun int
	// rows counts those of the open series. None is open while it is -1.
	rows int
}

func (e *jsonEncoder) add(text string) { e.buffer = append(e.buffer, text...) }

func (e *jsonEncoder) begin(id int, zone *time.Location) {
	e.id, e.zone = id, zone
	e.openResult()
}

func (e *jsonEncoder) openResult() {
	if e.id == 0 || e.chunkRows > 0 {
		e.add(`{"results":[`)
	} else {
		e.add(",")
	}
	e.add(`{"statement_id":` + strconv.Itoa(e.id))
	e.begun, e.rows = e.sent+len(e.buffer), -1
}

func (e *jsonEncoder) series(s *query.Series) error {
	if !s.Continued {
		e.openSeries(s, "")
	}
	for row := range s.Rows.Len {
		if e.chunkRows > 0 && e.rows == e.chunkRows {
			e.openSeries(s, `,"partial":true`)
		}
		e.addRow(s, row)
	}
	return e.spill()
}

// openSeries ends the open series, with a mark if it goes on, and starts s.
func (e *jsonEncoder) openSeries(s *query.Series, mark string) {
	if e.rows >= 0 {
		e.closeSeries(mark)
	}
	if e.rows >= 0 && e.chunkRows > 0 {
		e.add(`],"partial":true}]}` + "\n")
		e.openResult()
	}
	if e.rows < 0 {
		e.add(`,"series":[{`)
	} else {
		e.add(",{")
	}
	e.rows = 0
	if s.Name != "" {
		e.buffer = append(textfmt.AppendQuoted(append(e.buffer, `"name":`...), s.Name), ',')
	}
	if s.Tags != nil {
		e.buffer = append(s.Tags.AppendJSON(append(e.buffer, `"tags":`...), 0), ',')
	}
	e.add(`"columns":[`)
	if s.Times != nil {
		e.buffer = append(textfmt.AppendQuoted(e.buffer, s.TimeName), ',')
	}
	for i := range s.Rows.Columns {
		e.buffer = append(textfmt.AppendQuoted(e.buffer, s.Rows.Columns[i].Name), ',')
	}
	e.buffer[len(e.buffer)-1] = ']'
}

func (e *jsonEncoder) closeSeries(mark string) {
	if e.rows > 0 {
		e.add("]")
	}
	e.add(mark + "}")
}

func (e *jsonEncoder) addRow(s *query.Series, row int) {
	if e.rows == 0 {
		e.add(`,"values":[[`)
	} else {
		e.add(",[")
	}
	e.rows++
	out := e.buffer
	if s.Times != nil && e.epoch > 0 {
		out = append(strconv.AppendInt(out, s.Times[row]/int64(e.epoch), 10), ',')
	} else if s.Times != nil {
		out = append(time.Unix(0, s.Times[row]).In(e.zone).AppendFormat(append(out, '"'), time.RFC3339Nano), '"', ',')
	}
	for i := range s.Rows.Columns {
		out = append(appendValue(out, &s.Rows.Columns[i], row), ',')
	}
	out[len(out)-1] = ']'
	e.buffer = out
}

// appendValue gives null for NaN and the infinities, which InfluxDB's clients cannot take.
func appendValue(dst []byte, c *schema.Column, row int) []byte {
	if c.Floats != nil && (math.IsNaN(c.Floats[row]) || math.IsInf(c.Floats[row], 0)) {
		return append(dst, "null"...)
	}
	return c.AppendJSON(dst, row)
}

// end takes back what it can of a result that has failed. Clients look for the error first, even beside rows.
func (e *jsonEncoder) end(failure error) error {
	if failure != nil && e.begun >= e.sent {
		e.buffer, e.rows = e.buffer[:e.begun-e.sent], -1
	}
	if e.rows >= 0 {
		e.closeSeries("")
		e.add("]")
	}
	if failure != nil {
		e.buffer = textfmt.AppendQuoted(append(e.buffer, `,"error":`...), failure.Error())
	}
	e.add("}")
	if e.chunkRows > 0 {
		e.add("]}\n")
	}
	return nil
}

func (e *jsonEncoder) close() error {
	switch {
	case e.begun == 0:
		e.add("{}\n") // there was no statement
	case e.chunkRows == 0:
		e.add("]}\n")
	}
	var indented bytes.Buffer
	if e.pretty && e.sent == 0 && json.Indent(&indented, e.buffer, "", "    ") == nil {
		e.buffer = indented.Bytes()
	}
	return e.reply.close()
}
