package influx

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/node/influx/internal/client"
	"github.com/parqflow/parqflow/node/influx/internal/template"
)

// clockSlack is how far this machine's clock may be from InfluxDB's before that counts.
const clockSlack = time.Minute

// source asks InfluxDB what an archive node needs to know. One goroutine at a time may use it.
type source struct {
	node     *flow.Node
	client   *client.Client
	query    client.Query
	template template.Template
	slicer   slicer
	// clockAhead is how far this machine's clock was ahead of InfluxDB's at the last reply, or 0.
	clockAhead time.Duration
	// textFields has the fields that hold text, by measurement and name. It is nil until InfluxDB has listed them.
	textFields map[[2]string]bool
}

func (s *source) ask(ctx context.Context, text string) (*client.Reply, error) {
	q := s.query
	q.Text = text
	reply, err := s.client.Query(ctx, q)
	if err != nil || reply.Date.IsZero() {
		return reply, err
	}
	switch ahead := time.Since(reply.Date); {
	case ahead <= clockSlack:
		s.clockAhead = 0
	case (ahead - s.clockAhead).Abs() > clockSlack:
		s.clockAhead = ahead
		s.node.Logf(slog.LevelWarn, "this machine's clock is %s ahead of InfluxDB's; set them right. Until then the checkpoint goes by InfluxDB's", ahead.Round(time.Second))
	}
	return reply, nil
}

// clockBehind returns how far this machine's clock is behind InfluxDB's, or 0.
func (s *source) clockBehind(ctx context.Context) (time.Duration, error) {
	now := time.Now()
	reply, err := s.ask(ctx, s.template.Fill(now.Add(-shortestSpan), now))
	if err != nil {
		return 0, err
	}
	return max(time.Until(reply.Date), 0), reply.Close()
}

// The queries that list the fields with their types.
const (
	listInfluxQLFields = "SHOW FIELD KEYS"
	listSQLFields      = "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'iox'"
)

// listTextFields learns which columns of text are not tags. After a failure, what was known stays.
func (s *source) listTextFields(ctx context.Context) error {
	text := listInfluxQLFields
	if s.query.Language == client.SQL {
		text = listSQLFields
	}
	reply, err := s.ask(ctx, text)
	if err != nil {
		return err
	}
	defer reply.Close()
	var listed influx.Result
	if _, err := listed.Gather(reply.Tables(), math.MaxInt); err != nil {
		return err
	}
	s.textFields = map[[2]string]bool{}
	for row := range listed.Each(influx.Shape{}) {
		cell := func(column string) string {
			if at := slices.Index(row.Columns, column); at >= 0 {
				return row.Cells[at].Text
			}
			return ""
		}
		if cell("fieldType") == "string" {
			s.textFields[[2]string{row.Measurement, cell("fieldKey")}] = true
		}
		// A tag is a dictionary of such text. An SQL reply names no measurement.
		if strings.HasPrefix(cell("data_type"), "Utf8") && s.mentions(cell("table_name")) {
			s.textFields[[2]string{"", cell("column_name")}] = true
		}
	}
	return nil
}

// mentions reports whether the query names a table.
func (s *source) mentions(table string) bool {
	words := strings.FieldsFunc(strings.ToLower(s.template.Text), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.Contains(words, table) || strings.Contains(s.template.Text, `"`+table+`"`)
}

// tables reads a reply, marks the tags and counts the points.
type tables struct {
	influx.Reader
	source *source
	points int64
}

func (t *tables) Next() (*influx.Table, error) {
	table, err := t.Reader.Next()
	if err != nil {
		return nil, err
	}
	if !t.source.template.StatesTags {
		table.InferTags(func(column string) bool { return t.source.textFields[[2]string{table.Measurement, column}] })
	}
	t.points += t.source.template.Points(table)
	return table, nil
}

// readSlice passes on the rows of one slice in batches, and returns how many points they are.
func (s *source) readSlice(ctx context.Context, start, stop time.Time, send func(batch) error) (points int64, err error) {
	reply, err := s.ask(ctx, s.template.Fill(start, stop))
	if err != nil {
		return 0, err
	}
	defer reply.Close()
	reader, guard := &tables{Reader: reply.Tables(), source: s}, &influx.KeyGuard{}
	var read volume
	for whole := false; !whole; {
		b := batch{rows: &influx.Result{}, start: start, stop: stop, guard: guard}
		whole, err = s.gather(b, reader)
		if err == nil && b.rows.Len() > 0 {
			err = send(b)
		}
		if err != nil {
			return 0, err
		}
		read = volume{read.cells + b.rows.Cells(), read.rows + b.rows.Len(), read.tables + b.rows.Tables()}
	}
	s.slicer.resize(stop.Sub(start), read)
	return reader.points, nil
}

func (s *source) gather(b batch, reader influx.Reader) (whole bool, err error) {
	whole, err = b.rows.Gather(reader, messageCells)
	for limit := pivotCells; !whole && err == nil && b.rows.IsLong(); limit *= 2 {
		whole, err = b.rows.Gather(reader, limit)
		if !whole && err == nil && b.stop.Sub(b.start) > max(shortestSpan, s.template.Window) {
			err = errTooDense
		}
	}
	return whole, err
}

// readsWhatItCounts reports whether readSlice returns the number that count would.
func (s *source) readsWhatItCounts() bool {
	_, same := s.template.Counter()
	return same && (s.template.StatesTags || s.query.Language == client.SQL || s.textFields != nil)
}

// count returns the number of points in a span.
func (s *source) count(ctx context.Context, start, stop time.Time) (points int64, err error) {
	for start.Before(stop) {
		end := s.slicer.end(start, stop)
		n, err := s.countSlice(ctx, start, end)
		if err == nil {
			points, start = points+n, end
		} else if ctx.Err() != nil || !s.slicer.shorten(end.Sub(start), err) {
			return 0, err
		}
	}
	return points, nil
}

// countSlice has InfluxDB count a slice's points. If it cannot, they are read and counted here.
func (s *source) countSlice(ctx context.Context, start, stop time.Time) (int64, error) {
	counter, _ := s.template.Counter()
	points, err := s.countReply(ctx, counter.Fill(start, stop))
	if err != nil && counter.Text != s.template.Text {
		return s.countReply(ctx, s.template.Fill(start, stop))
	}
	return points, err
}

func (s *source) countReply(ctx context.Context, text string) (int64, error) {
	reply, err := s.ask(ctx, text)
	if err != nil {
		return 0, err
	}
	defer reply.Close()
	for reader := (&tables{Reader: reply.Tables(), source: s}); ; {
		if _, err := reader.Next(); errors.Is(err, io.EOF) {
			return reader.points, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// sumsDigest returns a digest that changes when a number in a span is overwritten.
// It is "" if the span is empty or InfluxDB cannot sum it. The counts still find new points then.
func (s *source) sumsDigest(ctx context.Context, start, stop time.Time) string {
	summer, ok := s.template.Summer()
	if !ok {
		return ""
	}
	reply, err := s.ask(ctx, summer.Fill(start, stop))
	if err != nil {
		return ""
	}
	defer reply.Close()
	var sums influx.Result
	if _, err := sums.Gather(reply.Tables(), math.MaxInt); err != nil || sums.Len() == 0 {
		return ""
	}
	digest := fnv.New64a()
	for row := range sums.Each(influx.Shape{}) {
		for i, cell := range row.Cells {
			switch {
			case cell.Kind == influx.Null || row.Columns[i] == influx.TimeColumn: // a field that came later is null here
			case cell.Kind == influx.Float:
				fmt.Fprintf(digest, "%s=%.12g,", row.Columns[i], cell.Float()) // the last digits depend on the order of summing
			default:
				fmt.Fprintf(digest, "%s=%d,", row.Columns[i], cell.Bits)
			}
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}
