package tabular

import (
	"bytes"
	"math"
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"
	"golang.org/x/text/width"

	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/table"
)

// marks reads a table's numbers, and counts what they say of its decimal mark.
type marks struct{ numeral.Marks }

// count counts a number that [cell.ScanNumber] or [cell.WithComma] has read.
func (m *marks) count(text string, t cell.Tag, bits int64) {
	if t < cell.TagDecimal && !strings.Contains(text, ".") {
		return
	}
	counter, either := m.counters(t >= cell.TagDecimalComma)
	if mayBeGrouped(t, bits) {
		counter = either
	}
	counter.Add(1, text)
}

func (m *marks) counters(comma bool) (sure, either *numeral.Count) {
	if comma {
		return &m.Comma, &m.EitherComma
	}
	return &m.Point, &m.EitherPoint
}

// mayBeGrouped reports whether a number is such as 1.250, which could also be a thousand times larger.
func mayBeGrouped(t cell.Tag, bits int64) bool {
	const one, thousand = 0x3ff0000000000000, 0x408f400000000000 // the bits of doubles rise with their size
	return uint64(bits&math.MaxInt64-one) < thousand-one && t&^(cell.TagDecimalComma-cell.TagDecimal) == cell.TagDecimal+3
}

// countMore counts the numbers that [cell.FieldScanner] has read, among cells of other kinds. It counts nothing, and returns false,
// if one of them is the first of its kind.
func (m *marks) countMore(tags []cell.Tag, bits []int64, mark byte) bool {
	has := func(t cell.Tag) bool { return bytes.IndexByte(unsafecast.Slice[byte](tags), byte(t)) >= 0 }
	decimals, grouped := cell.CountDecimals(tags), 0
	if has(cell.TagDecimal+3) || has(cell.TagDecimalComma+3) {
		for i, t := range tags {
			grouped += int(cell.BoolBits(mayBeGrouped(t, bits[i])))
		}
	}
	sure, either := m.counters(mark == ',')
	if decimals > grouped && sure.N == 0 || grouped > 0 && either.N == 0 {
		return false
	}
	sure.N, either.N = sure.N+decimals-grouped, either.N+grouped
	return true
}

// widePrefix starts the digits and signs of East Asian keyboards.
const widePrefix = "\xef\xbc"

// number reads a cell under a decimal mark, as [cell.ScanNumber] does, and counts it. Ok is false for other text,
// and for what is too large for a number, such as a 20-digit serial or the hex id 41E2209.
func (m *marks) number(text string, mark byte) (t cell.Tag, bits int64, spelled, ok bool) {
	isWide := strings.HasPrefix(text, widePrefix)
	if isWide {
		text = width.Fold.String(text)
	}
	t, bits, end, spelled := cell.ScanNumber(text, 0)
	if mark == ',' {
		t, bits, end, spelled = cell.WithComma(text, 0, t, bits, end, spelled)
	}
	switch {
	case end == len(text):
		m.count(text, t, bits)
	case numeral.MayBe(text):
		t, bits, _, _ = cell.ScanNumber(m.Read(text, mark), 0)
		spelled = true
	default:
		return 0, 0, false, false
	}
	return t, bits, spelled || isWide, t != cell.TagAbsent && t != cell.TagBigInt && t != cell.TagNonFinite
}

func guessDecimal(rows []table.Row, dataRow int, delimiter byte) byte {
	var m marks
	for _, row := range rows {
		for _, c := range row.Cells {
			if row.Number >= dataRow && c.Class == table.Number && c.Text != "" {
				m.number(c.Text, '.')
			}
		}
	}
	mark, _, _ := m.Decide(delimiter)
	return mark
}

// textOrOtherMark is [textTag] for text that is no number under the decimal mark, but may be one under the other.
func textOrOtherMark(text string, mark byte, o *option.Options) (cell.Tag, int64) {
	if o.Decimal == 0 && numeral.MayBe(text) && numeral.Plain(text, mark) == "" {
		other := '.' + ',' - mark
		if t, bits, _, _ := cell.ScanNumber(numeral.Plain(text, other), 0); t.Plain() == cell.TagFloat {
			return cell.TagOtherMark, bits
		}
	}
	return textTag(text, o), 0
}

// textTag tells a missing reading and a word, which need not make a column text, from other text, which is not empty.
func textTag(text string, o *option.Options) cell.Tag {
	unsigned := text
	if text[0] < '0' {
		unsigned = strings.TrimLeft(text, "+-.( ")
	}
	switch {
	case cell.IsNaNWord(text):
		return cell.TagNaNWord
	case o.KeepWords, unsigned != "" && unsigned[0]-'0' <= 9:
		return cell.TagText
	case cell.IsNoReading(text):
		return cell.TagNoReading
	}
	return cell.TagWord
}
