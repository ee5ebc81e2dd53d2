package clock

import (
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"
)

func TestISOAgreesWithPackageTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`\d{4}-(0\d|1[0-3])-[0-3]\dT[0-2]\d:[0-6]\d:[0-5]\d(\.\d{1,9})?(Z|[+-][01]\d:[0-5]\d)`).Draw(t, "time")
		want, err := time.Parse(time.RFC3339Nano, text)
		got, style, ok := ParseISO(text)
		if ok != (err == nil) || ok && (!got.Time().Equal(want) || style != OtherStyle && string(got.Append(nil, style)) != text) {
			t.Fatalf("got %v, %v; want %v, %v", got, ok, want, err)
		}
	})
}

func TestEveryDayIsCounted(t *testing.T) {
	for day := time.Date(1896, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2105; day = day.AddDate(0, 0, 1) {
		if days, exists := civilDays(day.Year(), int(day.Month()), day.Day()); !exists || days*secondsPerDay != day.Unix() {
			t.Fatalf("%v: got %d", day, days)
		}
	}
}

func TestWrittenTimes(t *testing.T) {
	const nine = "2025-03-14T09:00:00"
	for text, want := range map[string]string{
		"14.03.2025 09:00": nine, "14. 3. 2025 9.00.00": nine, "14/03/25, 9:00:00 a.m.": nine, "14-Mar-2025 09:00": nine, "14MAR2025 09:00": "",
		"March 14, 2025 9:00\u202fAM": nine, "2025/3/14 09:00": nine, "2025-03-14T09:00": nine, "2025-03-14-09:00:00": nine, "20250314T090000Z": nine + "Z",
		"Fri, 14 Mar 2025 09:00:00 GMT": nine + "Z", "2025-03-14 10:00:00 +0100": nine + "Z", "2025-03-14 09:00:00 +0000 UTC": nine + "Z",
		"14.03.2025 09:00:00,5": nine + ".500", "13.03.2025 24:00": "2025-03-14T00:00:00", "14.03.2025": "2025-03-14T00:00:00", "14/03/69 09:00": "1969-03-14T09:00:00",
		"14.03/2025": "", "31.02.2025": "", "14.03.2025 24:01": "", "14.03.2025 13:00 PM": "", "14.03.2025 09:00 XYZ": "", "1.2.10": "", "10.10.10.10": "", "14 03 2025": "", "1.2.345": "",
	} {
		got := ""
		if written, ok := ParseWritten(text); ok {
			got = written.DayFirst.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAPatternDoesNotGuessAZone(t *testing.T) {
	format, _ := NewFormat("%Y-%m-%d %H:%M:%S.%f %Z")
	if got, ok := format.Match("2025-03-14 09:00:00.25 UTC"); !ok || got.String() != "2025-03-14T09:00:00.250Z" {
		t.Errorf("got %v", got)
	}
	if got, ok := format.Match("2025-03-14 09:00:00 IST"); ok {
		t.Errorf("got %v", got)
	}
}

func TestSerials(t *testing.T) {
	for days, want := range map[float64]string{1: "1900-01-01T00:00:00", 61: "1900-03-01T00:00:00", 45720.256944444438: "2025-03-04T06:10:00"} {
		if got, _ := Serial(days, false); got.String() != want {
			t.Errorf("%v: got %v", days, got)
		}
	}
}

func TestInstantsInvertWall(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Auckland"} {
		zone, _ := Zone(name)
		repeated, clocks := 0, Clocks{Zone: zone}
		for instant := int64(1735689600); instant < 1767225600; instant += 1800 {
			first, last, exists := clocks.Instants(Wall(instant, zone))
			if !exists || instant != first && instant != last || first > last {
				t.Fatalf("%s at %d: got %d, %d", name, instant, first, last)
			}
			if first != last {
				repeated++
			}
		}
		if repeated == 0 {
			t.Errorf("%s: no time repeats", name)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for _, seed := range []string{"2025-03-04T08:00:00.5+01:00", "3/4/25 9:00 PM", "20250314T090000Z", "1741075200.37"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		iso, _, isISO := ParseISO(text)
		written, isWritten := ParseWritten(text)
		if isISO && isWritten && written.DayFirst != iso {
			t.Fatalf("got both %v and %v", iso, written.DayFirst)
		}
		if epoch, ok := (Format{}).Number(text); ok && (epoch.Time().Year() < 1973 || epoch.Time().Year() > 2286) {
			t.Fatalf("got %v", epoch)
		}
	})
}
