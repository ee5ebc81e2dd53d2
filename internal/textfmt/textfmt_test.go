package textfmt

import (
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestFloatsAreSpeltAsEncodingJSONDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reading := float64(rapid.Int64Range(-1e16, 1e16).Draw(t, "digits")) / math.Pow10(rapid.IntRange(0, 9).Draw(t, "places"))
		for _, f := range []float64{reading, rapid.Float64().Draw(t, "any")} {
			if want, _ := json.Marshal(f); string(AppendFloat(nil, f, 64)) != string(want) {
				t.Fatalf("got %s, want %s", AppendFloat(nil, f, 64), want)
			}
		}
	})
	for want, f := range map[string]float64{"NaN": math.NaN(), "-Infinity": math.Inf(-1), "53.9": float64(float32(53.9))} {
		if got := string(AppendFloat(nil, f, 32)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestShortFloatsAreSpeltLikeAnyOther(t *testing.T) {
	random, short := rand.New(rand.NewPCG(1, 2)), 0
	numbers := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), 9999.9995, 9999.999, 1e4, 1e-3, 1e-4, 1e300}
	for range 100_000 {
		digits := random.Int64N(int64(math.Pow10(1 + random.IntN(9))))
		numbers = append(numbers, float64(digits*(1-2*random.Int64N(2)))/math.Pow10(random.IntN(7)))
	}
	for _, f := range numbers {
		var got [1]Short
		ShortFloats(got[:], binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)))
		if got[0] != 0 {
			short++
			if want := AppendFloat(nil, f, 64); len(want) > 7 || got[0] != ShortOf(want) {
				t.Fatalf("got %x, want %s", got[0], want)
			}
		}
	}
	if short < len(numbers)/4 {
		t.Errorf("only %d numbers were short", short)
	}
}

func TestTimestampsAreSpeltAsPackageTimeDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ticks := rapid.Int64().Draw(t, "ticks")
		for decimals, at := range map[int]time.Time{3: time.UnixMilli(ticks), 6: time.UnixMicro(ticks), 9: time.Unix(0, ticks)} {
			want := at.UTC().Format("2006-01-02T15:04:05." + strings.Repeat("0", decimals))
			if got := string(AppendTimestamp(nil, ticks, decimals)); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func TestStringsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]{0,20}`))).Draw(t, "text"), "")
		var back string
		if err := json.Unmarshal(AppendQuoted(nil, text+"\xff"), &back); err != nil || back != text+"\uFFFD" {
			t.Fatalf("JSON gave %q, %v", back, err)
		}
		record, err := csv.NewReader(strings.NewReader(string(AppendCSV([]byte("a,"), text, ',')))).Read()
		if err != nil || record[1] != strings.ReplaceAll(text, "\r\n", "\n") {
			t.Fatalf("CSV gave %q, %v", record, err)
		}
	})
}
