package influx

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
)

// Line protocol, whose look is the least distinct, comes first so that it is asked last.
func init() {
	schema.RegisterFormat(schema.Format{Name: "line-protocol", Sniff: isLineProtocol, Read: readLines})
	schema.RegisterFormat(schema.Format{Name: "influxql", Sniff: isInfluxQL, Read: readWith(NewInfluxQLReader)})
	schema.RegisterFormat(schema.Format{Name: "flux", Sniff: isFlux, Read: readWith(NewFluxReader)})
}

// datatypeLine also matches what a spreadsheet or an editor has made of the annotation.
// Such a file is better refused than read as plain CSV, with its annotations for rows.
var datatypeLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[ "]*#datatype[ ",;\t]+(string|long|unsignedLong|double|boolean|dateTime|measurement|tag|field|ignored?)\b`)
})

func isFlux(head []byte, from schema.Origin) bool {
	const emptyReply, preamble = "\r\n", 4 << 10
	if len(head) == 0 || head[0] == '{' || head[0] == '[' {
		return false
	}
	head = head[:min(len(head), preamble)]
	return startsWith(head, "#datatype,") || startsWith(head, "#group,") || startsWith(head, "#default,") ||
		string(head) == emptyReply && from.Topic == "" || bytes.IndexByte(head, '#') >= 0 && datatypeLine().Match(head)
}

// isInfluxQL also knows a reply whose keys were sorted, or that is older than statement_id.
func isInfluxQL(head []byte, _ schema.Origin) bool {
	rest, found := cutTokens(head, "{", `"results"`, ":", "[", "{")
	if !found {
		return false
	}
	_, numbered := cutTokens(rest, `"statement_id"`)
	_, series := cutTokens(rest, `"series"`, ":", "[", "{")
	return numbered || series && bytes.Contains(rest, []byte(`"columns"`))
}

func cutTokens(text []byte, tokens ...string) (rest []byte, found bool) {
	for _, token := range tokens {
		text = bytes.TrimLeft(text, " \t\r\n")
		if !startsWith(text, token) {
			return nil, false
		}
		text = text[len(token):]
	}
	return text, true
}

// isLineProtocol goes by the file's ending, or else by whether the first line is a point.
func isLineProtocol(head []byte, from schema.Origin) bool {
	switch path.Ext(strings.TrimSuffix(strings.ToLower(from.Name), ".gz")) {
	case ".lp":
		return true
	case ".csv", ".tsv":
		return false
	}
	if len(head) == 0 || head[0] == '{' || head[0] == '[' || bytes.IndexByte(head, '=') < 0 {
		return false
	}
	parser := lineParser{rest: head, file: true}
	point, err := parser.next()
	// A payload such as "temp=21.5 hum=3" is a list of readings, whose first must not become a measurement's name.
	isPayloadLine := (from.Bare || from.Topic != "") && !bytes.Contains(bytes.TrimSpace(head), newline)
	return err == nil && (!isPayloadLine || !strings.Contains(point.measurement, "="))
}

// Bounds on what is held at once from a file, in cells.
const (
	streamCells = 1 << 20
	pivotCells  = 16 << 20
)

func readWith(open func(io.Reader) Reader) func(io.Reader, schema.Origin, *schema.Options, *schema.Builder) error {
	return func(r io.Reader, _ schema.Origin, o *schema.Options, b *schema.Builder) error {
		reader, shape, out := open(r), Shape{Pivot: true, Tidy: true}.For(o), rowWriter{builder: b}
		for {
			var result Result
			whole, err := result.Gather(reader, streamCells)
			if err == nil && !whole && shape.pivots() && result.IsLong() {
				whole, err = result.Gather(reader, pivotCells)
				if err == nil && !whole {
					err = schema.Errorf(schema.ErrTooLarge, "more than %d rows to pivot; end the query with pivot(), or keep the long form by adding _field to the key", result.Len())
				}
			}
			if err == nil {
				err = out.result(&result, shape)
			}
			if whole || err != nil {
				return err
			}
		}
	}
}

// readLines reads line protocol piece by piece, and merges the points of a piece that share series and time.
func readLines(r io.Reader, from schema.Origin, o *schema.Options, b *schema.Builder) error {
	const pieceBytes = 4 << 20
	parser := lineParser{now: cmp.Or(from.Received, time.Now()), file: true}
	out := rowWriter{builder: b}
	var piece bytes.Buffer
	for ended := false; !ended; {
		if int64(piece.Len()) > cmp.Or(o.Limits.Bytes, option.DefaultMaxBytes) {
			return schema.Errorf(schema.ErrTooLarge, "line %d is too long, or has a quote that is never closed", parser.line+1)
		}
		_, err := io.CopyN(&piece, r, pieceBytes)
		ended = errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		var points Result
		used, err := parser.gather(&points, piece.Bytes(), ended)
		if err == nil {
			err = out.merged(&points)
		}
		if err != nil {
			return err
		}
		piece.Next(used)
	}
	return nil
}

// gather parses the whole points in text, and returns their length.
func (p *lineParser) gather(points *Result, text []byte, ended bool) (int, error) {
	if !ended {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	for p.rest = text; ; {
		used, line := len(text)-len(p.rest), p.line
		point, err := p.next()
		var bad *LineError
		switch {
		case errors.Is(err, io.EOF):
			return len(text), nil
		case !ended && errors.As(err, &bad) && errors.Is(bad.Reason, errOpenQuote):
			p.line = line
			return used, nil
		case err != nil:
			return 0, err
		}
		points.Add(&point.table)
	}
}

func (f *rowWriter) merged(points *Result) error {
	identity := []int{0, 1, 2} // time, measurement and series
	for group := range points.groups(func(int) []int { return identity }) {
		for _, at := range group {
			b := points.blocks[at.block]
			for i, name := range b.head.Columns {
				f.set(i, name, points.cell(b, int(at.row), i))
			}
		}
		if err := f.builder.EndRow(); err != nil {
			return err
		}
	}
	return nil
}
