package schema

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

var arrival = time.Date(2027, 1, 2, 3, 4, 5, 123456789, time.UTC)

func times(values ...string) string {
	for i, value := range values {
		values[i] = `"` + value + `"`
	}
	return column(values...)
}

func TestTimestampColumns(t *testing.T) {
	const utc, local = "2025-03-04T08:00:00Z", "2025-03-04T09:00:00"
	runCases(t, []testCase{
		{name: "offsets become UTC", input: times(utc, "2025-03-04T09:00:00.5+01:00", "2025-03-04t02:30:00-0530"), want: "v:timestamp\n" + lines(utc, "2025-03-04T08:00:00.500Z", utc)},
		{name: "nanoseconds where needed", input: times(utc, "2025-03-04T08:00:00.1234567Z"), want: "v:timestamp_nanos\n" + lines(utc, "2025-03-04T08:00:00.123456700Z")},
		{name: "nine digits that are not needed", input: times("2025-03-04T08:00:00.123456000Z"), want: "v:timestamp\n2025-03-04T08:00:00.123456Z"},
		{name: "no zone", input: times(local, "2025-03-04 09:00:00"), want: "v:timestamp(local)\n" + lines(local, local)},
		{name: "no zone, with timezone", input: times(local, utc), with: "timezone=Europe/Berlin", want: "v:timestamp\n" + lines(utc, utc)},
		{name: "an offset as timezone", input: times(local), with: "timezone=+01:00", want: "v:timestamp\n" + utc},
		{name: "with and without a zone", input: times(utc, local), want: "v:string\n" + lines(utc, local), says: `because of "` + local},
		{name: "impossible dates are text", input: times("2025-02-29T00:00:00Z", "2025-03-04T24:00:00Z", "2025-03-04"), want: "v:string\n2025-02-29T00:00:00Z\n2025-03-04T24:00:00Z\n2025-03-04"},
		{name: "the ends of time", input: times("0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "1960-01-01T00:00:00.25Z"),
			want: "v:timestamp\n0001-01-01T00:00:00Z\n9999-12-31T23:59:59.999999Z\n1960-01-01T00:00:00.250Z"},
		{name: "a clock that was not set", input: times("1970-01-01T00:00:09"), want: "v:timestamp(local)\n1970-01-01T00:00:09", says: "clock that was not set"},
		{name: "microseconds widen", stored: times(utc), input: times("2025-03-04T08:00:00.000000001Z"), want: "v:timestamp_nanos\n" + lines(utc, "2025-03-04T08:00:00.000000001Z")},
		{name: "a far time pins", stored: times("9999-01-01T00:00:00Z"), input: times("2025-03-04T08:00:00.000000001Z", utc),
			want: "v:timestamp\n9999-01-01T00:00:00Z\n" + utc, skipped: []int{0}, says: "more digits"},
		{name: "declared milliseconds lose nothing", input: times("2025-03-04T08:00:00.1234Z", utc), with: "types=v:timestamp_millis", want: "v:timestamp_millis\n" + utc, skipped: []int{0}, says: "more digits"},
		{name: "local into instants", stored: times(utc), input: times(local), fails: ErrUnusable, says: "set timezone"},
		{name: "instants into local", stored: times(local), input: times(utc), fails: ErrUnusable, says: "set timezone"},
		{name: "instants into local, with timezone", stored: times(local), input: times(utc, local), with: "timezone=Europe/Berlin", want: "v:timestamp(local)\n" + lines(local, local, local)},
		{name: "epochs into a stored timestamp", stored: times(utc), input: column("1741075200000"), want: "v:timestamp\n" + lines(utc, utc)},
		{name: "epochs are numbers until named", input: column("1741075200"), want: "v:int64\n1741075200"},
		{name: "stored numbers stay numbers", stored: column("1741075200"), input: column("1741075201"), with: "timeColumn=v", want: "v:int64\n1741075200\n1741075201", says: "types=v:timestamp"},
		{name: "until they are declared", stored: column("1741075200"), input: column("1741075200"), with: "types=v:timestamp", want: "v:timestamp\n" + lines(utc, utc)},
		{name: "a double's noise", input: column("1741075200.1234567", "1.7410752e9"), with: "timeColumn=v", want: "v:timestamp\n2025-03-04T08:00:00.123457Z\n" + utc},
		{name: "numbers that are no epoch", input: column("45720375000", "12"), with: "timeColumn=v", fails: ErrUnusable, says: "excel_1e6"},
		{name: "a stated unit", input: column("86400000000", "-1.5e10"), with: "timeColumn=v&timeFormat=epoch_ms", want: "v:timestamp\n1972-09-27T00:00:00Z\n1969-07-11T09:20:00Z"},
		{name: "a unit without a column", input: column("1741075200"), with: "timeFormat=epoch_s", want: "v:int64\n1741075200", says: "timeColumn"},
		{name: "a pattern finds its columns", input: `{"a":"04 03 2025 09h00","b":"other 1"}`, with: "timeFormat=%d %m %Y %Hh%M", want: "a:timestamp(local) b:string\n" + local + "|other 1"},
		{name: "digits that are an epoch by chance", input: column("202503040900"), with: "timeColumn=v", want: "v:timestamp\n1976-06-01T18:50:40.900Z", says: "%Y%m%d%H%M"},
		{name: "a pattern of digits", input: column("20250304090000"), with: "timeColumn=v&timeFormat=%Y%m%d%H%M%S", want: "v:timestamp(local)\n" + local},
		{name: "an unknown time column", input: column("1"), with: "timeColumn=V", fails: ErrUnusable, says: `time column "V" does not exist`},
		{name: "the skipped hour", input: times("2025-03-30T02:30:00", "2025-03-30T03:30:00"), with: "timezone=Europe/Berlin", want: "v:timestamp\n2025-03-30T01:30:00Z", skipped: []int{0}, says: "does not exist"},
	})
}

func TestDayAndMonth(t *testing.T) {
	runCases(t, []testCase{
		{name: "a late day settles it", input: lines("t,n", "01/02/2025 06:00,1", "02/02/2025 06:00,2", "13/02/2025 06:00,3"),
			want: "t:timestamp(local) n:int64\n2025-02-01T06:00:00|1\n2025-02-02T06:00:00|2\n2025-02-13T06:00:00|3"},
		{name: "a late month settles it", input: lines("t,n", "1/2/25 12:00 AM,1", "1/3/25 12:00 PM,2", "1/13/25 1:00 PM,3"),
			want: "t:timestamp(local) n:int64\n2025-01-02T00:00:00|1\n2025-01-03T12:00:00|2\n2025-01-13T13:00:00|3"},
		{name: "the year may come first", input: lines("t,n", "25/03/04 06:00,1", "25/03/05 06:00,2"), fails: ErrUnusable, says: "may start with the year;%y/%m/%d"},
		{name: "a pattern puts the year first", input: lines("t,n", "25/03/04 06:00,1"), with: "timeFormat=%y/%m/%d %H:%M", want: "t:timestamp(local) n:int64\n2025-03-04T06:00:00|1"},
		{name: "a short year last", input: lines("t,n", "14/03/25 06:00:00:125,1"), want: "t:timestamp(local) n:int64\n2025-03-14T06:00:00.125|1"},
		{name: "nothing settles it", input: lines("t,n", "01/02/2025 06:00,1"), fails: ErrUnusable, says: `"01/02/2025 06:00";timeFormat=dmy`},
		{name: "the values disagree", input: lines("t,n", "13/02/2025 06:00,1", "02/13/2025 06:00,2"), fails: ErrUnusable, says: "some with the month"},
		{name: "the option settles it", input: lines("t,n", "01/02/2025 06:00,1", "13/02/2025 06:00,2"), with: "timeFormat=mdy",
			want: "t:timestamp(local) n:int64\n2025-01-02T06:00:00|1", skipped: []int{1}, says: "not a time"},
		{name: "a stray among instants", input: times("2025-03-04T08:00:00Z", "01/02/2025 06:00", "1741075200"), with: "timeColumn=v",
			want: "v:timestamp\n2025-03-04T08:00:00Z\n2025-03-04T08:00:00Z", skipped: []int{1}, says: "timeFormat=dmy"},
		{name: "JSON is text until the option is set", input: times("13/02/2025 06:00"), want: "v:string\n13/02/2025 06:00"},
		{name: "the option finds its columns", input: `{"t":"01/02/2025 06:00","version":"1.2.10"}`, with: "timeFormat=dmy", want: "t:timestamp(local) version:string\n2025-02-01T06:00:00|1.2.10"},
		{name: "declared as text", input: lines("t,n", "01/02/2025 06:00,1"), with: "types=t:string", want: "t:string n:int64\n01/02/2025 06:00|1"},
		{name: "dots put the day first", input: lines("t;n", "01.02.2025 24:00;1"), want: "t:timestamp(local) n:int64\n2025-02-02T00:00:00|1"},
		{name: "an order in the heading", input: lines("Time (MM/DD/YYYY),n", "01/02/2025 06:00,1"), want: "Time (MM/DD/YYYY):timestamp(local) n:int64\n2025-01-02T06:00:00|1"},
		{name: "date and time apart", input: lines("d,h", "01/02/1988,23:00", "01/31/1988,24:00", "01/31/1988,"), with: "timeColumn=t&timeFrom=d,h&timezone=-05:00",
			want: "t:timestamp d:string h:string\n1988-01-03T04:00:00Z|01/02/1988|23:00\n1988-02-01T05:00:00Z|01/31/1988|24:00\n-|01/31/1988|-"},
		{name: "a day of the year", input: lines("y,d,h", "2018,291,5", "2018,9,1230"), with: "timeColumn=t&timeFrom=y,d,h&timeFormat=%Y %j %H%M&fields=t",
			want: "t:timestamp(local)\n2018-10-18T00:05:00\n2018-01-09T12:30:00"},
		{name: "a missing part", input: lines("d,h", "1,2"), with: "timeColumn=t&timeFrom=d,H", fails: ErrUnusable, says: `did you mean "h"`},
		{name: "parts without a name", input: lines("d,h", "1,2"), with: "timeFrom=d,h", fails: ErrUnusable, says: "timeColumn="},
		{name: "a zone in the heading", input: lines("Time (UTC),n", "2025/03/04 08:00,1"), with: "timezone=Asia/Tokyo", want: "Time (UTC):timestamp n:int64\n2025-03-04T08:00:00Z|1"},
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
		"in order":            {input: night("01:30", "02:00", "02:30", "02:00", "02:30", "03:00"), want: "23:30 00:00 00:30 01:00 01:30 02:00"},
		"newest first":        {input: night("03:00", "02:30", "02:00", "02:30", "02:00", "01:30"), want: "02:00 01:30 01:00 00:30 00:00 23:30"},
		"hourly":              {input: night("01:00", "02:00", "02:00", "03:00"), want: "23:00 00:00 01:00 02:00"},
		"hourly, two devices": {input: night("02:00a", "02:00b", "02:00a", "02:00b"), key: "t,id", want: "00:00 00:00 01:00 01:00"},
		"device by device":    {input: night("02:30a", "02:00a", "03:00a", "01:30b", "02:30b", "02:00b"), key: "t,id", want: "00:30 01:00 02:00 23:30 00:30 01:00"},
		"a resent reading":    {input: night("02:00", "02:00", "02:30", "02:00"), want: "00:00 00:00 00:30 01:00"},
		"ends in the hour":    {input: night("01:30", "02:00", "02:30"), want: "23:30 00:00 00:30"},
		"starts in the hour":  {input: night("02:00", "02:30", "03:00"), want: "01:00 01:30 02:00"},
		"arrives first":       {input: night("02:30"), received: firstPass, want: "00:30"},
		"arrives second":      {input: night("02:30"), received: firstPass.Add(time.Hour), want: "01:30"},
		"a fast device clock": {input: night("02:30"), received: firstPass.Add(57 * time.Minute), want: "01:30"},
		"nothing says":        {input: night("02:30"), received: arrival, want: "00:30", unsure: true},
	} {
		t.Run(name, func(t *testing.T) {
			o, from := options(t, "timezone=Europe/Berlin&key="+c.key), Origin{Received: c.received}
			defer inSmallBlocks(16)()
			decoded, streamed := &dataset{}, &dataset{}
			if err := errors.Join(decoded.decode(c.input, from, o), streamed.stream(o, inputOf(c.input, from))); err != nil {
				t.Fatal(err)
			}
			var got []string
			for row := range decoded.batch.Len {
				at, _ := decoded.batch.Columns[0].Time(row)
				got = append(got, at.Format("15:04"))
			}
			if strings.Join(got, " ") != c.want || streamed.String() != decoded.String() {
				t.Fatalf("got %v, want %s; streamed:\n%v", got, c.want, streamed)
			}
			rows, _ := Decode([]byte(c.input), from, o)
			if bound, _ := rows.Bind(nil, o); (len(bound.Unsure) > 0) != c.unsure {
				t.Fatalf("unsure of %v", bound.Unsure)
			}
		})
	}
}

func TestTheRepeatedHourInABacklogOfMessages(t *testing.T) {
	o := options(t, "timezone=Europe/Berlin&fields=Time")
	for range 2 { // The second round is a replay.
		d, received := &dataset{}, arrival
		for line := range strings.Lines(sample(t, "tasmota_dst.mqtt.tsv")) {
			topic, payload, _ := strings.Cut(line, "\t")
			received = received.Add(time.Millisecond)
			if err := d.decode(payload, Origin{Topic: topic, Received: received}, o); err != nil {
				t.Fatal(err)
			}
		}
		for row, micros := range d.batch.Columns[0].Ints {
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
	for line := range strings.Lines(sample(t, "timestamps.jsonl")) {
		var c struct {
			Spelling string
			UTC      time.Time
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		for _, format := range append(formats[c.Spelling], "") {
			d := &dataset{}
			err := d.decode(line, Origin{}, options(t, "timeColumn=value&timezone=Europe/Berlin&timeFormat="+format))
			if stated := formats[c.Spelling]; stated != nil && !slices.Contains(stated, format) {
				if err == nil || !strings.Contains(err.Error(), "timeFormat") {
					t.Errorf("%s needs a format, but gave %v, %v", c.Spelling, d, err)
				}
			} else if err != nil {
				t.Errorf("%s: %v", c.Spelling, err)
			} else if got, _ := d.batch.Column("value").Time(0); !got.Equal(c.UTC) {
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
		got, err := ParseTime(text, options(t, "timezone=Europe/Berlin"))
		if want == "" && !errors.Is(err, ErrUnusable) || want != "" && got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestTimeField(t *testing.T) {
	fields := []Field{{Name: "id", Type: String}, {Name: "start", Type: Timestamp}, {Name: "at", Type: TimestampNanos}}
	for _, c := range []struct {
		fields []Field
		with   string
		want   int
	}{
		{fields, "key=id,at,start", 2}, {fields, "timeColumn=id&key=at", 0}, {fields[:2], "", 1},
		{fields, "", -1}, {fields[:1], "", -1}, {fields, "timeColumn=none", -1},
	} {
		if got, err := TimeField(c.fields, options(t, c.with)); got != c.want || (got < 0) != errors.Is(err, ErrUnusable) {
			t.Errorf("%s of %v: got %d, %v", c.with, c.fields, got, err)
		}
	}
}
