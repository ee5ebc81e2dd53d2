package schema

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func encoded(e encoding.Encoding, text string) string {
	out, _ := e.NewEncoder().String(text)
	return out
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const (
		plain = "site,temp °C,ok\nTür,21.5,true\nhall,-3,false\n"
		want  = "site:string temp °C:double ok:boolean\nTür|21.5|true\nhall|-3|false"
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	cases := []testCase{
		{name: "plain", input: plain},
		{name: "semicolons and decimal commas", input: with(",", ";", ".", ",")},
		{name: "tabs", input: with(",", "\t")},
		{name: "pipes", input: with(",", " | ")},
		{name: "sep", input: "sep=:\r\n" + with(",", ":")},
		{name: "CRLF", input: with("\n", "\r\n")},
		{name: "CR", input: with("\n", "\r")},
		{name: "no last line end", input: strings.TrimSpace(plain)},
		{name: "Ctrl-Z", input: plain + "\x1a"},
		{name: "empty rows", input: "\n,,\n" + with("\n", "\n\n , ,\n")},
		{name: "trailing separators", input: with("\n", ",,\n")},
		{name: "trailing separators on data only", input: with("e\n", "e,\n")},
		{name: "an empty first column", input: "," + strings.TrimSuffix(with("\n", "\n,"), ",")},
		{name: "padding", input: with(",", " ,  ", "\n", " \n ")},
		{name: "all quoted", input: `"` + strings.TrimSuffix(with(",", `", "`, "\n", "\"\n\""), `"`)},
		{name: "booleans in capitals", input: with("true", "TRUE", "false", "False")},
		{name: "UTF-8 with a mark", input: "\uFEFF" + plain},
		{name: "UTF-16", input: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), plain)},
		{name: "UTF-16 without a mark", input: encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), plain)},
		{name: "UTF-16 big-endian", input: encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), plain)},
		{name: "Windows-1252", input: encoded(charmap.Windows1252, plain), says: "Windows-1252"},
		{name: "a stated encoding", input: encoded(charmap.Macintosh, plain), with: "encoding=macintosh"},
		{name: "gzip", input: gzipped(plain)},
		{name: "a title", input: "Report, March\n\n" + plain, says: "taken from line 3"},
		{name: "a padded title", input: "Report,,\nPlant:,North,\n,,\n" + plain, says: "taken from line 4"},
		{name: "notes as wide as the table", input: "Logger,A,v2\nSerial,12,x\n\n" + plain, says: "taken from line 4"},
		{name: "comments", input: "# made by x, y, z\n" + plain, says: "taken from line 2"},
		{name: "units", input: with("ok\n", "ok\n,°C,-\n"), says: "line 2 holds units"},
		{name: "dashes for units", input: with("ok\n", "ok\n,-,-\n"), says: "line 2 holds units"},
		{name: "stated rows", input: "a,b,c\n" + with("ok\n", "ok\nwhere,how warm,fine\n"), with: "headerRow=2&dataRow=4"},
		{name: "the header again", input: with("hall", "site,temp °C,ok\nhall"), says: "repeating the header"},
		{name: "joined files", input: with("ok\n", "ok\n,°C,-\n", "hall", "\uFEFF\"site\",temp °C,ok\n,°C,-\nhall"), says: "2 lines skipped for repeating"},
		{name: "no header", input: with("site,temp °C,ok\n", ""), with: "headerRow=none&schema=site:string,temp °C:double,ok:boolean"},
		{name: "aligned with spaces", input: with(",", "   ", "temp °C", `"temp °C"`), with: "delimiter=space"},
	}
	for i := range cases {
		cases[i].want = want
	}
	runCases(t, cases)
}

func TestCSVValues(t *testing.T) {
	runCases(t, []testCase{
		{name: "codes stay text", input: lines("a,b,c,d,e,f", `007,00e412,41E2209,12345678901234567890,+491701234567,="12"`),
			want: "a:string b:string c:string d:string e:string f:string\n007|00e412|41E2209|12345678901234567890|+491701234567|12"},
		{name: "a late code keeps the spellings", input: lines("v,n", "1.50,1", "TRUE,2", "+2,3", "007,4"), want: "v:string n:int64\n1.50|1\nTRUE|2\n+2|3\n007|4", says: `"007" in row 3`},
		{name: "lenient numbers", input: lines("v,n", "+21.5,1", ".5,2", "-.5,3", "5.,4", "1E-3,5", "\u22121.5,6"), want: "v:double n:int64\n21.5|1\n0.5|2\n-0.5|3\n5|4\n0.001|5\n-1.5|6"},
		{name: "signs as people and instruments place them", input: lines("v,n", "0.75-,1", "12-,2", "(0.75),3", `"(1,250.00)",4`, "+  21.5,5", "-003.25,6"),
			want: "v:double n:int64\n-0.75|1\n-12|2\n-0.75|3\n-1250|4\n21.5|5\n-3.25|6"},
		{name: "a trailing minus with a decimal comma", input: lines("v;n", "1.250,50-;1"), want: "v:double n:int64\n-1250.5|1"},
		{name: "codes with signs", input: lines("a,b,c,d", "(1),+0100,1-2-,021.5"), want: "a:string b:string c:string d:string\n(1)|+0100|1-2-|021.5"},
		{name: "brackets in a column of numbers", input: lines("v,n", "(4),1"), with: "types=v:int64", want: "v:int64 n:int64\n-4|1"},
		{name: "a padded reading in a column of numbers", input: lines("v,n", "021.5,1"), with: "types=v:double", want: "v:double n:int64\n21.5|1"},
		{name: "comments among numbers", input: lines("n,v", "1,5", "# restarted", "2,6", "//END"), want: "n:int64 v:int64\n1|5\n2|6", says: "2 marker or comment lines"},
		{name: "cut in a time", input: "t,v\n2025-03-04 09:00:00,5\n2025-03-04 09:0", want: "t:timestamp(local) v:int64\n2025-03-04T09:00:00|5", says: `"2025-03-04 09:0" on line 3`},
		{name: "statistics under times", input: lines("t,v", "2025-03-04T08:00:00Z,5", "2025-03-04T08:00:01Z,5", "Min,5", "Max:,5"), want: "t:timestamp v:int64\n2025-03-04T08:00:00Z|5\n2025-03-04T08:00:01Z|5", says: "2 lines of totals skipped"},
		{name: "settings as wide as the table", input: lines("File,A1.CSV", "Mode,Tc", "Range,100 C", "Ratio,1", "Time,U1", "0,21.5", "1,21.6"), want: "Time:int64 U1:double\n0|21.5\n1|21.6", says: "taken from line 5"},
		{name: "settings wider than the table", input: lines("CH,Input,Range", "CH1,TEMP,2000", "CH2,DC,25", "Data", "No,CH1", "1,+  21.5", "2,+  21.6"), want: "No:int64 CH1:double\n1|21.5\n2|21.6", says: "taken from line 5"},
		{name: "names on two lines", input: lines(",Temp,Out", "No,Out,Hum", "1,41.2,80", "2,40.2,70"), want: "No:int64 Out:double Hum:int64\n1|41.2|80\n2|40.2|70", says: "taken from line 2"},
		{name: "whole lines in quotes", input: lines(`"a,b"`, `"x,y"`), want: "a,b:string\nx,y", says: "read as one column"},
		{name: "quotes", input: lines("a,b", `"x ""y"", z","two`, `lines"`, `" kept ",5" pipe`), want: "a:string b:string\nx \"y\", z|two\nlines\n kept |5\" pipe"},
		{name: "blank and repeated names", input: lines(`,a,a,a_2,"two`, `lines"`, "1,2,3,4,5"), want: "column_1:int64 a:int64 a_3:int64 a_2:int64 two lines:int64\n1|2|3|4|5", says: `stored as "a_3"`},
		{name: "a blank name whose values come late", input: "a,,b,\n" + strings.Repeat("1,,2,\n", 4) + "1,7,2,\n", want: "a:int64 column_2:int64 b:int64\n" + strings.Repeat("1|-|2\n", 4) + "1|7|2"},
		{name: "an empty named column", input: lines("a,b", "1,"), want: "a:int64 b:double?\n1|-"},
		{name: "a short row", input: lines("a,b,c", "1", "2,3,4", "5,6,7"), want: "a:int64 b:int64 c:int64\n1|-|-\n2|3|4\n5|6|7", says: `ends before column "b" on line 2`},
		{name: "text in the first row is data", input: lines("name,v", "a,n/a", "b,5", "c,6"), want: "name:string v:string\na|n/a\nb|5\nc|6", says: `"n/a"`},
		{name: "a name that is also a unit", input: lines("vat,v", "A,-", "B,5", "C,6"), with: "nullValues=-", want: "vat:string v:int64\nA|-\nB|5\nC|6"},
		{name: "no reading after an empty line", input: lines("vat,v", "", "A,n/a", "B,5", "C,6"), with: "nullValues=n/a", want: "vat:string v:int64\nA|-\nB|5\nC|6"},
		{name: "only text", input: lines("name,site", "a,x", "b,y"), want: "name:string site:string\na|x\nb|y"},
		{name: "numbers as names", input: lines("time,1,2", "2025-03-04T08:00:00Z,5,6"), want: "time:timestamp 1:int64 2:int64\n2025-03-04T08:00:00Z|5|6"},
		{name: "totals under times", input: lines("t,v", "2025-03-04T08:00:00Z,5", "Total,5"), want: "t:timestamp v:int64\n2025-03-04T08:00:00Z|5", says: "totals skipped"},
		{name: "totals under names", input: lines("t,v", "a,5", "Total,5"), want: "t:string v:int64\na|5\nTotal|5", says: "totals stored"},
		{name: "one column", input: lines("v", "1", "2"), want: "v:int64\n1\n2"},
		{name: "only a header", input: "a,b\n", from: Origin{Name: "x.CSV"}, says: "no rows"},
		{name: "names in brackets", input: "[a],[b]\n1,2", from: Origin{ContentType: "text/csv"}, want: "[a]:int64 [b]:int64\n1|2"},
		{name: "NaN", input: lines("a,b", "1.5,nan", "NAN,Bob", "-inf,Ann"), with: "onInvalid=null", want: "a:double b:string\n1.5|nan\n-|Bob\n-|Ann", says: `"NAN" is not a finite`},
		{name: "null values in a local spelling", input: lines("a;b", "-7999,0;NA", "1,5;2"), with: "nullValues=-7999,NA", want: "a:double b:int64\n-|-\n1.5|2"},
	})
}

func TestDecimalMarks(t *testing.T) {
	runCases(t, []testCase{
		{name: "the last row settles the first", input: "a;b\n" + strings.Repeat("1.250;1\n", 3) + "2;0,5\n", want: "a:int64 b:double\n1250|1\n1250|1\n1250|1\n2|0.5"},
		{name: "points with semicolons", input: lines("a;b", "1.250;1", "2;0.5"), want: "a:double b:double\n1.25|1\n2|0.5"},
		{name: "thousands in quotes", input: lines("a,b", `"1,250",1`, `"1,234,567.5",2`, `"12,34,567",3`), want: "a:double b:int64\n1250|1\n1234567.5|2\n1234567|3"},
		{name: "spaces and apostrophes", input: lines("a;b", "1 250,5;1'250", "12\u202f400;2"), want: "a:double b:int64\n1250.5|1250\n12400|2"},
		{name: "decimal commas in quotes", input: lines("a,b", `"21,5",1`), want: "a:double b:int64\n21.5|1", says: "read as a decimal mark"},
		{name: "three decimals with commas between fields", input: lines("a,b", "1.250,1"), want: "a:double b:int64\n1.25|1"},
		{name: "a likely decimal comma", input: lines("a;b", "1,250;1"), want: "a:double b:int64\n1.25|1", says: "decimal=point"},
		{name: "an unsettled point", input: lines("a;b", "1.250;1"), fails: ErrUnusable, says: `"1.250";decimal=point or decimal=comma`},
		{name: "an unsettled comma", input: lines("a\tb", "1,250\t1"), fails: ErrUnusable, says: `"1,250"`},
		{name: "both marks", input: lines("a;b", "1,5;2.5", "2,5;3.141"), fails: ErrUnusable, says: `"3.141"`},
		{name: "the option settles it", input: lines("a;b", "1.250;1"), with: "decimal=comma", want: "a:int64 b:int64\n1250|1"},
		{name: "a stray comma", input: lines("a,b", "20.5,1", `"21,5",2`, "22.5,3"), want: "a:string b:int64\n20.5|1\n21,5|2\n22.5|3", says: `"21,5"`},
		{name: "addresses and dates", input: lines("a;b;c", "192.168.100.200;0,5;04.03.2025"), want: "a:string b:double c:string\n192.168.100.200|0.5|04.03.2025"},
	})
}

func TestBadTables(t *testing.T) {
	packed := gzipped(strings.Repeat("a,b\n1,2\n", 100))
	runCases(t, []testCase{
		{name: "an unclosed quote", input: lines("a,b", "1,2", `3,"x`, "4,5"), fails: ErrMalformed, says: "line 3: a quote opens"},
		{name: "an unclosed quote before another", input: lines("a,b", `1,"x`, `2,"y"`), fails: ErrMalformed, says: "line 2: text follows"},
		{name: "an unclosed quote in the header", input: lines(`a,"b`, "1,2"), fails: ErrMalformed, says: "line 1"},
		{name: "too many fields", input: "a,b\r\n\"x\r\ny\",2\r\n3,4,5\r\n6,7\r\n", fails: ErrMalformed, says: "line 4 has too many fields"},
		{name: "too many in every row", input: lines("a,b", "1,2,3", "4,5,6"), fails: ErrMalformed, says: "line 2 has too many fields"},
		{name: "too many in a row of text", input: lines("a,b", "x,y,z"), fails: ErrMalformed, says: "line 2 has too many fields"},
		{name: "too many in the first row", input: lines("a,b", "x,y,z", "1,2", "3,4"), fails: ErrMalformed, says: "line 2 has too many fields"},
		{name: "no header", input: lines("a,1", "b,2"), fails: ErrUnusable, says: "headerRow"},
		{name: "no header, and a word in the first row", input: lines("2025-03-04 09:00,ERR,2", "2025-03-04 09:01,1.5,2", "2025-03-04 09:02,1.5,2"), fails: ErrUnusable, says: "headerRow"},
		{name: "another header", input: lines("n,a,b", "1,2,3", "n,b,a", "2,3,2"), fails: ErrUnusable, says: "line 3 is a second header"},
		{name: "a web page", input: lines("<HTML>", "<td>1,5</td>", "<td>2,5</td>"), fails: ErrMalformed, says: "HTML or XML"},
		{name: "a header row past the end", input: lines("a,b", "1,2"), with: "headerRow=5", fails: ErrUnusable, says: "line 5"},
		{name: "zeros after a power cut", input: "a,b\n1,2\n\x00\x00\x00", fails: ErrMalformed, says: "line 3 holds a NUL"},
		{name: "binary", input: "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", fails: ErrMalformed, says: "binary"},
		{name: "Parquet", input: "PAR1\x15\x04\x15", fails: ErrMalformed, says: "Parquet"},
		{name: "an old workbook", input: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", fails: ErrMalformed, says: ".xls"},
		{name: "two encodings", input: "a,b\n°,1\n\xb0,2\n", fails: ErrMalformed, says: "set encoding"},
		{name: "gzip cut short", input: packed[:len(packed)-9], fails: ErrMalformed, says: "gzip"},
		{name: "too many columns", input: strings.Repeat("a,", 5000) + "\n1\n", fails: ErrTooLarge, says: "4096 columns"},
	})
}

func TestGzipStopsAtTheLimit(t *testing.T) {
	bomb := gzipped("a\n" + strings.Repeat("1\n", 1<<20))
	if _, err := Decode([]byte(bomb), Origin{}, &Options{Limits: Limits{Bytes: 1 << 20}}); !errors.Is(err, ErrTooLarge) {
		t.Fatal(err)
	}
}

func TestAnyTextSurvivesCSV(t *testing.T) {
	cell := rapid.StringMatching("[a-z][a-z0-9,;\"\n\t é€]{0,8}[a-z]")
	rapid.Check(t, func(t *rapid.T) {
		records := append([][]string{{"A", "B", "C"}}, rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 10).Draw(t, "records")...)
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(t, "delimiter")
		_ = w.WriteAll(records)
		defer inSmallBlocks(rapid.IntRange(1, 64).Draw(t, "block"))()
		d := &dataset{}
		o := options(t, "headerRow=1&dataRow=2&types=A:string,B:string,C:string&delimiter="+string(w.Comma))
		if err := d.stream(o, inputOf(text.String(), Origin{})); err != nil || d.batch.Len != len(records)-1 {
			t.Fatalf("got %v, %v", d, err)
		}
		for row, record := range records[1:] {
			for i, want := range record {
				if got := d.batch.Columns[i].Texts[row]; got != want {
					t.Fatalf("row %d: got %q, want %q", row, got, want)
				}
			}
		}
	})
}

func FuzzCSV(f *testing.F) {
	for _, name := range []string{"campbell_toa5.dat", "excel_de.csv", "excel_sep_hint.csv", "hobo.csv", "wincc_datalog.csv"} {
		f.Add(sample(f, name))
	}
	f.Add("a,b\n\"1,250\",2025-03-04T08:00:00Z\n")
	f.Fuzz(func(t *testing.T, text string) { _ = checkAgreement(t, text, &Options{}) })
}

// FuzzTableNumber holds the quick ways of reading a number equal to the plain one.
func FuzzTableNumber(f *testing.F) {
	for _, seed := range []string{"21,5", "-0,750", "1.250,5", "12-", "(0.75)", "+ 021.5", "1e5", "123456789012,345"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, comma bool) {
		mark := ".,"[boolBits(comma)]
		want, err := strconv.ParseFloat(PlainNumber(text, mark), 64)
		if err != nil || !mayBeNumber(text) || text != strings.TrimSpace(text) || math.Abs(want) >= 1<<53 {
			return
		}
		d, row := &dataset{}, text+";"+text+";\""+text+"\"\n"
		if err := d.decode("a;b;c\n"+strings.Repeat(row, 3), Origin{}, options(t, "delimiter=;&headerRow=1&types=a:double,c:double&decimal="+string(mark))); err != nil {
			t.Fatal(err)
		}
		for _, got := range slices.Concat(d.batch.Columns[0].Floats, d.batch.Columns[2].Floats) {
			if got != want {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		d = &dataset{}
		if err := d.decode("a;b;c\n"+row+row+"x;x;x\n", Origin{}, &Options{Delimiter: ';', HeaderRow: 1, Decimal: mark}); err != nil || d.batch.Columns[1].Texts[1] != text {
			t.Fatalf("the spelling is lost: %v\n%v", err, d)
		}
	})
}
