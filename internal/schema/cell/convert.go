package cell

import (
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
)

// Convert returns stored values in a wider or a declared type. It fails, with [fault.ErrUnusable], if that would change any.
// Text that holds nothing but words such as n/a becomes nulls.
func Convert(c *columnar.Column, to columnar.Field) (columnar.Column, error) {
	if columnar.SameType(to, c.Field) {
		out := *c
		out.Field = to
		return out, nil
	}
	if out, ok := widened(c, to); ok {
		return out, nil
	}
	from := Of(c)
	if to.Type.IsTimestamp() || to.Type == columnar.Date {
		var err error
		from, err = from.AsTimes(clock.Format{}, FitNone).ResolveDates(clock.Format{})
		if err != nil {
			return columnar.Column{}, err
		}
	}
	conversion := Conversion{From: from, To: to, stored: true}
	out := conversion.Run()
	if len(conversion.Invalid) > 0 {
		bad := conversion.Invalid[0]
		return columnar.Column{}, fault.Errorf(fault.ErrUnusable, "column %q cannot change from %s to %s: the stored value %s %s",
			c.Name, c.Type, to.Type, fault.Quote(from.Spelling(bad.Row)), bad.Reason)
	}
	return out, nil
}

// widened is the quick way for the usual changes, which may have a whole dataset to get through.
func widened(c *columnar.Column, to columnar.Field) (out columnar.Column, ok bool) {
	out = columnar.Column{Field: to, Present: c.Present}
	switch {
	case c.AllNull(), c.Type == columnar.String && to.Type.Storage() != columnar.InTexts && !slices.ContainsFunc(c.Texts, isReading):
		return columnar.Nulls(to, c.Len()), true
	case (c.Type == columnar.Int64 || c.Type == columnar.Int32) && to.Type == columnar.Double && !c.Pins():
		out.Floats = make([]float64, len(c.Ints))
		for row, v := range c.Ints {
			out.Floats[row] = float64(v)
		}
	case c.Type.IsTimestamp() && to.Type.IsTimestamp() && to.Type > c.Type && c.Local == to.Local && !c.Pins():
		factor := to.Type.TicksPerSecond() / c.Type.TicksPerSecond()
		out.Ints = make([]int64, len(c.Ints))
		for row, v := range c.Ints {
			out.Ints[row] = v * factor
		}
	default:
		return out, false
	}
	return out, true
}

// Conversion turns cells into a column of one type. An invalid value becomes a null, and is listed.
type Conversion struct {
	From *Column
	To   columnar.Field
	// stored is set for values that are already in a file: nothing is rounded, and NaN stays.
	stored  bool
	HasZone bool
	// Rounds has an integer column take a fraction as the nearest whole number.
	Rounds bool
	// TimeFormat is the pattern or unit that the times had to fit.
	TimeFormat string

	Invalid []InvalidCell
	// Rounded and unset count values that were changed, and first is the row of the first.
	Rounded, Unset, First int
}

// InvalidCell is a value that its column cannot take.
type InvalidCell struct {
	Row int
	// Reason continues a sentence that starts with the value.
	Reason string
}

// Run converts the column.
func (v *Conversion) Run() columnar.Column {
	c := v.From
	out := columnar.Column{Field: v.To, Present: c.presence()}
	if v.share(&out) {
		return out
	}
	present := out.Present
	out = columnar.Nulls(v.To, len(c.Tags))
	for row, t := range c.Tags {
		if t <= TagNull {
			continue
		}
		unset := v.Unset
		if reason := v.cell(&out, row); reason != "" {
			v.Invalid = append(v.Invalid, InvalidCell{row, reason})
			if len(v.Invalid) > MostInvalid {
				break
			}
		} else if unset == v.Unset {
			out.Present[row] = 1
		}
	}
	if len(v.Invalid)+v.Unset == 0 {
		out.Present = present
	}
	return out
}

// share fills out without looking at each cell, where they all have the column's type already.
func (v *Conversion) share(out *columnar.Column) bool {
	c, allowed := v.From, Kinds(0)
	switch v.To.Type {
	case columnar.Boolean:
		allowed = 1 << TagBool
	case columnar.Int64:
		allowed = 1 << TagInt
	case columnar.Timestamp:
		allowed = 1 << TagTime
		if v.To.Local {
			allowed = 1 << TagLocal
		}
	case columnar.TimestampNanos:
		return !v.To.Local && c.Seen&KindsZoned != 0 && c.Seen.Within(KindsZoned) && c.asNanos(out)
	case columnar.Double:
		if c.Seen&(1<<TagInt) != 0 {
			return c.Seen.Within(1<<TagInt|1<<TagFloat) && c.wholeAsDoubles(out)
		}
		allowed = 1 << TagFloat
	case columnar.String:
		allowed = KindsVerbatim &^ (1 << TagBinary)
	}
	if c.Seen&allowed == 0 || !c.Seen.Within(allowed) {
		return false
	}
	switch v.To.Type.Storage() {
	case columnar.InInts:
		out.Ints = c.Bits
	case columnar.InFloats:
		out.Floats = unsafecast.Slice[float64](c.Bits)
	case columnar.InTexts:
		out.Texts = c.Texts
	}
	return true
}

// asNanos is the quick way for instants of which some need nanoseconds.
func (c *Column) asNanos(out *columnar.Column) bool {
	const limit = math.MaxInt64/1000 - 1e6
	nanos := slices.Clone(c.Bits)
	for row, t := range c.Tags {
		if t != TagTimeNanos {
			if nanos[row] > limit || nanos[row] < -limit {
				return false
			}
			nanos[row] *= 1000
		}
	}
	out.Ints = nanos
	return true
}

// wholeAsDoubles is the quick way for floats among which 21.0 is written 21, as JavaScript does.
func (c *Column) wholeAsDoubles(out *columnar.Column) bool {
	floats := append([]float64(nil), unsafecast.Slice[float64](c.Bits)...)
	for row, t := range c.Tags {
		if t == TagInt {
			if !columnar.ExactInDouble(c.Bits[row]) {
				return false
			}
			floats[row] = float64(c.Bits[row])
		}
	}
	out.Floats = floats
	return true
}

// cell converts one value, or says why it cannot.
func (v *Conversion) cell(out *columnar.Column, row int) (reason string) {
	var whole int64
	var float float64
	var text string
	switch v.To.Type {
	case columnar.Boolean:
		whole, reason = v.boolean(row)
	case columnar.Int32, columnar.Int64, columnar.Uint64:
		whole, reason = v.integer(row)
	case columnar.Float, columnar.Double:
		float, reason = v.float(row)
	case columnar.Date, columnar.TimestampMillis, columnar.Timestamp, columnar.TimestampNanos:
		whole, reason = v.time(row)
	default:
		text, reason = v.text(row)
	}
	switch {
	case reason != "":
	case out.Ints != nil:
		out.Ints[row] = whole
	case out.Floats != nil:
		out.Floats[row] = float
	default:
		out.Texts[row] = text
	}
	return reason
}

// MostInvalid bounds the invalid values of one body, each of which takes some hundred bytes to report.
// It is above what a chunk of a stream can hold.
const MostInvalid = 1<<20 + option.DefaultMaxColumns

func isReading(text string) bool { return !IsNoReading(strings.TrimSpace(text)) }
