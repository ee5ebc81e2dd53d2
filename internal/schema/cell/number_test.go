package cell

import (
	"encoding/json"
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func checkNumber(t interface{ Fatalf(string, ...any) }, text string) {
	if !strings.Contains(text, `"`) {
		checkField(t, text)
	}
	for _, padding := range []string{"", ",       "} {
		c := Column{Tags: []Tag{0}, Bits: []int64{0}}
		kind, bits, end, spelled := ScanNumber(text+padding, 0)
		if valid := json.Valid([]byte(text)) && strings.Trim(text, "0123456789+-.eE") == ""; valid != (end == len(text) && end > 0) && !strings.Contains(text, ",") {
			t.Fatalf("%q: read %d bytes", text, end)
		}
		c.Tags[0], c.Bits[0] = kind, bits
		want, _ := strconv.ParseFloat(text[:end], 64)
		if end > 0 && (kind.Plain() == TagFloat && math.Float64bits(want) != uint64(bits) || !spelled && c.Spelling(0) != text[:end]) {
			t.Fatalf("%q: got %s", text, c.Spelling(0))
		}
	}
}

// checkField holds what a [FieldScanner] reads, after a short and after a long number, equal to [ScanNumber].
func checkField(t interface{ Fatalf(string, ...any) }, number string) {
	for _, mark := range []byte(".,") {
		for _, first := range []string{"1.5;", "1.23456789;"} {
			text := strings.ReplaceAll(first+number, ".", string(mark)) + ";" + strings.Repeat("1", FieldSlack)
			kind, want, end, spelled := ScanNumber(text, len(first))
			if mark == ',' {
				kind, want, end, spelled = WithComma(text, len(first), kind, want, end, spelled)
			}
			places, tags, bits := []int{0, len(first)}, make([]Tag, 2), make([]int64, 2)
			n := FieldScannerFor(mark, ';').Scan(text, places, tags, bits)
			if taken := !spelled && text[end] == ';'; taken != (n == 2) || taken && (tags[1] != max(kind, TagNull) || bits[1] != want || places[1] != end+1) {
				t.Fatalf("%q: read %d fields, the last with tag %d and bits %x; want %d and %x", text, n, tags[1], bits[1], kind, want)
			}
		}
	}
}

func TestNumbersAreExactAndKeepTheirSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`-?[0-9]{0,10}(\.[0-9]{0,9})?([eE][+-]?[0-9]{0,2})?`), 20, 20).Draw(t, "numbers") {
			checkNumber(t, text)
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "21.5", "-0.0", "1e5", "1234567.", "12345678", "9223372036854775808"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkNumber(t, text) })
}

func TestLongDecimalsAreRoundedOnceAndKeepTheirSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for n := range 100_000 {
		v := random.NormFloat64() * math.Pow10(random.IntN(22)-5)
		text := strconv.FormatFloat(v, 'f', []int{-1, random.IntN(22)}[n%2], 64)
		if n%5 == 0 {
			// Halfway between two doubles, or just beside that.
			half := new(big.Float).SetPrec(60).SetInt64(1<<53 + 2*random.Int64N(1<<52) + 1)
			text = half.SetMantExp(half, -1-random.IntN(3)).Text('f', 3)
			text = text[:len(text)-1] + []string{text[len(text)-1:], "1", "9"}[random.IntN(3)]
		}
		checkNumber(t, text)
		// Beside a power of two, the step between doubles changes.
		edge := math.Float64frombits(math.Float64bits(math.Ldexp(1, random.IntN(60)-15)) + uint64(random.IntN(7)) - 3)
		checkNumber(t, strconv.FormatFloat(edge, 'f', []int{-1, random.IntN(22)}[n%2], 64))
	}
}

func init() { _ = flag.Set("rapid.seed", "1") }
