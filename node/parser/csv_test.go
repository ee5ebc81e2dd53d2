package parser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/nodetest"
)

func TestLinesThatComeAloneAreStoredOrFail(t *testing.T) {
	const both = `{"id":"a","kg":71.25} {"id":"b","kg":70}`
	lines := []string{"id,kg", "a,71.25", "", "id,kg\r\n", "b,70\r\n", "c,off"}
	for _, c := range []struct{ properties, rows, failed string }{
		{`"hdrin": true, "temp": "id,kg"`, both, "[5]"},
		{`"skip": 1, "temp": "id,kg"`, both, "[5]"},
		{`"hdrin": true`, "", "[1 4 5]"},
		{`"skip": 1`, "", "[0 1 3 4 5]"},
	} {
		for _, spec := range []string{"", "rfc"} {
			f := flowtest.Start(t, nodetest.Chain(fmt.Sprintf(`"type": "csv", "spec": %q, %s`, spec, c.properties)))
			var failed []int
			for i, line := range lines {
				if err := f.Send("in", value.NewObject("payload", line)); err != nil && strings.Contains(err.Error(), "came alone") {
					failed = append(failed, i)
				}
			}
			if rows := nodetest.Payloads(f, "out"); rows != c.rows || fmt.Sprint(failed) != c.failed {
				t.Errorf("%s %s: the rows are %s, and the lines %v failed", spec, c.properties, rows, failed)
			}
		}
	}
}

func FuzzCSVText(f *testing.F) {
	f.Add("a,\"b\"\"\",c\r\n1,,\"x\ny\"\n", ",", true)
	f.Add("#\na;;b\"\n007;1e3;\"", ";", false)
	f.Fuzz(func(t *testing.T, text, separator string, rfc bool) {
		config := csvConfig{Separator: separator, HeaderIn: true, Numbers: true, Nulls: true}
		if rfc {
			config.Spec = "rfc"
		}
		c, err := newCSV(nil, &config)
		if err != nil {
			t.Fatal(err)
		}
		text, err = c.readTop(text, len(text)%2)
		if err != nil {
			return
		}
		rows, columns, _ := c.parseRows(text)
		for _, row := range rows {
			if cells := row.(*value.Object).Len(); cells == 0 || cells > len(columns) {
				t.Errorf("%s does not fit the columns %q", value.Text(row), columns)
			}
		}
	})
}
