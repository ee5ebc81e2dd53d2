package bind_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

func TestWordsAmongNumbers(t *testing.T) {
	cells := func(values ...string) string { return "k,v\nk," + strings.Join(values, "\nk,") + "\n" }
	schematest.Run(t, []schematest.Case{
		{Name: "missing readings", Input: cells("1", "NA", "n/a", "-", "---", "null", "Unavailable", "NaN"), Want: "k:string v:int64\nk|1" + strings.Repeat("\nk|-", 7), Says: `7 missing readings;"NA" in row 1`},
		{Name: "as Windows programs and databases print them", Input: cells("1.5", "1.#INF00", "-1.#IND", "1.#QNAN", "-nan(ind)", "-∞", `\N`), Want: "k:string v:double\nk|1.5" + strings.Repeat("\nk|-", 6), Says: "6 missing readings"},
		{Name: "among text", Input: cells("SE", "NA", "None"), Want: "k:string v:string\nk|SE\nk|NA\nk|None"},
		{Name: "an unused channel", Input: "a,b\n1,NaN\n2,NaN", Want: "a:int64 b:double\n1|-\n2|-", Says: "2 missing readings"},
		{Name: "into a declared column", Input: cells("1", "-"), With: "types=v:float", Want: "k:string v:float\nk|1\nk|-", Says: "1 missing reading"},
		{Name: "a fault", Input: cells("1.5", "BURNOUT", "<0.5", "2"), Want: "k:string v:double v_text:string\nk|1.5|-\nk|-|BURNOUT\nk|-|<0.5\nk|2|-", Says: `2 words;"v_text"`},
		{Name: "a late fault", Input: cells(append(slices.Repeat([]string{"1.5"}, 9), "OVER")...), Want: "k:string v:double v_text:string\n" + strings.Repeat("k|1.5|-\n", 9) + "k|-|OVER", Says: "v_text"},
		{Name: "a fault on another day", Stored: schematest.Values("0.5"), Input: cells("2", "OVER"), Want: "v:double k:string v_text:string\n0.5|-|-\n2|k|-\n-|k|OVER", Says: "v_text"},
		{Name: "ids", Input: cells("12", "A7"), Want: "k:string v:string\nk|12\nk|A7", Says: `because of "A7"`},
		{Name: "remarks", Input: cells("a", "b", "c", "d", "1.5"), Want: "k:string v:string\nk|a\nk|b\nk|c\nk|d\nk|1.5", Says: "stored as text"},
		{Name: "kept by the option", Input: cells("1.5", "NA", "OVER"), With: "words=keep", Want: "k:string v:string\nk|1.5\nk|NA\nk|OVER", Says: "stored as text"},
		{Name: "in JSON", Input: schematest.Values(`"unavailable"`, "9.5"), Want: "v:double\n9.5", Skipped: []int{0}, Says: "not a number"},
	})
}

func TestAColumnThatHadNoReadingYet(t *testing.T) {
	first := schematest.Values(`"unavailable"`, `""`)
	schematest.Run(t, []schematest.Case{
		{Name: "turns numeric", Stored: first, Input: schematest.Values("9.5"), Want: "v:double\n-\n-\n9.5"},
		{Name: "turns boolean", Stored: first, Input: schematest.Values("true"), Want: "v:boolean\n-\n-\ntrue"},
		{Name: "turns into times", Stored: first, Input: schematest.Times("2026-05-14T09:00:00Z"), Want: "v:timestamp\n-\n-\n2026-05-14T09:00:00Z"},
		{Name: "reports readings in quotes", Stored: first, Input: schematest.Values(`"9.5"`), Want: "v:string\nunavailable\n\n9.5", Says: "types=v:double"},
		{Name: "keeps its words among text", Stored: first, Input: schematest.Values(`"on"`), Want: "v:string\nunavailable\n\non"},
		{Name: "waits through nulls", Stored: first, Input: schematest.Values("null", `"n/a"`), Want: "v:string?\nunavailable\n\n-\nn/a"},
		{Name: "is not changed by a skipped row", Stored: `{"v":"n/a","w":1}`, Input: `{"v":1,"w":"x"}{"w":2}`, Want: "v:string? w:int64\nn/a|1\n-|2", Skipped: []int{0}, Says: "skipped"},
		{Name: "stays text as a key", Stored: first, Input: schematest.Values("5"), With: "key=v", Want: "v:string\nunavailable\n\n5"},
		{Name: "other text is reported", Stored: schematest.Values(`"booting"`), Input: schematest.Values("9.5"), Want: "v:string\nbooting\n9.5", Says: "numbers are stored in it as text"},
		{Name: "unless it is declared", Stored: schematest.Values(`"a"`), StoredWith: "types=v:string", Input: schematest.Values("9.5"), Want: "v:string\na\n9.5"},
	})
}

func TestSplittingEveryColumn(t *testing.T) {
	const all = "splitValue=*"
	schematest.Run(t, []schematest.Case{
		{Name: "a new column", Input: schematest.Values("1", `"on"`, "true", "2.5"), With: all, Want: "v:double v_text:string\n1|-\n-|on\n-|true\n2.5|-"},
		{Name: "a stored number", Stored: schematest.Values("1"), Input: schematest.Values("[1,2]", `"3"`, "NaN"), With: all, Want: "v:int64 v_text:string\n1|-\n-|[1,2]\n3|-\n-|NaN"},
		{Name: "a stored boolean", Stored: schematest.Values("true"), Input: schematest.Values("7"), With: all, Want: "v:boolean v_text:string\ntrue|-\n-|7"},
		{Name: "stored text", Stored: schematest.Values(`"on"`), Input: schematest.Values("7", `"off"`), With: all, Want: "v:string v_number:int64\non|-\n-|7\noff|-"},
		{Name: "not the key", Stored: schematest.Values("1"), Input: schematest.Values(`"x"`, "2"), With: all + "&key=v", Want: "v:int64\n1\n2", Skipped: []int{0}, Says: "not a number"},
		{Name: "an array of bare values", Input: `[1.5, "on", null, 2]`, From: option.Origin{Topic: "a"}, Want: "value:double value_text:string\n1.5|-\n-|on\n-|-\n2|-"},
	})
}

func TestNamesInAnotherCase(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "a header", Stored: `{"Air Temp ":1,"n":1}`, Input: "air  temp,N\n2,2", With: "key=n", Want: "Air Temp :int64 n:int64\n1|1\n2|2"},
		{Name: "a file with both", Stored: `{"MW":1}`, Input: "mW,MW\n2,3", Want: "MW:int64 mW:int64\n1|-\n3|2", Says: "only in letter case"},
		{Name: "JSON is exact", Stored: `{"T":1}`, Input: `{"t":2}`, Want: "T:int64 t:int64\n1|-\n-|2", Says: "only in letter case"},
		{Name: "a misspelt key", Input: `{"TempPV":1}`, With: "key=TmpPV", Fails: fault.ErrUnusable, Says: `did you mean "TempPV"`},
	})
	d := &schematest.Dataset{}
	if err := d.Stream(nil, schematest.InputOf("n,Temp\n1,2", option.Origin{}), schematest.InputOf("n,TEMP\n3,4", option.Origin{})); err != nil || d.String() != "n:int64 Temp:int64\n1|2\n3|4" {
		t.Errorf("two files in one write: %v, %v", d, err)
	}
}
