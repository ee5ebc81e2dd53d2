package toolbox_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEveryTypePrintsAsItWasImported(t *testing.T) {
	want := read(t, testdata("types.jsonl"))
	path := everyType(t)
	equal(t, "rows", rows(t, path), want)
	equal(t, "array", run(t, "cat", path), "["+strings.ReplaceAll(strings.TrimSpace(want), "\n", ",")+"]\n")

	layout := write(t, "schema", run(t, "schema", path))
	for _, flags := range [][]string{{"--value-mode", "raw"}, {"--geo-format", "hex"}, {"--geo-format", "hybrid"}, {"--geo-format", "base64"}} {
		args := []string{"import", "-m", layout, "-s", write(t, "rows.json", run(t, append([]string{"cat", path}, flags...)...))}
		if flags[1] == "raw" {
			args = append(args, flags...)
		}
		again := produce(t, args...)
		equal(t, fmt.Sprint("rows through ", flags), rows(t, again), want)
		equal(t, "schema", run(t, "schema", again), read(t, layout))
	}
}

func TestManyRowsPrintAsTheyWereImported(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	orNull := func(value any) string {
		text, _ := json.Marshal([]any{value, nil}[r.IntN(8)/7])
		return string(text)
	}
	number := func() string {
		return orNull([]float64{float64(r.IntN(1e6)-5e5) / math.Pow10(r.IntN(5)), r.NormFloat64()}[r.IntN(5)/4])
	}
	word := func() string {
		return orNull([]string{"idle", "", `a "quoted" state that is longer than the stride of a copy`}[r.IntN(3)])
	}
	var want strings.Builder
	for row := range 5000 {
		fmt.Fprintf(&want, `{"x":%s,"n":%s,"word":%s,"inner":{"y":%s,"word":%s}}`+"\n", number(), orNull(row/3*12345), word(), number(), word())
	}
	for _, encoding := range []string{"PLAIN", "RLE_DICTIONARY"} {
		leaf := func(name, kind string) string {
			return fmt.Sprintf(`{"Tag":"name=%s, type=%s, repetitiontype=OPTIONAL, encoding=%s"}`, name, kind, encoding)
		}
		text := leaf("word", "BYTE_ARRAY, convertedtype=UTF8")
		layout := fmt.Sprintf(`{"Tag":"name=root","Fields":[%s,%s,%s,{"Tag":"name=inner","Fields":[%s,%s]}]}`, leaf("x", "DOUBLE"), leaf("n", "INT64"), text, leaf("y", "DOUBLE"), text)
		if rows(t, produce(t, "import", "-m", write(t, "schema", layout), "-s", write(t, "rows.jsonl", want.String()))) != want.String() {
			t.Errorf("the rows differ in %s", encoding)
		}
	}
}

func TestSkipAndLimitFromAnyRow(t *testing.T) {
	const count = 3000
	for _, flags := range [][]string{nil, {"--page-size", "300", "--row-group-size", "40000"}, {"--page-size", "1", "--data-page-version", "1"}} {
		path := readings(t, 0, count, flags...)
		for skip := 0; skip < count+200; skip += 199 {
			equal(t, fmt.Sprint(flags, skip), rows(t, path, "-k", fmt.Sprint(skip), "-l", "250"), readingLines(skip, min(skip+250, count)))
		}
		equal(t, "past the end", run(t, "cat", path, "-k", "3000"), "[]\n")
	}
}

func TestSkippingInFilesOfOtherWriters(t *testing.T) {
	for _, path := range publicFiles(t) {
		lines := strings.SplitAfter(rows(t, path), "\n")
		for _, skip := range []int{1, len(lines) / 2, len(lines) - 2} {
			if skip > 0 && skip < len(lines) {
				equal(t, fmt.Sprint(path, " ", skip), rows(t, path, "-k", fmt.Sprint(skip)), strings.Join(lines[skip:], ""))
			}
		}
	}
}

func TestSampling(t *testing.T) {
	path := readings(t, 0, 6000)
	equal(t, "none", run(t, "cat", path, "-s", "0"), "[]\n")
	equal(t, "limited", strings.Count(rows(t, path, "-s", "0.5", "-l", "2500"), "\n"), 2500)
	sample, last := rows(t, path, "-s", "0.25", "-k", "2000"), 1999
	if n := strings.Count(sample, "\n"); n < 800 || n > 1200 {
		t.Errorf("a quarter of 4000 rows came to %d", n)
	}
	for line := range strings.Lines(sample) {
		var row struct{ N int }
		if err := json.Unmarshal([]byte(line), &row); err != nil || row.N <= last || line != readingLines(row.N, row.N+1) {
			t.Fatalf("after row %d came %s", last, line)
		}
		last = row.N
	}
}

func TestTextFormats(t *testing.T) {
	path := everyType(t)
	columns := "--columns=text,double,day,bson"
	equal(t, "csv", run(t, "cat", path, "-f", "csv", columns, "-l", "2"),
		"text,double,day,bson\n\"a \"\"b\"\",\n°C\",NaN,1969-12-31,\"{\"\"a\"\":[1,2.5,null],\"\"b\"\":{\"\"c\"\":\"\"d\"\"}}\"\n,,2026-07-13,{}\n")
	equal(t, "tsv", run(t, "cat", path, "-f", "tsv", columns, "-k", "1", "-l", "1", "--no-header"), "\t\t2026-07-13\t{}\n")
	equal(t, "a lone null", run(t, "cat", path, "-f", "csv", "--columns", "flag"), "flag\ntrue\n\"\"\nfalse\n")
	equal(t, "no rows", run(t, "cat", path, "-f", "csv", "--columns", "flag", "-k", "9"), "flag\n")
	equal(t, "table", run(t, "cat", path, "-f", "table", "--columns", "text,flag,codes"), `text        flag   codes
----------  -----  -------
a "b",\n°C  true   [1,2,3]
            null   []
z           false  [4]
`)
}

func TestCommandsRefuseBadRequests(t *testing.T) {
	path := everyType(t)
	for want, args := range map[string]string{
		`field "place" is not a scalar`:       "cat -f csv",
		`did you mean "text"`:                 "cat --columns Text",
		"cannot be negative":                  "cat --skip=-1",
		"from 0 to 1":                         "cat -s 1.5",
		"is 1 or more":                        "cat --read-page-size 0",
		`field "legacy" has type INT96`:       "meta --fail-on-int96",
		"cannot describe field":               "schema -f csv",
		`the LIST inside the LIST "grid"`:     "schema -f go",
		"requires --row-group":                "inspect --column-chunk 0",
		"row group index 1 is out of range":   "inspect --row-group 1",
		"column chunk index 99 is out of":     "inspect --row-group 0 --column-chunk 99",
		"page index 1 is out of range: there": "inspect --row-group 0 --column-chunk 0 --page 1",
	} {
		refused(t, want, append(strings.Fields(args), path)...)
	}
	refused(t, "missing.parquet", "cat", temp(t, "missing.parquet"))
}

func TestDescriptions(t *testing.T) {
	path := everyType(t, "--write-crc")
	equal(t, "row-count", run(t, "row-count", path), "3\n")
	file := open(t, path)
	raw, uncompressed := file.Groups[0].Compressed, file.Groups[0].Uncompressed
	equal(t, "size", run(t, "size", path), fmt.Sprintln(raw))
	equal(t, "sizes", run(t, "size", "-q", "all", path), fmt.Sprintln(raw, uncompressed, file.FooterSize))
	equal(t, "footer", run(t, "size", "-q", "footer", "-j", path), fmt.Sprintf("{\"Footer\":%d}\n", file.FooterSize))
	contains(t, run(t, "meta", path), `"MaxValue":18446744073709551615,"MinValue":0`, `"MinValue":"-Infinity"`,
		`"MaxValue":21.5,"MinValue":21.5`, `"MaxValue":[7,8],"MinValue":[1,-4]`, `"ZMin":9`, `"BloomFilterLength":1024`, `"MinValue":-1,`)
	contains(t, run(t, "inspect", path, "--row-group", "0", "--column-chunk", "4", "--page", "1"), `"hasCrc":true`, `"numNulls":1`, `"values":["NaN",null,21.5]`)
	contains(t, run(t, "inspect", path, "--row-group", "0", "--column-chunk", "1"), `"minValues":[-128],"maxValues":[127]`, `"firstRowIndex":0`)
	contains(t, run(t, "schema", "-f", "go", readings(t, 0, 1)), "type Root struct", "*float64 `parquet:\"name=value, type=DOUBLE, repetitiontype=OPTIONAL")
	contains(t, run(t, "schema", "-f", "raw", path), `"logicalType":{"TIME":{"isAdjustedToUTC":false,"unit":{"NANOS":{}}}}`)
}

func TestVersion(t *testing.T) {
	var build struct{ Version, BuildTime, Source string }
	if err := json.Unmarshal([]byte(run(t, "version", "-aj")), &build); err != nil || build.Version == "" {
		t.Fatalf("%+v, %v", build, err)
	}
	equal(t, "plain", run(t, "version"), build.Version+"\n")
	equal(t, "all", run(t, "version", "-a"), build.Version+"\n"+build.BuildTime+"\n"+build.Source+"\n")
}
