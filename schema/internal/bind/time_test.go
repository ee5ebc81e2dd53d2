package bind_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/bind"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

func TestTimestampColumns(t *testing.T) {
	const utc, local = "2025-03-04T08:00:00Z", "2025-03-04T09:00:00"
	schematest.Run(t, []schematest.Case{
		{Name: "offsets become UTC", Input: schematest.Times(utc, "2025-03-04T09:00:00.5+01:00", "2025-03-04t02:30:00-0530"), Want: "v:timestamp\n" + schematest.Lines(utc, "2025-03-04T08:00:00.500Z", utc)},
		{Name: "nanoseconds where needed", Input: schematest.Times(utc, "2025-03-04T08:00:00.1234567Z"), Want: "v:timestamp_nanos\n" + schematest.Lines(utc, "2025-03-04T08:00:00.123456700Z")},
		{Name: "nine digits that are not needed", Input: schematest.Times("2025-03-04T08:00:00.123456000Z"), Want: "v:timestamp\n2025-03-04T08:00:00.123456Z"},
		{Name: "no zone", Input: schematest.Times(local, "2025-03-04 09:00:00"), Want: "v:timestamp(local)\n" + schematest.Lines(local, local)},
		{Name: "no zone, with timezone", Input: schematest.Times(local, utc), With: "timezone=Europe/Berlin", Want: "v:timestamp\n" + schematest.Lines(utc, utc)},
		{Name: "an offset as timezone", Input: schematest.Times(local), With: "timezone=+01:00", Want: "v:timestamp\n" + utc},
		{Name: "with and without a zone", Input: schematest.Times(utc, local), Want: "v:string\n" + schematest.Lines(utc, local), Says: `because of "` + local},
		{Name: "impossible dates are text", Input: schematest.Times("2025-02-29T00:00:00Z", "2025-03-04T24:00:00Z", "2025-03-04"), Want: "v:string\n2025-02-29T00:00:00Z\n2025-03-04T24:00:00Z\n2025-03-04"},
		{Name: "the ends of time", Input: schematest.Times("0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "1960-01-01T00:00:00.25Z"),
			Want: "v:timestamp\n0001-01-01T00:00:00Z\n9999-12-31T23:59:59.999999Z\n1960-01-01T00:00:00.250Z", Says: "over a year ahead"},
		{Name: "a clock that was not set", Input: schematest.Times("1970-01-01T00:00:09"), Want: "v:timestamp(local)\n1970-01-01T00:00:09", Says: "clock that was not set"},
		{Name: "microseconds widen", Stored: schematest.Times(utc), Input: schematest.Times("2025-03-04T08:00:00.000000001Z"), Want: "v:timestamp_nanos\n" + schematest.Lines(utc, "2025-03-04T08:00:00.000000001Z")},
		{Name: "a far time pins", Stored: schematest.Times("9999-01-01T00:00:00Z"), Input: schematest.Times("2025-03-04T08:00:00.000000001Z", utc),
			Want: "v:timestamp\n9999-01-01T00:00:00Z\n" + utc, Skipped: []int{0}, Says: "more digits"},
		{Name: "declared milliseconds lose nothing", Input: schematest.Times("2025-03-04T08:00:00.1234Z", utc), With: "types=v:timestamp_millis", Want: "v:timestamp_millis\n" + utc, Skipped: []int{0}, Says: "more digits"},
		{Name: "local into instants", Stored: schematest.Times(utc), Input: schematest.Times(local), Fails: fault.ErrUnusable, Says: "set timezone"},
		{Name: "instants into local", Stored: schematest.Times(local), Input: schematest.Times(utc), Fails: fault.ErrUnusable, Says: "set timezone"},
		{Name: "instants into local, with timezone", Stored: schematest.Times(local), Input: schematest.Times(utc, local), With: "timezone=Europe/Berlin", Want: "v:timestamp(local)\n" + schematest.Lines(local, local, local)},
		{Name: "epochs into a stored timestamp", Stored: schematest.Times(utc), Input: schematest.Values("1741075200000"), Want: "v:timestamp\n" + schematest.Lines(utc, utc)},
		{Name: "epochs are numbers until named", Input: schematest.Values("1741075200"), Want: "v:int64\n1741075200"},
		{Name: "stored numbers stay numbers", Stored: schematest.Values("1741075200"), Input: schematest.Values("1741075201"), With: "timeColumn=v", Want: "v:int64\n1741075200\n1741075201", Says: "types=v:timestamp"},
		{Name: "until they are declared", Stored: schematest.Values("1741075200"), Input: schematest.Values("1741075200"), With: "types=v:timestamp", Want: "v:timestamp\n" + schematest.Lines(utc, utc)},
		{Name: "a double's noise", Input: schematest.Values("1741075200.1234567", "1.7410752e9"), With: "timeColumn=v", Want: "v:timestamp\n2025-03-04T08:00:00.123457Z\n" + utc},
		{Name: "numbers that are no epoch", Input: schematest.Values("45720375000", "12"), With: "timeColumn=v", Fails: fault.ErrUnusable, Says: "excel_1e6"},
		{Name: "a stated unit", Input: schematest.Values("86400000000", "-1.5e10"), With: "timeColumn=v&timeFormat=epoch_ms", Want: "v:timestamp\n1972-09-27T00:00:00Z\n1969-07-11T09:20:00Z"},
		{Name: "a unit without a column", Input: schematest.Values("1741075200"), With: "timeFormat=epoch_s", Want: "v:int64\n1741075200", Says: "timeColumn"},
		{Name: "a pattern finds its columns", Input: `{"a":"04 03 2025 09h00","b":"other 1"}`, With: "timeFormat=%d %m %Y %Hh%M", Want: "a:timestamp(local) b:string\n" + local + "|other 1"},
		{Name: "a pattern of digits", Input: schematest.Values("20250304090000"), With: "timeColumn=v&timeFormat=%Y%m%d%H%M%S", Want: "v:timestamp(local)\n" + local},
		{Name: "an unknown time column", Input: schematest.Values("1"), With: "timeColumn=V", Fails: fault.ErrUnusable, Says: `time column "V" does not exist`},
		{Name: "the skipped hour", Input: schematest.Times("2025-03-30T02:30:00", "2025-03-30T03:30:00"), With: "timezone=Europe/Berlin", Want: "v:timestamp\n2025-03-30T01:30:00Z", Skipped: []int{0}, Says: "does not exist"},
	})
}

func TestDayAndMonth(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "a late day settles it", Input: schematest.Lines("t,n", "01/02/2025 06:00,1", "02/02/2025 06:00,2", "13/02/2025 06:00,3"),
			Want: "t:timestamp(local) n:int64\n2025-02-01T06:00:00|1\n2025-02-02T06:00:00|2\n2025-02-13T06:00:00|3"},
		{Name: "a late month settles it", Input: schematest.Lines("t,n", "1/2/25 12:00 AM,1", "1/3/25 12:00 PM,2", "1/13/25 1:00 PM,3"),
			Want: "t:timestamp(local) n:int64\n2025-01-02T00:00:00|1\n2025-01-03T12:00:00|2\n2025-01-13T13:00:00|3"},
		{Name: "the year may come first", Input: schematest.Lines("t,n", "25/03/04 06:00,1", "25/03/05 06:00,2"), Fails: fault.ErrUnusable, Says: "may start with the year;%y/%m/%d"},
		{Name: "a pattern puts the year first", Input: schematest.Lines("t,n", "25/03/04 06:00,1"), With: "timeFormat=%y/%m/%d %H:%M", Want: "t:timestamp(local) n:int64\n2025-03-04T06:00:00|1"},
		{Name: "a short year last", Input: schematest.Lines("t,n", "14/03/25 06:00:00:125,1"), Want: "t:timestamp(local) n:int64\n2025-03-14T06:00:00.125|1"},
		{Name: "nothing settles it", Input: schematest.Lines("t,n", "01/02/2025 06:00,1"), Fails: fault.ErrUnusable, Says: `"01/02/2025 06:00";timeFormat=dmy`},
		{Name: "the values disagree", Input: schematest.Lines("t,n", "13/02/2025 06:00,1", "02/13/2025 06:00,2"), Fails: fault.ErrUnusable, Says: "some with the month"},
		{Name: "the option settles it", Input: schematest.Lines("t,n", "01/02/2025 06:00,1", "13/02/2025 06:00,2"), With: "timeFormat=mdy",
			Want: "t:timestamp(local) n:int64\n2025-01-02T06:00:00|1", Skipped: []int{1}, Says: "not a time"},
		{Name: "a stray among instants", Input: schematest.Times("2025-03-04T08:00:00Z", "01/02/2025 06:00", "1741075200"), With: "timeColumn=v",
			Want: "v:timestamp\n2025-03-04T08:00:00Z\n2025-03-04T08:00:00Z", Skipped: []int{1}, Says: "timeFormat=dmy"},
		{Name: "JSON is text until the option is set", Input: schematest.Times("13/02/2025 06:00"), Want: "v:string\n13/02/2025 06:00", Says: "looks like a time"},
		{Name: "the option finds its columns", Input: `{"t":"01/02/2025 06:00","version":"1.2.10"}`, With: "timeFormat=dmy", Want: "t:timestamp(local) version:string\n2025-02-01T06:00:00|1.2.10"},
		{Name: "declared as text", Input: schematest.Lines("t,n", "01/02/2025 06:00,1"), With: "types=t:string", Want: "t:string n:int64\n01/02/2025 06:00|1"},
		{Name: "dots put the day first", Input: schematest.Lines("t;n", "01.02.2025 24:00;1"), Want: "t:timestamp(local) n:int64\n2025-02-02T00:00:00|1"},
		{Name: "an order in the heading", Input: schematest.Lines("Time (MM/DD/YYYY),n", "01/02/2025 06:00,1"), Want: "Time (MM/DD/YYYY):timestamp(local) n:int64\n2025-01-02T06:00:00|1"},
		{Name: "date and time apart", Input: schematest.Lines("d,h", "01/02/1988,23:00", "01/31/1988,24:00", "01/31/1988,"), With: "timeColumn=t&timeFrom=d,h&timezone=-05:00",
			Want: "t:timestamp d:date h:string\n1988-01-03T04:00:00Z|1988-01-02|23:00\n1988-02-01T05:00:00Z|1988-01-31|24:00\n-|1988-01-31|-"},
		{Name: "a day of the year", Input: schematest.Lines("y,d,h", "2018,291,5", "2018,9,1230"), With: "timeColumn=t&timeFrom=y,d,h&timeFormat=%Y %j %H%M&fields=t",
			Want: "t:timestamp(local)\n2018-10-18T00:05:00\n2018-01-09T12:30:00"},
		{Name: "a missing part", Input: schematest.Lines("d,h", "1,2"), With: "timeColumn=t&timeFrom=d,H", Fails: fault.ErrUnusable, Says: `did you mean "h"`},
		{Name: "parts without a name", Input: schematest.Lines("d,h", "1,2"), With: "timeFrom=d,h", Fails: fault.ErrUnusable, Says: "timeColumn="},
		{Name: "a zone in the heading", Input: schematest.Lines("Time (UTC),n", "2025/03/04 08:00,1"), With: "timezone=Asia/Tokyo", Want: "Time (UTC):timestamp n:int64\n2025-03-04T08:00:00Z|1"},
	})
}

// night spells rows of the night on which Berlin's clocks went back, each given as HH:MM and a device.
func night(rows ...string) (text string) {
	for _, row := range rows {
		text += `{"t":"2025-10-26T` + row[:5] + `:00","id":"` + row[5:] + `"}` + "\n"
	}
	return text
}

func TestTheRepeatedHour(t *testing.T) {
	firstPass := time.Date(2025, 10, 26, 0, 30, 2, 0, time.UTC)
	for name, c := range map[string]struct {
		input, key string
		received   time.Time
		want       string
		unsure     bool
	}{
		"in order":               {input: night("01:30", "02:00", "02:30", "02:00", "02:30", "03:00"), want: "23:30 00:00 00:30 01:00 01:30 02:00"},
		"newest first":           {input: night("03:00", "02:30", "02:00", "02:30", "02:00", "01:30"), want: "02:00 01:30 01:00 00:30 00:00 23:30"},
		"hourly":                 {input: night("01:00", "02:00", "02:00", "03:00"), want: "23:00 00:00 01:00 02:00"},
		"hourly, two devices":    {input: night("02:00a", "02:00b", "02:00a", "02:00b"), key: "t,id", want: "00:00 00:00 01:00 01:00"},
		"device by device":       {input: night("02:30a", "02:00a", "03:00a", "01:30b", "02:30b", "02:00b"), key: "t,id", want: "00:30 01:00 02:00 23:30 00:30 01:00"},
		"in pairs":               {input: night("01:30", "02:00", "02:00", "02:30", "02:30", "03:00"), want: "23:30 00:00 01:00 00:30 01:30 02:00"},
		"in pairs, newest first": {input: night("03:00", "02:30", "02:30", "02:00", "02:00", "01:30"), want: "02:00 01:30 00:30 01:00 00:00 23:30"},
		"in pairs, but for one":  {input: night("01:45", "02:00", "02:15", "02:15", "02:30", "02:30", "03:00"), want: "23:45 00:00 00:15 01:15 00:30 01:30 02:00", unsure: true},
		"named by their ends":    {input: night("02:00", "02:30", "03:00", "02:30", "03:00", "03:30"), want: "00:00 00:30 01:00 01:30 02:00 02:30"},
		"ends, two devices":      {input: night("02:30a", "02:30b", "03:00a", "03:00b", "02:30a", "02:30b", "03:00a"), key: "t,id", want: "00:30 00:30 01:00 01:00 01:30 01:30 02:00"},
		"ends, newest first":     {input: night("03:30", "03:00", "02:30", "03:00", "02:30", "02:00"), want: "02:30 02:00 01:30 01:00 00:30 00:00"},
		"two devices and no key": {input: night("01:30a", "01:30b", "02:00a", "02:00b", "02:30a", "02:30b"), want: "23:30 23:30 00:00 00:00 00:30 00:30"},
		"a resent reading":       {input: night("02:00", "02:00", "02:30", "02:00"), want: "00:00 00:00 00:30 01:00"},
		"ends in the hour":       {input: night("01:30", "02:00", "02:30"), want: "23:30 00:00 00:30"},
		"starts in the hour":     {input: night("02:00", "02:30", "03:00"), want: "01:00 01:30 02:00"},
		"arrives first":          {input: night("02:30"), received: firstPass, want: "00:30"},
		"arrives second":         {input: night("02:30"), received: firstPass.Add(time.Hour), want: "01:30"},
		"a fast device clock":    {input: night("02:30"), received: firstPass.Add(57 * time.Minute), want: "01:30"},
		"nothing says":           {input: night("02:30"), received: schematest.Arrival, want: "00:30", unsure: true},
	} {
		t.Run(name, func(t *testing.T) {
			o, from := schematest.Options(t, "timezone=Europe/Berlin&key="+c.key), option.Origin{Received: c.received}
			defer schematest.InSmallBlocks(16)()
			decoded, streamed := &schematest.Dataset{}, &schematest.Dataset{}
			if err := errors.Join(decoded.Decode(c.input, from, o), streamed.Stream(o, schematest.InputOf(c.input, from))); err != nil {
				t.Fatal(err)
			}
			var got []string
			for row := range decoded.Batch.Len {
				at, _ := decoded.Batch.Columns[0].Time(row)
				got = append(got, at.Format("15:04"))
			}
			if strings.Join(got, " ") != c.want || streamed.String() != decoded.String() {
				t.Fatalf("got %v, want %s; streamed:\n%v", got, c.want, streamed)
			}
			rows, _ := decode.Decode([]byte(c.input), from, o)
			if bound, _ := bind.Bind(rows, nil, o); (len(bound.Unsure) > 0) != c.unsure {
				t.Fatalf("unsure of %v", bound.Unsure)
			}
		})
	}
}

func TestTheRepeatedHourInABacklogOfMessages(t *testing.T) {
	o := schematest.Options(t, "timezone=Europe/Berlin&fields=Time")
	for range 2 { // The second round is a replay.
		d, received := &schematest.Dataset{}, schematest.Arrival
		for line := range strings.Lines(schematest.Sample(t, "tasmota_dst.mqtt.tsv")) {
			topic, payload, _ := strings.Cut(line, "\t")
			received = received.Add(time.Millisecond)
			if err := d.Decode(payload, option.Origin{Topic: topic, Received: received}, o); err != nil {
				t.Fatal(err)
			}
		}
		for row, micros := range d.Batch.Columns[0].Ints {
			if want := time.Date(2025, 10, 25, 23, 30+30*row, 0, 0, time.UTC); micros != want.UnixMicro() {
				t.Fatalf("got %v", d)
			}
		}
	}
}

func TestEverySampleSpelling(t *testing.T) {
	formats := map[string][]string{
		"day first, slashes, 1-digit hour": {"dmy", "%d/%m/%Y %H:%M:%S"}, "month first, 12 h": {"mdy", "%m/%d/%y %I:%M:%S %p"},
		"day first, dots": {"", "%d.%m.%Y %H:%M:%S"}, "Excel serial": {"excel"}, "Excel serial x 1e6": {"excel_1e6"},
	}
	for line := range strings.Lines(schematest.Sample(t, "timestamps.jsonl")) {
		var c struct {
			Spelling string
			UTC      time.Time
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		for _, format := range append(formats[c.Spelling], "") {
			d := &schematest.Dataset{}
			err := d.Decode(line, option.Origin{}, schematest.Options(t, "timeColumn=value&timezone=Europe/Berlin&timeFormat="+format))
			if stated := formats[c.Spelling]; stated != nil && !slices.Contains(stated, format) {
				if err == nil || !strings.Contains(err.Error(), "timeFormat") {
					t.Errorf("%s needs a format, but gave %v, %v", c.Spelling, d, err)
				}
			} else if err != nil {
				t.Errorf("%s: %v", c.Spelling, err)
			} else if got, _ := d.Batch.Column("value").Time(0); !got.Equal(c.UTC) {
				t.Errorf("%s: got %v, want %v", c.Spelling, got, c.UTC)
			}
		}
	}
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"2025-03-04": "2025-03-03T23:00:00Z", "2025-03-04T08:00:00Z": "2025-03-04T08:00:00Z", "1741075200000": "2025-03-04T08:00:00Z",
		"yesterday": "", "03/04/2025": "", "": "",
	} {
		got, err := cell.ParseTime(text, schematest.Options(t, "timezone=Europe/Berlin"))
		if want == "" && !errors.Is(err, fault.ErrUnusable) || want != "" && got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestTimeField(t *testing.T) {
	fields := []columnar.Field{{Name: "id", Type: columnar.String}, {Name: "start", Type: columnar.Timestamp}, {Name: "at", Type: columnar.TimestampNanos}}
	for _, c := range []struct {
		fields []columnar.Field
		with   string
		want   int
	}{
		{fields, "key=id,at,start", 2}, {fields, "timeColumn=id&key=at", 0}, {fields[:2], "", 1},
		{fields, "", -1}, {fields[:1], "", -1}, {fields, "timeColumn=none", -1},
	} {
		if got, err := option.TimeField(c.fields, schematest.Options(t, c.with)); got != c.want || (got < 0) != errors.Is(err, fault.ErrUnusable) {
			t.Errorf("%s of %v: got %d, %v", c.with, c.fields, got, err)
		}
	}
}

func TestNumbersAsTimes(t *testing.T) {
	const local, utc = "v:timestamp(local)\n", "v:timestamp\n"
	cases := []schematest.Case{
		{Name: "a day", Input: "20260514", Want: local + "2026-05-14T00:00:00"},
		{Name: "an hour", Input: "1951051422 1951051424", Want: local + "1951-05-14T22:00:00\n1951-05-15T00:00:00"},
		{Name: "an hour that does not exist", Input: "2026051422 2026051423 2026051425", Want: local + "2026-05-14T22:00:00\n2026-05-14T23:00:00", Skipped: []int{2}, Says: "timeFormat"},
		{Name: "a minute", Input: "202503040900", Want: local + "2025-03-04T09:00:00"},
		{Name: "a millisecond", Input: `"20250304090001250"`, Want: local + "2025-03-04T09:00:01.250"},
		{Name: "an epoch that could spell an hour", Input: "1741010101", Want: utc + "2025-03-03T13:55:01Z"},
		{Name: "a short year", Input: "260514090000", Fails: fault.ErrUnusable, Says: "pattern"},
		{Name: "a Windows file time", Input: "134232228000000000", Want: utc + "2026-05-14T09:00:00Z"},
		{Name: "ticks", Input: "639143460000000000", Fails: fault.ErrUnusable, Says: "dotnet_ticks"},
		{Name: "ticks by name", Input: "639143460000000000", With: "&timeFormat=dotnet_ticks", Want: local + "2026-05-14T09:00:00"},
		{Name: "seconds since 1904", Input: "3861594000", Fails: fault.ErrUnusable, Says: "epoch_s"},
		{Name: "the last century", Input: "852076800", Want: utc + "1997-01-01T00:00:00Z", Says: "read as an epoch time"},
		{Name: "the end of 32 bits", Input: "4294967295", Want: utc + "2106-02-07T06:28:15Z", Says: "2106"},
		{Name: "2106 spelled out", Input: `"2106-02-07T06:28:15Z"`, Want: utc + "2106-02-07T06:28:15Z", Says: "over a year ahead"},
		{Name: "a unit that does not fit", Input: "1778749200", With: "&timeFormat=epoch_ms", Fails: fault.ErrUnusable, Says: "does not fit timeFormat=epoch_ms"},
		{Name: "an epoch taken for a file time", Input: "1778749200", With: "&timeFormat=filetime", Fails: fault.ErrUnusable, Says: "does not fit timeFormat=filetime"},
		{Name: "ticks taken for a file time", Input: "639143460000000000", With: "&timeFormat=filetime", Fails: fault.ErrUnusable, Says: "does not fit"},
		{Name: "a file time taken for ticks", Input: "134232228000000000", With: "&timeFormat=dotnet_ticks", Fails: fault.ErrUnusable, Says: "does not fit"},
		{Name: "a pattern that does not fit", Input: "2026051422", With: "&timeFormat=%Y%m%d%H%M", Fails: fault.ErrUnusable, Says: "does not fit timeFormat"},
	}
	for i, c := range cases {
		cases[i].Input, cases[i].With = schematest.Values(strings.Fields(c.Input)...), "timeColumn=v"+c.With
	}
	schematest.Run(t, cases)
}

func TestPatterns(t *testing.T) {
	const want = "t:timestamp(local) n:int64\n2026-05-14T09:00:00.500|1"
	schematest.Run(t, []schematest.Case{
		{Name: "no column fits", Input: "t,n\n14 05 2026,1", With: "timeFormat=%Y %m %d", Fails: fault.ErrUnusable, Says: "fits no column"},
		{Name: "the only time does not fit", Input: "t,n\n26/05/14 09:00:00,1", With: "timeFormat=%y/%m/%d %H:%M", Fails: fault.ErrUnusable, Says: "does not fit"},
		{Name: "RFC 3339 in a table", Input: "t,n\n2026-05-14 09:00:00,1", With: "timeFormat=%Y-%d-%m %H:%M:%S", Fails: fault.ErrUnusable, Says: "does not fit"},
		{Name: "it overrides what looks certain", Input: "t,n\n05/05/06 09:00,1", With: "timeFormat=%y/%m/%d %H:%M", Want: "t:timestamp(local) n:int64\n2005-05-06T09:00:00|1"},
		{Name: "it is for another column", Input: "t,u\n14 05 2026,2026/05/14 09:00", With: "timeFormat=%d %m %Y", Want: "t:timestamp(local) u:timestamp(local)\n2026-05-14T00:00:00|2026-05-14T09:00:00"},
		{Name: "a fraction after a space", Input: "t,n\n2026-05-14 09:00:00 500,1", With: "timeFormat=%Y-%m-%d %H:%M:%S %f", Want: want},
		{Name: "a fraction after a colon", Input: "t,n\n09:00:00:500 14.05.2026,1", With: "timeFormat=%H:%M:%S:%L %d.%m.%Y", Want: want},
		{Name: "a column of milliseconds", Input: "d,h,ms\n05/14/2026,9:00:00 PM,5\n05/14/2026,9:00:00 PM,050", With: "timeColumn=t&timeFrom=d,h,ms&fields=t",
			Want: "t:timestamp(local)\n2026-05-14T21:00:00.005\n2026-05-14T21:00:00.050"},
		{Name: "milliseconds after epoch seconds", Input: "s,ms\n1778749200,5", With: "timeColumn=t&timeFrom=s,ms&fields=t", Want: "t:timestamp\n2026-05-14T09:00:00.005Z"},
		{Name: "minutes after an hour in digits", Input: "h,m\n2026051422,5", With: "timeColumn=t&timeFrom=h,m&fields=t", Fails: fault.ErrUnusable, Says: "timeFormat"},
		{Name: "milliseconds under a pattern", Input: "at,ms,n\n2026/05/14 09:00:00,500,1", With: "timeColumn=t&timeFrom=at,ms&fields=t,n&timeFormat=%Y/%m/%d %H:%M:%S %f", Want: want},
	})
}

func TestZoneAbbreviations(t *testing.T) {
	const want = "t:timestamp n:int64\n"
	schematest.Run(t, []schematest.Case{
		{Name: "in each value", Input: "t,n\n02-Nov-25 1:30:00 AM EDT,1\n02-Nov-25 1:30:00 AM EST,2", Want: want + "2025-11-02T05:30:00Z|1\n2025-11-02T06:30:00Z|2"},
		{Name: "with a late day", Input: "t,n\n01/02/2026 09:00 MEZ,1\n13/02/2026 09:00 MEZ,2", Want: want + "2026-02-01T08:00:00Z|1\n2026-02-13T08:00:00Z|2"},
		{Name: "an offset after such dates", Input: "t,n\n01-01-2026 09:00 +0100,1\n02-01-2026 09:00 +0100,2\n13-01-2026 09:00 +0100,3",
			Want: want + "2026-01-01T08:00:00Z|1\n2026-01-02T08:00:00Z|2\n2026-01-13T08:00:00Z|3"},
		{Name: "of several zones", Input: "t,n\n2026-01-14 09:00:00 CST,1", Fails: fault.ErrUnusable, Says: "several zones; set timezone"},
		{Name: "that timezone settles", Input: "t,n\n2026-01-14 09:00:00 CST,1", With: "timezone=Asia/Shanghai", Want: want + "2026-01-14T01:00:00Z|1"},
		{Name: "after an offset", Input: "t,n\n2026-05-14 09:00:00 +0200 CEST,1\n2026-05-14 09:00:00 +0800 CST,2", Want: want + "2026-05-14T07:00:00Z|1\n2026-05-14T01:00:00Z|2"},
		{Name: "after an offset in a pattern", Input: "t,n\n2026-05-14 09h00 +0800 PST,1", With: "timeFormat=%Y-%m-%d %Hh%M %z %Z", Want: want + "2026-05-14T01:00:00Z|1"},
		{Name: "in a pattern", Input: "t,n\nCEST 2026-05-14 09:00,1", With: "timeFormat=%Z %Y-%m-%d %H:%M", Want: want + "2026-05-14T07:00:00Z|1"},
		{Name: "in a column", Input: "at,z,n\n2026-05-14 09:00,EDT,1", With: "timeColumn=t&timeFrom=at,z&fields=t,n", Want: want + "2026-05-14T13:00:00Z|1"},
		{Name: "in the name, all year", Input: "t (PDT),n\n2025-11-13 12:00:00,1", With: "timezone=America/Los_Angeles", Want: "t (PDT):timestamp n:int64\n2025-11-13T19:00:00Z|1", Says: "as PDT all year"},
		{Name: "in the name, as timezone has it", Input: "t (CET),n\n2026-01-14 12:00:00,1", With: "timezone=Europe/Berlin", Want: "t (CET):timestamp n:int64\n2026-01-14T11:00:00Z|1"},
		{Name: "both in the name", Input: "t (CET/CEST),n\n2025-07-01 12:00:00,1", With: "timezone=Europe/Berlin", Want: "t (CET/CEST):timestamp n:int64\n2025-07-01T10:00:00Z|1"},
		{Name: "among the units", Input: "t,n\nUTC,kW\n2025-07-01 12:00:00,1", Want: want + "2025-07-01T12:00:00Z|1", Says: "units"},
	})
}

func TestDatesWithoutATime(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "as a key", Input: "d,n\n01/05/2026,1\n13/05/2026,2", With: "key=d", Want: "d:date n:int64\n2026-05-01|1\n2026-05-13|2"},
		{Name: "in no known order", Input: "d,n\n01/05/2026,1", Want: "d:string n:int64\n01/05/2026|1", Says: "timeFormat=dmy"},
		{Name: "with dots and a short year", Input: "d,n\n04.08.21,1", Want: "d:string n:int64\n04.08.21|1", Says: "timeFormat=dmy"},
		{Name: "such a key", Input: "d,n\n01/05/2026,1", With: "key=d", Fails: fault.ErrUnusable, Says: "timeFormat=dmy"},
		{Name: "for midnight", Input: "d,n\n14.05.2026,1\n14.05.2026 00:15,2", Want: "d:timestamp(local) n:int64\n2026-05-14T00:00:00|1\n2026-05-14T00:15:00|2"},
		{Name: "a time of day widens them", Stored: "d,n\n2026-05-14,1", Input: "d,n\n2026-05-14 00:15:00,2", With: "key=d", Want: "d:timestamp(local) n:int64\n2026-05-14T00:00:00|1\n2026-05-14T00:15:00|2"},
		{Name: "midnight does not", Stored: "d,n\n2026-05-14,1", Input: "d,n\n2026-05-15 00:00:00,2", Want: "d:date n:int64\n2026-05-14|1\n2026-05-15|2"},
		{Name: "into stored text", Stored: `{"d":"13/05/2026"}`, Input: "d,n\n14/05/2026,1", Want: "d:string n:int64\n13/05/2026|-\n14/05/2026|1"},
		{Name: "versions", Input: "d,n\n1.2.10,1", Want: "d:string n:int64\n1.2.10|1"},
	})
}
