package toolbox_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/parqflow/parqflow/cmd/internal/toolbox/importer"
	"github.com/parqflow/parqflow/cmd/internal/toolbox/tags"
	"github.com/parqflow/parqflow/internal/parquet/parse"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/textblock"
)

const flatSchema = `name=tag, type=BYTE_ARRAY, convertedtype=UTF8
name=value, type=DOUBLE, repetitiontype=OPTIONAL
name=at, type=INT64, convertedtype=TIMESTAMP_MILLIS
`

// importText returns the rows, or else the message, of an import from standard input.
func importText(t *testing.T, layout, source string, flags ...string) (printed, messages string) {
	t.Helper()
	path := temp(t, "out")
	if layout != "" {
		flags = append(flags, "-m", write(t, "schema", layout))
	}
	o := try(t.Context(), source, append([]string{"import", "-s", "-", path}, flags...)...)
	if o.status != 0 {
		return "", o.err
	}
	return rows(t, path), o.err
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const plain = "°C,21.5,2026-07-13T06:00:00Z\n\"a,b\",,2026-07-13T07:00:00Z\n"
	const want = `{"tag":"°C","value":21.5,"at":"2026-07-13T06:00:00.000Z"}` + "\n" + `{"tag":"a,b","value":null,"at":"2026-07-13T07:00:00.000Z"}` + "\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(plain))
	_ = zipper.Close()
	for source, flags := range map[string]string{
		plain: "", wide: "", packed.String(): "", "\uFEFF" + plain: "", strings.ReplaceAll(plain, "\n", "\r\n"): "", "\n" + plain + ",,\n\n": "",
		"x,y,z\r" + strings.ReplaceAll(plain, "\n", "\r"):                                 "--skip-header",
		"at, tag, value\n2026-07-13T06:00:00Z, °C, 21.5\n2026-07-13T07:00:00Z, \"a,b\", ": "--skip-header",
		"tag,value,at\n" + plain:                                       "--skip-header",
		strings.ReplaceAll(plain, "°", "\xb0"):                         "-o encoding=latin1",
		"°C;21,5;13.07.2026 06:00\na,b;;2026-07-13 09:00:00+02:00":     "",
		"sep=|\n°C| 2.15e1 |2026-07-13 06:00|\na,b||2026-07-13 07:00|": "",
	} {
		got, messages := importText(t, flatSchema, source, strings.Fields(flags)...)
		equal(t, source, got+messages, want)
	}
}

func TestNumbersFollowTheFilesDecimalMark(t *testing.T) {
	const layout = "name=v, type=DOUBLE\rname=n, type=INT32\r"
	for source, flags := range map[string]string{
		"1.250;1.000\n0,75-;2":            "",
		"\"1,250\",\"1,000\"\n(0.75),2":   "",
		"1250;1.000\n\u22120,750;2":       "-o decimal=comma",
		"n\tv\n1'000\t1 250\n2\t-0.750\n": "--skip-header",
	} {
		got, messages := importText(t, layout, source, strings.Fields(flags)...)
		equal(t, source, got+messages, `{"v":1250,"n":1000}`+"\n"+`{"v":-0.75,"n":2}`+"\n")
	}
	_, messages := importText(t, layout, "21.5;1", "-o", "decimal=comma")
	contains(t, messages, `"21.5" is not a number with a decimal comma`)
}

func TestImportKeepsOrderAndPlacesAcrossBlocks(t *testing.T) {
	defer func(size int) { textblock.Size = size }(textblock.Size)
	textblock.Size = 100
	lines := readingLines(0, 300)
	array := "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",\n")
	for source, format := range map[string]string{lines: "jsonl", lines + "\n": "json", array + "\n]\n": "json"} {
		got, messages := importText(t, readingsSchema, source, "-f", format)
		equal(t, format, got+messages, lines)
	}
	for want, flags := range map[string][]string{
		"line 301":                 {readingsSchema, lines + "{}\n" + lines, "jsonl"},
		"record 301":               {readingsSchema, array + ",{}]", "json"},
		"more after the end":       {readingsSchema, array + "]," + array[1:], "json"},
		`line 601: column "value"`: {flatSchema, strings.Repeat("\"a\nb\",1,2026-07-13\n", 300) + "a,x,2026-07-13\n", "csv"},
	} {
		_, messages := importText(t, flags[0], flags[1], "-f", flags[2])
		contains(t, messages, want)
	}
}

func TestImportNamesTheLineTheColumnAndTheValue(t *testing.T) {
	for source, want := range map[string]string{
		"a,1,2026-07-13\nb,n/a,2026-07-13": `line 2: column "value": "n/a" is not a number`,
		"tag,value,at":                     "use --skip-header",
		"a,1":                              "line 1: it has 2 fields, where 3 are expected",
		"a,1,":                             `column "at" has no value`,
		"a,1,03/04/2026":                   "in only one way",
		"a;1,250;2026-07-13":               `"1,250" could hold a decimal mark`,
		"a;1.250;2026-07-13":               `"1.250" could hold a decimal mark`,
		"a,1e999,2026-07-13":               "too large",
		"\"a,1,2026-07-13":                 "not valid CSV",
	} {
		_, messages := importText(t, flatSchema, source)
		contains(t, messages, want)
	}
	for source, want := range map[string]string{
		"{\"n\":1,\"tag\":\"a\"}\n\n{\"n\":1.5,\"tag\":\"a\"}": `line 3: column "n": "1.5" is not a whole number`,
		`{"tag":"a"}`:                            `column "n" has no value`,
		`{"n":1,"tag":"a","codes":7}`:            `field "codes" takes an array, not 7`,
		`{"n":1,"tag":"a","codes":[null]}`:       `column "codes.list.element" has no value`,
		`{"n":1,"tag":"a","codes":[2147483648]}`: "outside the range of INT32",
		`[1]`:                                    "a row is an object",
		`{"n":1`:                                 "not valid JSON",
		"{" + strings.Repeat(" ", 99) + "}":      "line 1: it is longer than 100 bytes",
		"{\n}":                                   "use --format json",
	} {
		_, messages := importText(t, readingsSchema, source, "-f", "jsonl", "--jsonl-max-line-size", "100")
		contains(t, messages, want)
	}
	for source, want := range map[string]string{"": "is empty", `[{"n":1,"tag":"a"}`: "not closed", `[] x`: "more after the end",
		`[{"n":1,"tag":"a"} {}]`: "record 2: it is not valid JSON: a comma is missing", `[{"n":1,"tag":"a"},]`: "record 2: it is not valid JSON"} {
		_, messages := importText(t, readingsSchema, source, "-f", "json")
		contains(t, messages, want)
	}
}

func TestImportWarnsOfWhatItChanges(t *testing.T) {
	got, messages := importText(t, "name=a, type=INT32, convertedtype=DECIMAL, precision=4, scale=1\nname=b, type=INT32, convertedtype=TIME_MILLIS",
		`[{"A": -1.25, "b": "01:02:03.0049", "c": 1}]`, "-f", "json")
	equal(t, "rows", got, `{"a":-1.3,"b":"01:02:03.004"}`+"\n")
	contains(t, messages, `"-1.25" has more than 1 decimals`, "cut short", `field "c" is not in the schema`)
	got, messages = importText(t, flatSchema, "Value,remark,tag,at\n1,x,a,46216", "--skip-header")
	equal(t, "rows", got, `{"tag":"a","value":1,"at":"1970-01-01T00:00:46.216Z"}`+"\n")
	contains(t, messages, `field "remark" is not in the schema`, `"46216" is a bare number`)
	got, messages = importText(t, flatSchema, "Report\n\ntag,value,at\n a ,1,2026-07-13", "--skip-header")
	equal(t, "rows", got, `{"tag":" a ","value":1,"at":"2026-07-13T00:00:00.000Z"}`+"\n")
	contains(t, messages, "above the header are skipped")
	_, messages = importText(t, flatSchema, "value,level,at\n1,2,2026-07-13", "--skip-header")
	contains(t, messages, `"value" from column 2, though the header has it in column 1`)
}

func TestTextThatIsNotUTF8(t *testing.T) {
	const layout = "name=a, type=BYTE_ARRAY, convertedtype=UTF8"
	for source, format := range map[string]string{"x\xffy": "csv", `{"a":"x\ud800y"}`: "jsonl", "[{\"a\":\"x\xffy\"}]": "json"} {
		got, _ := importText(t, layout, source, "-f", format)
		equal(t, source, got, "{\"a\":\"x\uFFFDy\"}\n")
		_, messages := importText(t, layout, source, "-f", format, "--enforce-utf8")
		contains(t, messages, "not valid UTF-8")
	}
	got, _ := importText(t, layout, `{"a":"\ud83d\ude00 \\ud800"}`, "-f", "jsonl", "--enforce-utf8")
	equal(t, "a pair", got, `{"a":"😀 \\ud800"}`+"\n")
	_, messages := importText(t, "", "a\nx\xffy\n", "--enforce-utf8")
	contains(t, messages, "not valid UTF-8")
}

func TestBadSchemaFiles(t *testing.T) {
	for layout, want := range map[string]string{
		"\xff\xfen\x00a\x00m\x00e\x00=\x00a\x00": `"name=a": it has no type`,
		" ":                                      "lists no fields",
		"{":                                      "not a valid schema in JSON",
		"id,value":                               "name=value",
		"type=INT32":                             "has no name",
		"name=a":                                 "has no type",
		"name=a, type=INT":                       "type INT is not one of",
		"name=a, type=INT32, colour=red":         "colour is not a tag",
		"name=a, type=INT32\nname=a, type=INT32": "listed twice",
		"name=a, type=LIST":                      "a LIST has one field",
		"name=a, type=INT64, convertedtype=DATE": "needs type=INT32",
		"name=a, type=INT64, logicaltype=TIME":   "needs logicaltype.unit",
		"name=a, type=FIXED_LEN_BYTE_ARRAY":      "needs a length",
		"name=a, type=INT32, encoding=PFOR":      "has no number",
		"name=a, type=INT32, compression=LZO":    "not supported",
		"name=a, type=INT32, convertedtype=DECIMAL, precision=10":       "precision from 1 to 9",
		"name=a, type=FIXED_LEN_BYTE_ARRAY, logicaltype=UUID, length=0": "length=16",
	} {
		_, messages := importText(t, layout, "1")
		contains(t, messages, want)
	}
}

func TestACSVSchemaRoundTrips(t *testing.T) {
	path := produce(t, "import", "-m", write(t, "schema", flatSchema), "-s", write(t, "in.csv", "\"a\nb\",,2026-07-13\n"), "-z", "zstd")
	layout := run(t, "schema", "-f", "csv", path)
	contains(t, layout, "name=value, type=DOUBLE, repetitiontype=OPTIONAL, encoding=PLAIN, compression=ZSTD\n")
	got, _ := importText(t, layout, run(t, "cat", "-f", "csv", path), "--skip-header")
	equal(t, "rows", got, rows(t, path))
}

func TestImportInfersWithoutASchemaFile(t *testing.T) {
	const want = `{"at":"2026-07-13T04:00:00.000000Z","n":1,"v":21.5,"id":"007"}` + "\n"
	for source, flags := range map[string]string{
		"at;n;v;id\n13.07.2026 06:00;1;21,5;007\n":                  "-o timezone=Europe/Berlin -o timeColumn=at",
		`[{"at":"2026-07-13T04:00:00Z","n":1,"v":21.5,"id":"007"}]`: "-z lz4",
		`{"at":"2026-07-13T04:00:00Z","n":1,"v":21.5,"id":"007"}`:   "-f jsonl --write-crc",
	} {
		got, _ := importText(t, "", source, strings.Fields(flags)...)
		equal(t, source, got, want)
	}
	contains(t, run(t, "schema", fromLines(t, `{"a":1}`)), "type=INT64", "compression=SNAPPY")
	for want, flags := range map[string]string{`"x"`: "-o types=a:int64", "use append": "-o partition=day", "no option": "-o colour=red"} {
		_, messages := importText(t, "", "a\n1\nx\n", strings.Fields(flags)...)
		contains(t, messages, want)
	}
}

// FuzzImport checks that what is imported can be printed, under any schema file.
func FuzzImport(f *testing.F) {
	formats := []string{"csv", "json", "jsonl"}
	f.Add(read(f, testdata("types.schema")), read(f, testdata("types.jsonl")), uint8(2))
	f.Add(readingsSchema, `[{"n":1,"tag":"a","codes":[1,2]},{"n":2,"tag":"\u00e9","value":0.5}]`, uint8(1))
	f.Add(flatSchema, "a;21,5;2026-07-13\n", uint8(0))
	f.Add(flatSchema, "sep=,\nat, tag, value\n2026-07-13, \"a\", (1.5)\n", uint8(3))
	f.Fuzz(func(t *testing.T, layout, source string, kind uint8) {
		parsed, err := tags.Parse([]byte(layout))
		if err != nil {
			return
		}
		for i := range parsed.Storage {
			parsed.Storage[i].Codec, parsed.Storage[i].Bloom = nil, 0
		}
		var file bytes.Buffer
		w, err := writer.New(&file, parsed.Root, parsed.Storage, writer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		options := importer.Options{Format: formats[kind%3], SkipHeader: kind > 2, MaxLine: 1 << 20, Options: parse.Options{Warn: func(string) {}, Time: cell.ParseUTC, Decimal: cell.ParseDecimal}}
		if importer.Read(t.Context(), strings.NewReader(source), parsed.Root, options, w.Write) != nil {
			return
		}
		if err := errors.Join(w.Close(), errors.Join(exercise(t.Context(), file.Bytes())...)); err != nil {
			t.Fatal(err)
		}
	})
}
