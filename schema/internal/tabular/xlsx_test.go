package tabular_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

// workbookOf has an independent writer make a workbook.
func workbookOf(t testing.TB, fill func(f *excelize.File) error) string {
	f := excelize.NewFile()
	var data bytes.Buffer
	if err := errors.Join(fill(f), f.Write(&data), f.Close()); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func setRows(f *excelize.File, sheet, column string, rows ...[]any) (err error) {
	for i, row := range rows {
		err = errors.Join(err, f.SetSheetRow(sheet, fmt.Sprint(column, i+1), &row))
	}
	return err
}

func setFormat(f *excelize.File, cell, code string) error {
	style, err := f.NewStyle(&excelize.Style{CustomNumFmt: &code})
	return errors.Join(err, f.SetCellStyle("Sheet1", cell, cell, style))
}

// rawWorkbook wraps the rows of a sheet in the least that makes a workbook.
func rawWorkbook(rows string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range map[string]string{
		"xl/workbook.xml":            `<workbook xmlns:r="r"><sheets><sheet name="S" r:id="a"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="t/worksheet" Target="/xl/s.xml"/></Relationships>`,
		"xl/s.xml":                   `<worksheet><sheetData><row><c t="inlineStr"><is><t>v</t></is></c></row>` + rows + `</sheetData></worksheet>`,
	} {
		part, _ := archive.Create(name)
		_, _ = io.WriteString(part, text)
	}
	_ = archive.Close()
	return data.String()
}

func TestWorkbooks(t *testing.T) {
	at := time.Date(2025, 3, 4, 6, 10, 0, 0, time.UTC)
	typed := func(f *excelize.File) error {
		return setRows(f, "Sheet1", "B", []any{"at", "n", "x", "ok", "id", nil}, []any{at, int64(9007199254740993), 1.5, true, "007"}, []any{at, nil, 2, false, 418, "stray"})
	}
	const want = `at:timestamp(local) n:int64 x:double ok:boolean id:string column_7:string
			2025-03-04T06:10:00|9007199254740993|1.5|true|007|-
			2025-03-04T06:10:00|-|2|false|418|stray`
	from1904 := func(f *excelize.File) error {
		return errors.Join(f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}), typed(f))
	}
	sheets := workbookOf(t, func(f *excelize.File) (err error) {
		for _, name := range []string{"Hidden", "March", "April"} {
			_, made := f.NewSheet(name)
			err = errors.Join(err, made, setRows(f, name, "A", []any{"month"}, []any{name}))
		}
		return errors.Join(err, f.SetSheetVisible("Hidden", false))
	})
	formats := workbookOf(t, func(f *excelize.File) error {
		return errors.Join(setRows(f, "Sheet1", "A", []any{"a", "b", "c", "d", "e", "f"}, []any{45720.375, 0.2569444444, 1.5, 21.456, 5, 0.452}),
			setFormat(f, "A2", `[$-407]dd\.mm\.yyyy;@`), setFormat(f, "B2", "h:mm:ss AM/PM"), setFormat(f, "C2", "[h]:mm"),
			setFormat(f, "D2", `0.0 "days"`), setFormat(f, "E2", `[Red]General\ \m`), setFormat(f, "F2", "0.0%"))
	})
	schematest.Run(t, []schematest.Case{
		{Name: "types", Input: workbookOf(t, typed), Want: want, Says: `"007"`},
		{Name: "the 1904 system", Input: workbookOf(t, from1904), Want: want, Says: `"007"`},
		{Name: "gzip", Input: schematest.Gzipped(workbookOf(t, typed)), Want: want, Says: `"007"`},
		{Name: "number formats", Input: formats, Want: "a:timestamp(local) b:string c:double d:double e:int64 f:double\n2025-03-04T09:00:00|06:10:00|1.5|21.456|5|0.452", Says: "number of days"},
		{Name: "the first sheet with cells", Input: sheets, Want: "month:string\nMarch", Says: `not "Sheet1", "Hidden", "April"`},
		{Name: "a sheet by name", Input: sheets, With: "sheet=april", Want: "month:string\nApril", Says: `sheet "April" was read`},
		{Name: "an unknown sheet", Input: sheets, With: "sheet=May", Fails: fault.ErrUnusable, Says: `no sheet "May";"March"`},
		{Name: "errors and formulas", Input: rawWorkbook(`<row><c><f>1+1</f><v>2</v></c></row><row><c t="e"><v>#DIV/0!</v></c></row><row r="9"><c><f>A2</f><v/></c></row><row><c><v>3</v></c></row>`),
			Want: "v:int64\n2\n-\n-\n3", Says: "1 error cell;no saved result;row 9"},
		{Name: "totals", Input: workbookOf(t, func(f *excelize.File) error {
			return setRows(f, "Sheet1", "B", []any{"at", "v"}, []any{at, 1}, []any{"Total", 1})
		}), Want: "at:timestamp(local) v:int64\n2025-03-04T06:10:00|1", Says: "below the table"},
		{Name: "numbers in text cells", Input: workbookOf(t, func(f *excelize.File) error {
			return setRows(f, "Sheet1", "A", []any{"gas", "id"}, []any{"0,41", "12"}, []any{"1.250", "13"}, []any{"n/a", "14"})
		}), Want: "gas:double id:string\n0.41|12\n1250|13\n-|14", Says: "1 missing reading"},
		{Name: "a cover sheet", Input: workbookOf(t, func(f *excelize.File) error {
			_, err := f.NewSheet("Data")
			return errors.Join(err, setRows(f, "Sheet1", "A", []any{"Report"}, []any{"Made today"}), setRows(f, "Data", "A", []any{"v"}, []any{1}))
		}), Want: "v:int64\n1", Says: `"Data" was read`},
		{Name: "a day", Input: workbookOf(t, func(f *excelize.File) error {
			return errors.Join(setRows(f, "Sheet1", "A", []any{"day"}, []any{45720}), setFormat(f, "A2", "dd.mm.yyyy"))
		}), Want: "day:date\n2025-03-04"},
		{Name: "a second table", Input: workbookOf(t, func(f *excelize.File) error {
			return setRows(f, "Sheet1", "A", []any{"n", "temp"}, []any{1, 2}, []any{"n", "bar"}, []any{3, 4})
		}), Fails: fault.ErrUnusable, Says: "row 3 is a second header"},
		{Name: "merged cells", Input: workbookOf(t, func(f *excelize.File) error {
			return errors.Join(setRows(f, "Sheet1", "A", []any{"n", "v"}, []any{1, 2}, []any{nil, 4}), f.MergeCell("Sheet1", "A2", "A3"))
		}), Want: "n:int64 v:int64\n1|2\n1|4", Says: `merged cell above`},
		{Name: "merged labels and days under a merged heading", Input: workbookOf(t, func(f *excelize.File) error {
			return errors.Join(setRows(f, "Sheet1", "A", []any{"line", "day", "Temp"}, []any{nil, nil, "Out"},
				[]any{"A", 45720, 1.5}, []any{nil, nil, 2.5}, []any{nil, nil, 3.5}, []any{"B", nil, 4.5}, []any{nil, nil, 5.5}, []any{nil, nil, 6.5}),
				setFormat(f, "B3", "dd.mm.yyyy"), f.MergeCell("Sheet1", "A1", "A2"), f.MergeCell("Sheet1", "B1", "B2"),
				f.MergeCell("Sheet1", "A6", "A7"), f.MergeCell("Sheet1", "A3", "A5"), f.MergeCell("Sheet1", "B3", "B9"))
		}), Want: `line:string day:date Temp:double
			A|2025-03-04|1.5
			A|2025-03-04|2.5
			A|2025-03-04|3.5
			B|2025-03-04|4.5
			B|2025-03-04|5.5
			-|2025-03-04|6.5`, Says: "merged cell above"},
		{Name: "a heading that is merged both ways", Input: workbookOf(t, func(f *excelize.File) error {
			return errors.Join(setRows(f, "Sheet1", "A", []any{"line", "Temp", nil, "P"}, []any{nil, "In", "Out"}, []any{"A", 1.5, 2.5, 7}, []any{"B", 3.5, 4.5, 8}),
				f.MergeCell("Sheet1", "A1", "A2"), f.MergeCell("Sheet1", "B1", "C1"), f.MergeCell("Sheet1", "D1", "D2"))
		}), Want: "line:string Temp In:double Temp Out:double P:int64\nA|1.5|2.5|7\nB|3.5|4.5|8", Says: "joined from"},
		{Name: "formulas that are all saved as 0", Input: rawWorkbook(`<row><c><v>7</v></c></row><row><c><f>1+1</f><v>0</v></c></row><row><c><v>0</v></c></row>`),
			Want: "v:int64\n7\n-\n0", Says: "no saved result"},
		{Name: "a 0 among calculated formulas", Input: rawWorkbook(`<row><c><f>1-1</f><v>0</v></c></row><row><c><f>1+1</f><v>2</v></c></row>`), Want: "v:int64\n0\n2"},
		{Name: "the header again", Input: workbookOf(t, func(f *excelize.File) error {
			return setRows(f, "Sheet1", "A", []any{"n", "v"}, []any{1, 2}, []any{"n", "v"}, []any{3, 4})
		}), Want: "n:int64 v:int64\n1|2\n3|4", Says: "repeating the header"},
		{Name: "XML as other programs write it", Input: rawWorkbook("<x:row r = '2' ><!-- a > b --> <x:c t='str' note='>'><x:v><![CDATA[a<]]>&#228;</x:v></x:c><x:c s='1' /></x:row><row/>"), Want: "v:string\na<ä"},
		{Name: "an unclosed cell", Input: rawWorkbook(`<row><c r="A2><v>7</v></c></row>`), Fails: fault.ErrMalformed, Says: "row 2"},
		{Name: "rich text", Input: rawWorkbook(`<row><c t="inlineStr"><is><r><t>a_x0009_</t></r><r><t>&amp;b</t></r><rPh><t>guide</t></rPh></is></c></row>`), Want: "v:string\na\t&b"},
		{Name: "an ISO date cell", Input: rawWorkbook(`<row><c t="d"><v>2025-03-04</v></c></row>`), Want: "v:date\n2025-03-04"},
		{Name: "a missing string", Input: rawWorkbook(`<row><c r="A2" t="s"><v>7</v></c></row>`), Fails: fault.ErrMalformed, Says: "A2"},
		{Name: "a cell far out", Input: rawWorkbook(`<row><c r="ZZZZZZZZ2"><v>7</v></c></row>`), Fails: fault.ErrMalformed, Says: "out of place"},
		{Name: "cut short", Input: sheets[:len(sheets)/2], Fails: fault.ErrMalformed, Says: "not an XLSX workbook"},
	})
}

func TestAWorkbookIsReadInChunks(t *testing.T) {
	rows := strings.Repeat("<row><c><v>1</v></c></row>", 500) + "<row><c><v>0.5</v></c></row>"
	defer schematest.InSmallBlocks(16)()
	d := &schematest.Dataset{}
	if err := d.Stream(nil, schematest.InputOf(rawWorkbook(rows), option.Origin{})); err != nil || d.Batch.Len != 501 || d.Restarts != 1 || d.Fields[0].Type != columnar.Double {
		t.Fatalf("%d rows of %v: %v", d.Batch.Len, d.Fields, err)
	}
}

func TestAWorkbookThatExpandsIsRefused(t *testing.T) {
	bomb, o := rawWorkbook(strings.Repeat(" ", 4<<20)), &option.Options{Limits: option.Limits{Bytes: 1 << 20}}
	d := &schematest.Dataset{}
	for _, err := range []error{d.Decode(bomb, option.Origin{}, o), d.Stream(o, schematest.InputOf(bomb, option.Origin{}))} {
		if !errors.Is(err, fault.ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}

func TestSharedTextCountsTowardsTheLimit(t *testing.T) {
	long := strings.Repeat("x", 30_000)
	book := workbookOf(t, func(f *excelize.File) error {
		return setRows(f, "Sheet1", "A", append([][]any{{"v"}}, slices.Repeat([][]any{{long}}, 400)...)...)
	})
	if _, err := decode.Decode([]byte(book), option.Origin{}, &option.Options{Limits: option.Limits{Bytes: 1 << 20}}); !errors.Is(err, fault.ErrTooLarge) {
		t.Fatal(err)
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(`<row r="2"><c r="A2" t="b"><v>1</v></c><c s="1"><v>1e300</v></c></row><row><c t="d"><v>2025-03-04T08:00:00</v></c></row>`)
	f.Add(`<x:row r='2'><!-- > --><c t="inlineStr"><is><r><t>&amp;&#x41;_x0009_<![CDATA[a]]></t></r></is></c><c><f>1</f><v/></c><?x?></x:row>`)
	f.Fuzz(func(t *testing.T, rows string) {
		_ = schematest.CheckAgreement(t, rawWorkbook(rows), &option.Options{})
	})
}

// BenchmarkSheet shows why sheets are not read with excelize, which here only lists their cells as text.
func BenchmarkSheet(b *testing.B) {
	rows := [][]any{{"time", "site", "a", "b", "c"}}
	for i := range 20_000 {
		rows = append(rows, []any{time.Unix(1.7e9+int64(i), 0).UTC(), "north", float64(i) / 8, i, float64(i) / 100})
	}
	book := workbookOf(b, func(f *excelize.File) error { return setRows(f, "Sheet1", "A", rows...) })
	b.Run("ours", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := decode.Decode([]byte(book), option.Origin{}, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("excelize", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			f, err := excelize.OpenReader(strings.NewReader(book))
			if err == nil {
				_, err = f.GetRows("Sheet1", excelize.Options{RawCellValue: true})
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
