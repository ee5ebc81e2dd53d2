package commit

import (
	"fmt"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/parqflow/parqflow/internal/casefold"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// piece is a part of a path, ready to be spelled.
type piece struct {
	paths.Piece
	// byMinute says that the format shows nothing finer.
	byMinute bool
}

func textPiece(text string) piece { return piece{Piece: paths.Piece{Text: text}} }

func columnPiece(name, format string) piece {
	return piece{paths.Piece{Name: name, Format: format}, format != "" && showsNoSeconds(format)}
}

// router chooses each row's file.
type router struct {
	op     *operation.Operation
	fields []schema.Field
	pieces []piece
	zone   *time.Location
	// byClock says that some piece depends on the time of arrival.
	byClock bool
	// listings is set where the file system ignores case.
	listings *caseListings
	// last spares most rows the work of spelling a path: they fall where the row before them did.
	last struct {
		values []routeValue
		path   string
	}
}

// routeValue is what a piece takes from a row, coarsened to what its format can show.
type routeValue struct {
	number int64
	text   string
	null   bool
}

// route divides a batch among its files. Rows that have no file go to refuse.
func (r *router) route(batch *schema.Batch, maxFiles int, refuse func(row int, field, reason string)) ([]*portion, error) {
	columns := make([]*schema.Column, len(r.pieces))
	for i, p := range r.pieces {
		if p.Name != "" {
			columns[i] = batch.Column(p.Name)
		}
	}
	var files []string
	var rows map[string][]int32
	from, current := 0, ""
	endRun := func(to int) {
		if current != "" && rows[current] == nil {
			files = append(files, current)
		}
		for ; current != "" && from < to; from++ {
			rows[current] = append(rows[current], int32(from))
		}
		from = to
	}
	for row := 0; row < batch.Len; row++ {
		path := r.pathOf(columns, row, refuse)
		if row > 0 && path != current {
			if rows == nil {
				rows = map[string][]int32{}
			}
			endRun(row)
			if len(files) > maxFiles {
				return nil, tooManyFiles(maxFiles)
			}
		}
		current = path
		if path != "" {
			row = r.endOfRun(columns, row, batch.Len) - 1
		}
	}
	if rows == nil && current != "" {
		return []*portion{{path: current, batch: batch}}, nil
	}
	endRun(batch.Len)
	if len(files) > maxFiles {
		return nil, tooManyFiles(maxFiles)
	}
	portions := make([]*portion, len(files))
	for i, path := range files {
		if own := rows[path]; int(own[len(own)-1]-own[0]) == len(own)-1 {
			portions[i] = &portion{path: path, batch: batch.Slice(int(own[0]), int(own[0])+len(own))}
		} else {
			portions[i] = &portion{path: path, batch: batch.Take(own)}
		}
	}
	return portions, nil
}

// endOfRun returns the first row, up to end, that may not fall in the same file as the one at from.
func (r *router) endOfRun(columns []*schema.Column, from, end int) int {
	for i, c := range columns {
		if c == nil {
			continue
		}
		row, span := from+1, r.pieces[i].span(c)
		switch {
		case c.Present != nil || c.Floats != nil:
		case c.Texts != nil:
			for row < end && c.Texts[row] == c.Texts[from] {
				row++
			}
		default:
			for start := floor(c.Ints[from], span); row < end && uint64(c.Ints[row]-start) < uint64(span); {
				row++
			}
		}
		end = row
	}
	return end
}

// span is how many consecutive values of a column the piece spells alike: a minute, for a time without its seconds.
func (p *piece) span(c *schema.Column) int64 {
	if c.Type.IsTimestamp() && p.byMinute {
		return 60 * c.Type.TicksPerSecond()
	}
	return 1
}

func floor(n, step int64) int64 { return n - (n%step+step)%step }

func tooManyFiles(limit int) error {
	return schema.Errorf(schema.ErrTooLarge, "the rows fall in more than %d files; choose a coarser partition, or raise --max-files", limit)
}

// pathOf returns a row's file, or "" if it has none.
func (r *router) pathOf(columns []*schema.Column, row int, refuse func(row int, field, reason string)) string {
	if r.last.values == nil {
		r.last.values = make([]routeValue, len(r.pieces))
	}
	for i, c := range columns {
		if r.pieces[i].Name == "" {
			continue
		}
		if value := valueOf(c, row, &r.pieces[i]); value != r.last.values[i] {
			r.last.values[i], r.last.path = value, ""
		}
	}
	if r.last.path != "" {
		return r.last.path
	}
	var path, escaped strings.Builder
	for i, p := range r.pieces {
		text, problem := r.spell(p, columns[i], row, strings.HasSuffix(path.String(), "="))
		if problem != "" {
			refuse(row, p.Name, problem)
			return ""
		}
		path.WriteString(text)
		if r.listings != nil {
			escaped.WriteString(withCaseEscaped(p, columns[i], row, text))
		}
	}
	r.last.path = path.String()
	if r.listings != nil {
		r.last.path = r.listings.choose(r.last.path, escaped.String())
	}
	return r.last.path
}

// withCaseEscaped is the second spelling of a piece. Only a row's text has one.
func withCaseEscaped(p piece, c *schema.Column, row int, plain string) string {
	if p.Format != "" || c == nil || c.Texts == nil || plain == paths.NullFolder {
		return plain
	}
	return casefold.Escape(c.Texts[row], paths.Escape)
}

func valueOf(c *schema.Column, row int, p *piece) routeValue {
	switch {
	case c == nil || c.IsNull(row):
		return routeValue{null: true}
	case c.Texts != nil:
		return routeValue{text: c.Texts[row]}
	case c.Floats != nil:
		return routeValue{text: string(c.AppendText(nil, row))}
	}
	return routeValue{number: floor(c.Ints[row], p.span(c))}
}

func showsNoSeconds(format string) bool {
	for i := 0; i < len(format)-1; i++ {
		if format[i] == '%' {
			switch format[i+1] {
			case 'Y', 'y', 'm', 'd', 'j', 'H', 'M':
			default:
				return false
			}
		}
	}
	return true
}

func (r *router) spell(p piece, c *schema.Column, row int, inHiveFolder bool) (text, problem string) {
	const longest = 150
	switch {
	case p.Name == "":
		return p.Text, ""
	case c == nil || c.IsNull(row):
		if inHiveFolder && p.Format == "" {
			return paths.NullFolder, ""
		}
		return "", "it is missing, and it chooses the row's file"
	case p.Format != "":
		at, ok := c.Time(row)
		if !ok {
			return "", fmt.Sprintf("%q is not a time, and it chooses the row's file", c.AppendText(nil, row))
		}
		if !c.Local && c.Type != schema.Date {
			at = at.In(r.zone)
		}
		text = strftime.Format(p.Format, at)
	case c.Floats != nil && c.Floats[row] == 0:
		text = "0" // -0 is the same key
	default:
		text = string(c.AppendText(nil, row))
	}
	text = paths.Escape(text)
	if text == "" && inHiveFolder {
		return paths.NullFolder, ""
	}
	if text == "" || len(text) > longest {
		return "", fmt.Sprintf("it goes into the file's name, so it must have 1 to %d bytes", longest)
	}
	return text, ""
}
