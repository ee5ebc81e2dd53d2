package writer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// The longest bounds that are written. Readers refuse very large headers, and brief statistics keep a footer short.
const (
	maxBound      = 4096
	maxBriefBound = 64
)

// statistics sums up a chunk's pages. A nil one records nothing.
type statistics struct {
	leaf        *tree.Node
	boundLength int
	// brief statistics have short bounds or none, and none beside a NaN, which DuckDB sorts above all numbers.
	brief bool
	// compare is nil for a type without an order.
	compare         func(a, b []byte) int
	least, greatest []byte
	nulls           int64
	sawNaN          bool
	// pages becomes nil once a page with values has no bounds.
	pages  *wire.ColumnIndex
	shapes *extent
}

func newStatistics(leaf *tree.Node, boundLength int, omit bool) *statistics {
	if omit {
		return nil
	}
	s := &statistics{leaf: leaf, boundLength: boundLength, compare: orderOf(leaf)}
	if s.compare != nil {
		s.pages = new(wire.ColumnIndex)
	}
	if leaf.Kind == tree.Geometry {
		s.shapes = newExtent()
	}
	return s
}

func newBriefStatistics(leaf *tree.Node) *statistics {
	return &statistics{leaf: leaf, brief: true, compare: orderOf(leaf)}
}

func orderOf(leaf *tree.Node) func(a, b []byte) int {
	switch {
	case !leaf.Ordered() || leaf.Kind == tree.Int96:
		return nil
	case leaf.Kind == tree.Float || leaf.Kind == tree.Float16:
		return func(a, b []byte) int { return cmp.Compare(column.Float(a), column.Float(b)) }
	case leaf.Kind == tree.Unsigned:
		return func(a, b []byte) int { return cmp.Compare(column.Uint(a), column.Uint(b)) }
	case leaf.PhysicalKind() == tree.Signed:
		return func(a, b []byte) int { return cmp.Compare(column.Int(a), column.Int(b)) }
	case leaf.Kind == tree.Decimal:
		return func(a, b []byte) int { return column.BigInt(a).Cmp(column.BigInt(b)) }
	}
	return bytes.Compare
}

func (s *statistics) isFloat() bool { return s.leaf.Kind == tree.Float || s.leaf.Kind == tree.Float16 }

// spellsEachOnce reports whether values that differ in their bytes are different values.
func (s *statistics) spellsEachOnce() bool {
	return s.compare != nil && !s.sawNaN && s.leaf.Kind != tree.Float16 && (s.leaf.Kind != tree.Decimal || s.leaf.Width() > 0)
}

// bounds returns copies of the least and the greatest value, or nil when there is none.
func (s *statistics) bounds(values *column.Values) (least, greatest []byte) {
	if s.compare == nil {
		return nil, nil
	}
	found, floats := false, s.isFloat()
	values = s.candidates(values)
	for i := range values.Len() {
		switch v := values.At(i); {
		case floats && math.IsNaN(column.Float(v)):
			s.sawNaN = true
		case !found:
			least, greatest, found = v, v, true
		case s.compare(v, greatest) > 0:
			greatest = v
		case s.compare(v, least) < 0:
			least = v
		}
	}
	if !found {
		return nil, nil
	}
	least, greatest = append([]byte{}, least...), append([]byte{}, greatest...)
	if floats {
		column.CoverZeros(least, greatest)
	}
	return least, greatest
}

// candidates returns values, or just those among them that may be a bound. Finding them is several times faster than comparing.
func (s *statistics) candidates(values *column.Values) *column.Values {
	if values.Len() < 3 {
		return values
	}
	unsigned := s.leaf.Kind == tree.Unsigned
	switch physical := *s.leaf.Type; {
	case physical == format.Boolean:
		return extremes[byte](values)
	case physical == format.Double:
		return extremes[float64](values)
	case physical == format.Float:
		return extremes[float32](values)
	case physical == format.Int64 && unsigned:
		return extremes[uint64](values)
	case physical == format.Int64:
		return extremes[int64](values)
	case physical == format.Int32 && !unsigned:
		return extremes[int32](values)
	case physical == format.ByteArray && s.leaf.Kind != tree.Decimal:
		return extremeTexts(values)
	}
	return values
}

// extremeTexts returns the least and the greatest of values. Their first eight bytes mostly show that one is neither.
func extremeTexts(values *column.Values) *column.Values {
	startOf := func(value []byte) uint64 {
		var start [8]byte
		copy(start[:], value)
		return binary.BigEndian.Uint64(start[:])
	}
	least, greatest := values.At(0), values.At(0)
	low, high := startOf(least), startOf(greatest)
	for i, end := range values.Offsets[1:] {
		value := values.Data[values.Offsets[i]:end]
		if len(value) >= 8 && binary.BigEndian.Uint64(value) > low && binary.BigEndian.Uint64(value) < high {
			continue
		}
		if bytes.Compare(value, greatest) > 0 {
			greatest, high = value, startOf(value)
		} else if bytes.Compare(value, least) < 0 {
			least, low = value, startOf(value)
		}
	}
	both := new(column.Values)
	both.Add(least)
	both.Add(greatest)
	return both
}

// extremes returns the least and the greatest of values, or all of them if one is a NaN.
func extremes[T byte | int32 | int64 | uint64 | float32 | float64](values *column.Values) *column.Values {
	numbers := unsafecast.Slice[T](values.Data)
	low, high := numbers[0], numbers[0]
	for _, n := range numbers {
		switch {
		case n >= low && n <= high:
		case n < low:
			low = n
		case n > high:
			high = n
		default:
			return values
		}
	}
	return &column.Values{Width: values.Width, Data: unsafecast.Slice[byte]([]T{low, high})}
}

// add takes values into the chunk's statistics, and returns their own bounds.
func (s *statistics) add(values *column.Values, nulls int) (least, greatest []byte) {
	s.shapes.add(values)
	least, greatest = s.bounds(values)
	if least != nil && (s.least == nil || s.compare(least, s.least) < 0) {
		s.least = least
	}
	if greatest != nil && (s.greatest == nil || s.compare(greatest, s.greatest) > 0) {
		s.greatest = greatest
	}
	s.nulls += int64(nulls)
	return least, greatest
}

// addPage adds a page to the index too, and returns the statistics for its header.
func (s *statistics) addPage(values *column.Values, nulls int) *wire.Statistics {
	if s == nil {
		return nil
	}
	least, greatest := s.add(values, nulls)
	page := s.encode(least, greatest, int64(nulls))
	if page.Min == nil && values.Len() > 0 {
		s.pages = nil
	}
	if p := s.pages; p != nil {
		p.NullPages, p.NullCounts = append(p.NullPages, values.Len() == 0), append(p.NullCounts, int64(nulls))
		p.Mins, p.Maxes = append(p.Mins, page.Min), append(p.Maxes, page.Max)
	}
	return page
}

func (s *statistics) encode(least, greatest []byte, nulls int64) *wire.Statistics {
	out := &wire.Statistics{NullCount: &nulls}
	if s.brief {
		if !s.sawNaN && max(len(least), len(greatest)) <= maxBriefBound {
			out.Min, out.Max = least, greatest
		}
		return out
	}
	low, high := least, greatest
	if isText := s.leaf.Means.String != nil; s.boundLength > 0 && s.leaf.Width() == 0 && (isText || s.leaf.Kind == tree.Binary) {
		low, high = shortenDown(least, s.boundLength, isText), shortenUp(greatest, s.boundLength, isText)
	}
	if least != nil && max(len(low), len(high)) <= maxBound {
		out.Min, out.MinIsExact = low, new(bytes.Equal(low, least))
		out.Max, out.MaxIsExact = high, new(bytes.Equal(high, greatest))
	}
	return out
}

// shortenDown returns a prefix of at most length bytes. Text is cut between characters.
func shortenDown(value []byte, length int, isText bool) []byte {
	if len(value) <= length {
		return value
	}
	for isText && length > 0 && !utf8.RuneStart(value[length]) {
		length--
	}
	return value[:length]
}

// shortenUp returns a greater value of at most length bytes, or value itself where there is none.
func shortenUp(value []byte, length int, isText bool) []byte {
	for prefix := shortenDown(value, length, isText); len(prefix) > 0 && len(prefix) < len(value); {
		last, size := rune(prefix[len(prefix)-1]), 1
		if isText {
			last, size = utf8.DecodeLastRune(prefix)
		}
		prefix = slices.Clip(prefix[:len(prefix)-size])
		if !isText && last < math.MaxUint8 {
			return append(prefix, byte(last+1))
		}
		if isText && utf8.RuneLen(last+1) == size {
			return utf8.AppendRune(prefix, last+1)
		}
	}
	return value
}

func (s *statistics) total() (*wire.Statistics, *wire.GeospatialStatistics) {
	if s == nil {
		return nil, nil
	}
	return s.encode(s.least, s.greatest, s.nulls), s.shapes.encode()
}

// index returns the pages' bounds, or nil where they cannot be given.
func (s *statistics) index() *wire.ColumnIndex {
	if s == nil || s.pages == nil {
		return nil
	}
	p, before := s.pages, -1
	rising, falling := true, true
	for i, null := range p.NullPages {
		if null {
			continue
		}
		if before >= 0 {
			low, high := s.compare(p.Mins[i], p.Mins[before]), s.compare(p.Maxes[i], p.Maxes[before])
			rising, falling = rising && min(low, high) >= 0, falling && max(low, high) <= 0
		}
		before = i
	}
	if rising {
		p.Order = format.Ascending
	} else if falling {
		p.Order = format.Descending
	}
	return p
}
