package bind

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
)

// times returns a column for a timestamp or date field with its values read as times, in the field's zone or lack of one.
func (b *binder) times(c *cell.Column, field *columnar.Field, at int, zone *time.Location) (*cell.Column, error) {
	needsInput := c.Seen&cell.KindsDated != 0 || c.Details().Zone != nil
	if unread := !c.Seen.Within(cell.KindsZoned | cell.KindsLocal); unread || b.format.Pattern != "" && !c.Fits(b.format) {
		fit := cell.FitNone
		if b.mustFit(c) {
			fit = b.rows.Fit()
		}
		c = c.AsTimes(b.format, fit)
		if example, found := c.DottedTwelveHourTime(); found && cmp.Or(b.format.Order, c.Details().Order, clock.OrderIn(c.Name)) == 0 {
			b.warn("column %q: %s is read with the day first, as dates with dots are; if the month comes first, set timeFormat=mdy", c.Name, fault.Quote(example))
		}
		var err error
		c, err = c.ResolveDates(b.format)
		if err != nil {
			return nil, err
		}
	}
	if field.Type.IsTimestamp() && (at < 0 || !b.stored[at].Type.IsTimestamp()) {
		field.Local = cell.IsLocal(c.Everywhere(), zone != nil)
		if c.Seen&cell.KindsNanos != 0 && !field.Declared {
			field.Type = columnar.TimestampNanos
		}
	}
	b.checkNamedZone(c)
	repeats := false
	switch {
	case zone == nil || field.Type == columnar.Date:
	case field.Local:
		c = wallClock(c, zone)
	default:
		c, repeats = b.inZone(c, zone)
	}
	if needsInput || repeats {
		b.resolved = append(b.resolved, c)
	}
	return c, nil
}

// checkNamedZone warns where the zone in a column's heading overrules the timezone option. "CET" may be meant to cover summer time too.
func (b *binder) checkNamedZone(c *cell.Column) {
	named, given := c.Details().Zone, b.options.Timezone
	if named == nil || given == nil || strings.HasPrefix(named.String(), "UTC") || strings.HasPrefix(named.String(), "GMT") {
		return
	}
	own, other := clock.Clocks{Zone: named}, clock.Clocks{Zone: given}
	for row, t := range c.Tags {
		if !t.Is(cell.KindsLocal) {
			continue
		}
		wall := c.Reading(row).Seconds
		instant, _, _ := own.Instants(wall)
		if first, last, _ := other.Instants(wall); instant != first && instant != last {
			b.warn("column %q is read as %s all year, as its heading says, and not as %s; if its clock changes for summer, take %[2]s out of the heading", c.Name, named, given)
			return
		}
	}
}

// mustFit reports whether the pattern in timeFormat is meant for a column: it is, unless it may be meant for another.
func (b *binder) mustFit(c *cell.Column) bool {
	if b.format.Pattern == "" || b.options.IsTime(c.Name) || c.Fits(b.format) {
		return true
	}
	return b.options.TimeColumn == "" && !slices.ContainsFunc(b.rows.Columns, func(other cell.Column) bool { return other.Fits(b.format) }) &&
		!slices.ContainsFunc(b.stored, func(f columnar.Field) bool { return f.Type.IsTimestamp() && b.rows.Column(f.Name) == nil })
}

// wallClock returns the column with its instants as the clocks of a zone show them.
func wallClock(c *cell.Column, zone *time.Location) *cell.Column {
	return c.Retag(cell.KindsZoned, func(row int) (cell.Tag, int64, bool) {
		reading := c.Reading(row)
		t, bits := cell.TimeTag(clock.Reading{Seconds: clock.Wall(reading.Seconds, zone), Nanos: reading.Nanos})
		return t, bits, true
	})
}

// knowsDateOrder reports whether a new column's dates can be read without a guess.
func (b *binder) knowsDateOrder(c *cell.Column) bool {
	_, err := c.ResolveDates(b.format)
	return err == nil && (cmp.Or(b.format.Order, c.Details().Order) != 0 || !c.HasShortDottedDates())
}
