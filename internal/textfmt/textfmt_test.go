package textfmt

import (
	"encoding/csv"
	"encoding/json"
	"math"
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
		text := rapid.String().Draw(t, "text")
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
