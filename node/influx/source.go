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

// content is what a span of time holds: so many points, and the digest of their values.
type content struct {
	points int64
	digest uint64
}

// tables reads a reply, marks the tags and takes stock of the points.
type tables struct {
	influx.Reader
	source *source
	content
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
	t.digest += table.Digest(t.source.template.Window > 0) // empty windows come only for the series that a slice has
	return table, nil
}

// readSlice passes on the rows of one slice in batches, and returns what they hold.
func (s *source) readSlice(ctx context.Context, start, stop time.Time, send func(batch) error) (content, error) {
	reply, err := s.ask(ctx, s.template.Fill(start, stop))
	if err != nil {
		return content{}, err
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
			return content{}, err
		}
		read = volume{read.cells + b.rows.Cells(), read.rows + b.rows.Len(), read.tables + b.rows.Tables()}
	}
	s.slicer.resize(stop.Sub(start), read)
	return reader.content, nil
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

// eachSlice calls ask for one slice of a span after another. One that InfluxDB gives up on is asked for in shorter ones.
func (s *source) eachSlice(ctx context.Context, start, stop time.Time, ask func(start, stop time.Time) error) error {
	for start.Before(stop) {
		end := s.slicer.end(start, stop)
		if err := ask(start, end); err == nil {
			start = end
		} else if ctx.Err() != nil || !s.slicer.shorten(end.Sub(start), err) {
			return err
		}
	}
	return nil
}

// count returns the number of points in a span.
func (s *source) count(ctx context.Context, start, stop time.Time) (points int64, err error) {
	err = s.eachSlice(ctx, start, stop, func(start, stop time.Time) error {
		n, err := s.countSlice(ctx, start, stop)
		points += n
		return err
	})
	return points, err
}

// digest reads a span, and returns only the digest of its values.
func (s *source) digest(ctx context.Context, start, stop time.Time) (digest uint64, err error) {
	err = s.eachSlice(ctx, start, stop, func(start, stop time.Time) error {
		read, err := s.contentOf(ctx, s.template.Fill(start, stop))
		digest += read.digest
		return err
	})
	return digest, err
}

// countSlice has InfluxDB count a slice's points. If it cannot, they are read and counted here.
func (s *source) countSlice(ctx context.Context, start, stop time.Time) (int64, error) {
	counter, _ := s.template.Counter()
	counted, err := s.contentOf(ctx, counter.Fill(start, stop))
	if err != nil && counter.Text != s.template.Text {
		counted, err = s.contentOf(ctx, s.template.Fill(start, stop))
	}
	return counted.points, err
}

// contentOf reads a reply and keeps none of it. After a failure it returns no content.
func (s *source) contentOf(ctx context.Context, text string) (content, error) {
	reply, err := s.ask(ctx, text)
	if err != nil {
		return content{}, err
	}
	defer reply.Close()
	for reader := (&tables{Reader: reply.Tables(), source: s}); ; {
		if _, err := reader.Next(); errors.Is(err, io.EOF) {
			return reader.content, nil
		} else if err != nil {
			return content{}, err
		}
	}
}

// sumsDigest returns a digest that changes when a number in a span is overwritten.
// It is "" if the span is empty or InfluxDB cannot sum it. The counts still find new points then.
func (s *source) sumsDigest(ctx context.Context, start, stop time.Time) string {
	summer, ok := s.template.SumQuery()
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
