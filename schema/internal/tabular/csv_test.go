package tabular_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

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
	cases := []schematest.Case{
		{Name: "plain", Input: plain},
		{Name: "semicolons and decimal commas", Input: with(",", ";", ".", ",")},
		{Name: "tabs", Input: with(",", "\t")},
		{Name: "pipes", Input: with(",", " | ")},
		{Name: "sep", Input: "sep=:\r\n" + with(",", ":")},
		{Name: "CRLF", Input: with("\n", "\r\n")},
		{Name: "CR", Input: with("\n", "\r")},
		{Name: "no last line end", Input: strings.TrimSpace(plain)},
		{Name: "Ctrl-Z", Input: plain + "\x1a"},
		{Name: "empty rows", Input: "\n,,\n" + with("\n", "\n\n , ,\n")},
		{Name: "trailing separators", Input: with("\n", ",,\n")},
		{Name: "trailing separators on data only", Input: with("e\n", "e,\n")},
		{Name: "an empty first column", Input: "," + strings.TrimSuffix(with("\n", "\n,"), ",")},
		{Name: "padding", Input: with(",", " ,  ", "\n", " \n ")},
		{Name: "all quoted", Input: `"` + strings.TrimSuffix(with(",", `", "`, "\n", "\"\n\""), `"`)},
		{Name: "booleans in capitals", Input: with("true", "TRUE", "false", "False")},
		{Name: "UTF-8 with a mark", Input: "\uFEFF" + plain},
		{Name: "UTF-16", Input: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), plain)},
		{Name: "UTF-16 without a mark", Input: encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), plain), With: "encoding=utf-16le"},
		{Name: "UTF-16 big-endian", Input: encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), plain)},
		{Name: "Windows-1252", Input: encoded(charmap.Windows1252, plain), Says: "Windows-1252"},
		{Name: "a stated encoding", Input: encoded(charmap.Macintosh, plain), With: "encoding=macintosh"},
		{Name: "gzip", Input: schematest.Gzipped(plain)},
		{Name: "a title", Input: "Report, March\n\n" + plain, Says: "taken from line 3"},
		{Name: "a padded title", Input: "Report,,\nPlant:,North,\n,,\n" + plain, Says: "taken from line 4"},
		{Name: "notes as wide as the table", Input: "Logger,A,v2\nSerial,12,x\n\n" + plain, Says: "taken from line 4"},
		{Name: "comments", Input: "# made by x, y, z\n" + plain, Says: "taken from line 2"},
		{Name: "units", Input: with("ok\n", "ok\n,°C,-\n"), Says: "line 2 holds units"},
		{Name: "dashes for units", Input: with("ok\n", "ok\n,-,-\n"), Says: "line 2 holds units"},
		{Name: "stated rows", Input: "a,b,c\n" + with("ok\n", "ok\nwhere,how warm,fine\n"), With: "headerRow=2&dataRow=4"},
		{Name: "the header again", Input: with("hall", "site,temp °C,ok\nhall"), Says: "repeating the header"},
		{Name: "joined files", Input: with("ok\n", "ok\n,°C,-\n", "hall", "\uFEFF\"site\",temp °C,ok\n,°C,-\nhall"), Says: "2 lines skipped for repeating"},
		{Name: "no header", Input: with("site,temp °C,ok\n", ""), With: "headerRow=none&schema=site:string,temp °C:double,ok:boolean"},
		{Name: "aligned with spaces", Input: with(",", "   ", "temp °C", `"temp °C"`), With: "delimiter=space"},
	}
	for i := range cases {
		cases[i].Want = want
	}
	schematest.Run(t, cases)
}

func TestCSVValues(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "codes stay text", Input: schematest.Lines("a,b,c,d,e,f", `007,00e412,41E2209,12345678901234567890,+491701234567,="12"`),
			Want: "a:string b:string c:string d:string e:string f:string\n007|00e412|41E2209|12345678901234567890|+491701234567|12"},
		{Name: "a late code keeps the spellings", Input: schematest.Lines("v,n", "1.50,1", "TRUE,2", "+2,3", "007,4"), Want: "v:string n:int64\n1.50|1\nTRUE|2\n+2|3\n007|4", Says: `"007" in row 3`},
		{Name: "lenient numbers", Input: schematest.Lines("v,n", "+21.5,1", ".5,2", "-.5,3", "5.,4", "1E-3,5", "\u22121.5,6"), Want: "v:double n:int64\n21.5|1\n0.5|2\n-0.5|3\n5|4\n0.001|5\n-1.5|6"},
		{Name: "signs as people and instruments place them", Input: schematest.Lines("v,n", "0.75-,1", "12-,2", "(0.75),3", `"(1,250.00)",4`, "+  21.5,5", "-003.25,6"),
			Want: "v:double n:int64\n-0.75|1\n-12|2\n-0.75|3\n-1250|4\n21.5|5\n-3.25|6"},
		{Name: "a trailing minus with a decimal comma", Input: schematest.Lines("v;n", "1.250,50-;1"), Want: "v:double n:int64\n-1250.5|1"},
		{Name: "codes with signs", Input: schematest.Lines("a,b,c,d", "(1),+0100,1-2-,021.5"), Want: "a:string b:string c:string d:string\n(1)|+0100|1-2-|021.5"},
		{Name: "brackets in a column of numbers", Input: schematest.Lines("v,n", "(4),1"), With: "types=v:int64", Want: "v:int64 n:int64\n-4|1"},
		{Name: "a padded reading in a column of numbers", Input: schematest.Lines("v,n", "021.5,1"), With: "types=v:double", Want: "v:double n:int64\n21.5|1"},
		{Name: "comments among numbers", Input: schematest.Lines("n,v", "1,5", "# restarted", "2,6", "//END"), Want: "n:int64 v:int64\n1|5\n2|6", Says: "1 marker or comment line;below the table"},
		{Name: "cut in a time", Input: "t,v\n2025-03-04 09:00:00,5\n2025-03-04 09:0", Want: "t:timestamp(local) v:int64\n2025-03-04T09:00:00|5", Says: `below the table;"2025-03-04 09:0" on line 3`},
		{Name: "statistics under times", Input: schematest.Lines("t,v", "2025-03-04T08:00:00Z,5", "2025-03-04T08:00:01Z,5", "Min,5", "Max:,5"), Want: "t:timestamp v:int64\n2025-03-04T08:00:00Z|5\n2025-03-04T08:00:01Z|5", Says: "2 lines of totals or notes below the table"},
		{Name: "settings as wide as the table", Input: schematest.Lines("File,A1.CSV", "Mode,Tc", "Range,100 C", "Ratio,1", "Time,U1", "0,21.5", "1,21.6"), Want: "Time:int64 U1:double\n0|21.5\n1|21.6", Says: "taken from line 5"},
		{Name: "settings wider than the table", Input: schematest.Lines("CH,Input,Range", "CH1,TEMP,2000", "CH2,DC,25", "Data", "No,CH1", "1,+  21.5", "2,+  21.6"), Want: "No:int64 CH1:double\n1|21.5\n2|21.6", Says: "taken from line 5"},
		{Name: "names on two lines", Input: schematest.Lines(",Temp,Out", "No,Out,Hum", "1,41.2,80", "2,40.2,70"), Want: "No:int64 Temp Out:double Out Hum:int64\n1|41.2|80\n2|40.2|70", Says: "joined from lines 1 and 2"},
		{Name: "whole lines in quotes", Input: schematest.Lines(`"a,b"`, `"x,y"`), Want: "a,b:string\nx,y", Says: "read as one column"},
		{Name: "quotes", Input: schematest.Lines("a,b", `"x ""y"", z","two`, `lines"`, `" kept ",5" pipe`), Want: "a:string b:string\nx \"y\", z|two\nlines\n kept |5\" pipe"},
		{Name: "blank and repeated names", Input: schematest.Lines(`,a,a,a_2,"two`, `lines"`, "1,2,3,4,5"), Want: "column_1:int64 a:int64 a_3:int64 a_2:int64 two lines:int64\n1|2|3|4|5", Says: `stored as "a_3"`},
		{Name: "a blank name whose values come late", Input: "a,,b,\n" + strings.Repeat("1,,2,\n", 4) + "1,7,2,\n", Want: "a:int64 column_2:int64 b:int64\n" + strings.Repeat("1|-|2\n", 4) + "1|7|2"},
		{Name: "an empty named column", Input: schematest.Lines("a,b", "1,"), Want: "a:int64 b:double?\n1|-"},
		{Name: "a short row", Input: schematest.Lines("a,b,c", "1", "2,3,4", "5,6,7"), Want: "a:int64 b:int64 c:int64\n1|-|-\n2|3|4\n5|6|7", Says: `ends before column "b" on line 2`},
		{Name: "text in the first row is data", Input: schematest.Lines("name,v", "a,open", "b,5", "c,6"), Want: "name:string v:string\na|open\nb|5\nc|6", Says: `"open"`},
		{Name: "a name that is also a unit", Input: schematest.Lines("vat,v", "A,-", "B,5", "C,6"), With: "nullValues=-", Want: "vat:string v:int64\nA|-\nB|5\nC|6"},
		{Name: "no reading after an empty line", Input: schematest.Lines("vat,v", "", "A,n/a", "B,5", "C,6"), With: "nullValues=n/a", Want: "vat:string v:int64\nA|-\nB|5\nC|6"},
		{Name: "only text", Input: schematest.Lines("name,site", "a,x", "b,y"), Want: "name:string site:string\na|x\nb|y"},
		{Name: "numbers as names", Input: schematest.Lines("time,1,2", "2025-03-04T08:00:00Z,5,6"), Want: "time:timestamp 1:int64 2:int64\n2025-03-04T08:00:00Z|5|6"},
		{Name: "totals under times", Input: schematest.Lines("t,v", "2025-03-04T08:00:00Z,5", "Total,5"), Want: "t:timestamp v:int64\n2025-03-04T08:00:00Z|5", Says: "below the table"},
		{Name: "totals under names", Input: schematest.Lines("t,v", "a,5", "Total,5"), Want: "t:string v:int64\na|5\nTotal|5", Says: "totals stored"},
		{Name: "one column", Input: schematest.Lines("v", "1", "2"), Want: "v:int64\n1\n2"},
		{Name: "only a header", Input: "a,b\n", From: option.Origin{Name: "x.CSV"}, Says: "no rows"},
		{Name: "names in brackets", Input: "[a],[b]\n1,2", From: option.Origin{ContentType: "text/csv"}, Want: "[a]:int64 [b]:int64\n1|2"},
		{Name: "NaN", Input: schematest.Lines("a,b", "1.5,nan", "NAN,Bob", "-inf,Ann"), With: "onInvalid=null&words=keep", Want: "a:double b:string\n1.5|nan\n-|Bob\n-|Ann", Says: `"NAN" is not a finite`},
		{Name: "null values in a local spelling", Input: schematest.Lines("a;b", "-7999,0;NA", "1,5;2"), With: "nullValues=-7999,NA", Want: "a:double b:int64\n-|-\n1.5|2"},
	})
}

func TestDecimalMarks(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "the last row settles the first", Input: "a;b\n" + strings.Repeat("1.250;1\n", 3) + "2;0,5\n", Want: "a:int64 b:double\n1250|1\n1250|1\n1250|1\n2|0.5"},
		{Name: "points with semicolons", Input: schematest.Lines("a;b", "1.250;1", "2;0.5"), Want: "a:double b:double\n1.25|1\n2|0.5"},
		{Name: "thousands in quotes", Input: schematest.Lines("a,b", `"1,250",1`, `"1,234,567.5",2`, `"12,34,567",3`), Want: "a:double b:int64\n1250|1\n1234567.5|2\n1234567|3"},
		{Name: "spaces and apostrophes", Input: schematest.Lines("a;b", "1 250,5;1'250", "12\u202f400;2"), Want: "a:double b:int64\n1250.5|1250\n12400|2"},
		{Name: "decimal commas in quotes", Input: schematest.Lines("a,b", `"21,5",1`), Want: "a:double b:int64\n21.5|1", Says: "read as a decimal mark"},
		{Name: "three decimals with commas between fields", Input: schematest.Lines("a,b", "1.250,1"), Want: "a:double b:int64\n1.25|1"},
		{Name: "a likely decimal comma", Input: schematest.Lines("a;b", "1,250;1"), Want: "a:double b:int64\n1.25|1", Says: "decimal=point"},
		{Name: "an unsettled point", Input: schematest.Lines("a;b", "1.250;1"), Fails: fault.ErrUnusable, Says: `"1.250";decimal=point or decimal=comma`},
		{Name: "an unsettled comma", Input: schematest.Lines("a\tb", "1,250\t1"), Fails: fault.ErrUnusable, Says: `"1,250"`},
		{Name: "both marks in a column", Input: schematest.Lines("a;b", "1,5;1.10", "2.25;1.2", "3,5;", "4,5;", "5,5;"),
			Want: "a:double b:string\n1.5|1.10\n2.25|1.2\n3.5|-\n4.5|-\n5.5|-", Says: "has the other"},
		{Name: "a comma among points", Input: schematest.Lines("n,a", "1,1.5", `2,"1.002,5"`, "3,3.5"), Want: "n:int64 a:double\n1|1.5\n2|1002.5\n3|3.5", Says: "has the other"},
		{Name: "both marks", Input: schematest.Lines("a;b", "1,5;2.5", "2,5;3.141"), Fails: fault.ErrUnusable, Says: `"3.141"`},
		{Name: "the option settles it", Input: schematest.Lines("a;b", "1.250;1"), With: "decimal=comma", Want: "a:int64 b:int64\n1250|1"},
		{Name: "a stray comma", Input: schematest.Lines("a,b", "20.5,1", `"21,5",2`, "22.5,3"), Want: "a:double b:int64\n20.5|1\n21.5|2\n22.5|3", Says: `"21,5"`},
		{Name: "addresses and dates", Input: schematest.Lines("a;b;c", "192.168.100.200;0,5;04.03.2025"), Want: "a:string b:double c:date\n192.168.100.200|0.5|2025-03-04"},
	})
}

func TestBadTables(t *testing.T) {
	packed := schematest.Gzipped(strings.Repeat("a,b\n1,2\n", 100))
	schematest.Run(t, []schematest.Case{
		{Name: "an unclosed quote", Input: schematest.Lines("a,b", "1,2", `3,"x`, "4,5"), Fails: fault.ErrMalformed, Says: "line 3: a quote opens"},
		{Name: "an unclosed quote before another", Input: schematest.Lines("a,b", `1,"x`, `2,"y"`), Fails: fault.ErrMalformed, Says: "line 2: text follows"},
		{Name: "an unclosed quote in the header", Input: schematest.Lines(`a,"b`, "1,2"), Fails: fault.ErrMalformed, Says: "line 1"},
		{Name: "too many fields", Input: "a,b\r\n\"x\r\ny\",2\r\n3,4,5\r\n6,7\r\n", Fails: fault.ErrMalformed, Says: "line 4 has too many fields"},
		{Name: "too many in every row", Input: schematest.Lines("a,b", "1,2,3", "4,5,6"), Fails: fault.ErrMalformed, Says: "line 2 has too many fields"},
		{Name: "too many in a row of text", Input: schematest.Lines("a,b", "x,y,z"), Fails: fault.ErrMalformed, Says: "line 2 has too many fields"},
		{Name: "too many in the first row", Input: schematest.Lines("a,b", "x,y,z", "1,2", "3,4"), Fails: fault.ErrMalformed, Says: "line 2 has too many fields"},
		{Name: "no header", Input: schematest.Lines("a,1", "b,2"), Fails: fault.ErrUnusable, Says: "headerRow"},
		{Name: "no header, and a word in the first row", Input: schematest.Lines("2025-03-04 09:00,ERR,2", "2025-03-04 09:01,1.5,2", "2025-03-04 09:02,1.5,2"), Fails: fault.ErrUnusable, Says: "headerRow"},
		{Name: "another header", Input: schematest.Lines("n,a,b", "1,2,3", "n,b,a", "2,3,2"), Fails: fault.ErrUnusable, Says: "line 3 is a second header"},
		{Name: "a web page", Input: schematest.Lines("<HTML>", "<td>1,5</td>", "<td>2,5</td>"), Fails: fault.ErrMalformed, Says: "HTML or XML"},
		{Name: "a header row past the end", Input: schematest.Lines("a,b", "1,2"), With: "headerRow=5", Fails: fault.ErrUnusable, Says: "line 5"},
		{Name: "zeros after a power cut", Input: "a,b\n1,2\n\x00\x00\x00", Fails: fault.ErrMalformed, Says: "line 3 holds a NUL"},
		{Name: "binary", Input: "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", Fails: fault.ErrMalformed, Says: "binary"},
		{Name: "Parquet", Input: "PAR1\x15\x04\x15", Fails: fault.ErrMalformed, Says: "Parquet"},
		{Name: "an old workbook", Input: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", Fails: fault.ErrMalformed, Says: ".xls"},
		{Name: "two encodings", Input: "a,b\n°,1\n\xb0,2\n", Fails: fault.ErrMalformed, Says: "set encoding"},
		{Name: "Shift-JIS", Input: encoded(japanese.ShiftJIS, "日時,温度,湿度,電力量\n1,2,3,4\n"), Fails: fault.ErrMalformed, Says: "neither UTF-8 nor;shift_jis"},
		{Name: "UTF-16 without a mark", Input: "a\x00,\x00b\x00\n\x001\x00", Fails: fault.ErrMalformed, Says: "encoding=utf-16le"},
		{Name: "gzip cut short", Input: packed[:len(packed)-9], Fails: fault.ErrMalformed, Says: "gzip"},
		{Name: "too many columns", Input: strings.Repeat("a,", 5000) + "\n1\n", Fails: fault.ErrTooLarge, Says: "4096 columns"},
	})
}

func TestGzipStopsAtTheLimit(t *testing.T) {
	bomb := schematest.Gzipped("a\n" + strings.Repeat("1\n", 1<<20))
	if _, err := decode.Decode([]byte(bomb), option.Origin{}, &option.Options{Limits: option.Limits{Bytes: 1 << 20}}); !errors.Is(err, fault.ErrTooLarge) {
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
		defer schematest.InSmallBlocks(rapid.IntRange(1, 64).Draw(t, "block"))()
		d := &schematest.Dataset{}
		o := schematest.Options(t, "headerRow=1&dataRow=2&types=A:string,B:string,C:string&delimiter="+string(w.Comma))
		if err := d.Stream(o, schematest.InputOf(text.String(), option.Origin{})); err != nil || d.Batch.Len != len(records)-1 {
			t.Fatalf("got %v, %v", d, err)
		}
		for row, record := range records[1:] {
			for i, want := range record {
				if got := d.Batch.Columns[i].Texts[row]; got != want {
					t.Fatalf("row %d: got %q, want %q", row, got, want)
				}
			}
		}
	})
}

func FuzzCSV(f *testing.F) {
	for _, name := range []string{"campbell_toa5.dat", "excel_de.csv", "excel_sep_hint.csv", "hobo.csv", "wincc_datalog.csv"} {
		f.Add(schematest.Sample(f, name))
	}
	f.Add("a,b\n\"1,250\",2025-03-04T08:00:00Z\n")
	f.Fuzz(func(t *testing.T, text string) { _ = schematest.CheckAgreement(t, text, &option.Options{}) })
}

// FuzzTableNumber holds the quick ways of reading a number equal to the plain one.
func FuzzTableNumber(f *testing.F) {
	for _, seed := range []string{"21,5", "-0,750", "1.250,5", "12-", "(0.75)", "+ 021.5", "1e5", "123456789012,345"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, comma bool) {
		mark := ".,"[cell.BoolBits(comma)]
		want, err := strconv.ParseFloat(numeral.Plain(text, mark), 64)
		if err != nil || !numeral.MayBe(text) || text != strings.TrimSpace(text) || math.Abs(want) >= 1<<53 {
			return
		}
		d, row := &schematest.Dataset{}, text+";"+text+";\""+text+"\"\n"
		if err := d.Decode("a;b;c\n"+strings.Repeat(row, 3), option.Origin{}, schematest.Options(t, "delimiter=;&headerRow=1&types=a:double,c:double&decimal="+string(mark))); err != nil {
			t.Fatal(err)
		}
		for _, got := range slices.Concat(d.Batch.Columns[0].Floats, d.Batch.Columns[2].Floats) {
			if got != want {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		d = &schematest.Dataset{}
		if err := d.Decode("a;b;c\n"+row+row+"x;x;x\n", option.Origin{}, &option.Options{Delimiter: ';', HeaderRow: 1, Decimal: mark, FooterRows: option.None, KeepWords: true}); err != nil || d.Batch.Columns[1].Texts[1] != text {
			t.Fatalf("the spelling is lost: %v\n%v", err, d)
		}
	})
}
