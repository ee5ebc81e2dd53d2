package tabular_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/parqflow/parqflow/internal/csvfile"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

// Two readings, and what they come to.
const (
	readings = "2026-05-14 09:00:00,1.5,10\n2026-05-14 09:10:00,2.5,20\n"
	stored   = "\n2026-05-14T09:00:00|1.5|10\n2026-05-14T09:10:00|2.5|20"
)

// runAsCSVAndXLSX also puts each case's lines into the cells of a workbook.
func runAsCSVAndXLSX(t *testing.T, cases []schematest.Case) {
	for _, c := range cases {
		var rows [][]any
		for line := range strings.Lines(c.Input) {
			var row []any
			for field := range strings.SplitSeq(strings.TrimSpace(line), ",") {
				if v, err := strconv.ParseFloat(field, 64); err == nil {
					row = append(row, v)
				} else {
					row = append(row, field)
				}
			}
			rows = append(rows, row)
		}
		c.Name, c.Input = c.Name+" in a workbook", workbookOf(t, func(f *excelize.File) error { return setRows(f, "Sheet1", "A", rows...) })
		cases = append(cases, c)
	}
	schematest.Run(t, cases)
}

func TestWhatStandsAboveTheReadings(t *testing.T) {
	var cases []schematest.Case
	for name, c := range map[string]struct{ heading, names, says string }{
		"devices, serials, kinds and units": {",Inv,Inv\n,3001112223,3001112223\n,P,E\n,Analog,Analog\nYYYY-MM-DD hh:mm:ss,[kW],[Wh]", "column_1|P|E", "skipping 2;no readings;units"},
		"serials under the names":           {"t,P,E\nSerial,3001112223,3001112224", "t|P|E", "2 holds no readings"},
		"labelled lines under the names":    {"Time,P,E\nSerial,1001,1002\nType,Power,Energy", "Time|P|E", "2 holds no readings;3 holds no"},
		"a total on top":                    {"Time,kW,kWh\nTotal,4,30", "Time|kW|kWh", "2 holds no readings"},
		"unknown units":                     {"Time,P,E\nclock,furlongs,firkins", "Time|P|E", "2 holds no readings"},
		"column formats":                    {"# Export\n#\nt,P,E\n20d,14n,10s", "t|P|E", "4 holds no readings"},
		"a wider table above":               {"Meter,From,To,Unit,Step\n0001,2026-05-14,2026-05-15,W,10\nt,P,E", "t|P|E", "skipping 2"},
		"a table of the same shape above":   {"Start,Rate,Count\n2026-05-14 08:00:00,0.5,2\n\nt,P,E", "t|P|E", "skipping 2"},
		"many settings":                     {strings.Repeat("CH,TEMP,2000\n", 30) + "Data\nt,P,E", "t|P|E", "skipping 31"},
		"a marker under the names":          {"t,P,E\n*END*", "t|P|E", "2 holds no readings"},
		"two halves":                        {",Temp,Hi\nTime,Out,Temp", "Time|Temp Out|Hi Temp", "joined from"},
		"devices over equal names":          {",North,South\nt,P,P", "t|North P|South P", "joined from"},
		"one device over its names":         {",North,North\nt,P,E", "t|P|E", "skipping 1"},
		"heights for names":                 {"Mast 4\nt,10,20", "t|10|20", "skipping 1"},
	} {
		n := strings.Split(c.names, "|")
		cases = append(cases, schematest.Case{Name: name, Input: c.heading + "\n" + readings, Says: c.says, Want: n[0] + ":timestamp(local) " + n[1] + ":double " + n[2] + ":int64" + stored})
	}
	const comments = "#B,Created,2026-05-14 12:00:00\n##,Axis,0\n"
	runAsCSVAndXLSX(t, append(cases,
		schematest.Case{Name: "no names", Input: comments + readings, Fails: fault.ErrUnusable, Says: "holds column names;headerRow"},
		schematest.Case{Name: "no names, as stated", Input: comments + readings, With: "headerRow=none", Want: "column_1:timestamp(local) column_2:double column_3:int64" + stored, Says: "no readings"},
		schematest.Case{Name: "two devices with their serials", Input: ",North,North,South,South\n,3001112223,3001112223,3001112224,3001112224\n,E,P,E,P\n,Counter,Analog,Counter,Analog\n2026-05-14 09:00:00,1,2,3,4",
			Want: "column_1:timestamp(local) North E:int64 North P:int64 South E:int64 South P:int64\n2026-05-14T09:00:00|1|2|3|4", Says: "joined"},
		schematest.Case{Name: "wide settings and no names", Input: "text,A title\nch,1,flow,l/s\n1.5,2\n2.5,3", Fails: fault.ErrUnusable, Says: "holds column names"},
		schematest.Case{Name: "groups", Input: ",In,,Out,\nn,P,U,P,U\n1,2,3,4,5\n2,2,3,4,5", Want: "n:int64 In P:int64 In U:int64 Out P:int64 Out U:int64\n1|2|3|4|5\n2|2|3|4|5", Says: "joined"},
		schematest.Case{Name: "ids that start as words", Input: "id,site\nA1,x\nB2,y\n3,z\n4,w", Want: "id:string site:string\nA1|x\nB2|y\n3|z\n4|w", Says: "as text"},
		schematest.Case{Name: "names that could be units", Input: "V,kW,h\nB9,1.5,x\n12,2.5,y\n13,3.5,z", Want: "V:string kW:double h:string\nB9|1.5|x\n12|2.5|y\n13|3.5|z", Says: "as text"},
		schematest.Case{Name: "rows that have no time yet", Input: "closed,job\n,a\n2026-05-14,b\n2026-05-15,c\n,d", Want: "closed:date job:string\n-|a\n2026-05-14|b\n2026-05-15|c\n-|d"},
		schematest.Case{Name: "row numbers", Input: "#,1\n1,5\n2,6", Want: "#:int64 1:int64\n1|5\n2|6"},
		schematest.Case{Name: "a dated title over text", Input: "Report,2026\nname,site\na,x\nb,y", Want: "name:string site:string\na|x\nb|y", Says: "skipping 1"},
	))
	schematest.Run(t, []schematest.Case{
		{Name: "aligned columns in a message", From: option.Origin{Topic: "a"}, Input: "# n  a    b\n 1  1.5   10\n 2  2.5  120\n", Want: "n:int64 a:double b:int64\n1|1.5|10\n2|2.5|120"},
		{Name: "blanks among aligned columns", Input: "n   temp  rh    p\n1   21.5  40  990\n2         41  991\n3    9.5      992\n4   21.7  42 1002\n5   21.8  43 1003\n6   21.9  44 1004\n",
			Want: "n:int64 temp:double rh:int64 p:int64\n1|21.5|40|990\n2|-|41|991\n3|9.5|-|992\n4|21.7|42|1002\n5|21.8|43|1003\n6|21.9|44|1004"},
		{Name: "blanks beside quotes", Input: "n  id     v    w\n1  \"a b\"  1.5  2.5\n2  \"c d\"       3.5\n3  \"e f\"  1.5  2.5\n", Want: "n:int64 id:string v:double w:double\n1|a b|1.5|2.5\n2|c d|-|3.5\n3|e f|1.5|2.5"},
		{Name: "unused channels", Input: ",East,East,West,West\nt,sun,wind,sun,wind\n2026-05-14 09:00:00,1,,2,\n",
			Want: "t:timestamp(local) East sun:int64 East wind:double? West sun:int64 West wind:double?\n2026-05-14T09:00:00|1|-|2|-", Says: "joined"},
		{Name: "full-width digits", Input: "a,b\n２１．５,1\n2.5,2", Want: "a:double b:int64\n21.5|1\n2.5|2"},
		{Name: "bad quotes in a title", Input: "\"Big\" plant\nt,P,E\n" + readings, Want: "t:timestamp(local) P:double E:int64" + stored, Says: "skipping 1"},
		{Name: "an order among the units", Input: "t,n\nMM.DD.YYYY hh:mm,kW\n01.02.2026 09:00,1", Want: "t:timestamp(local) n:int64\n2026-01-02T09:00:00|1", Says: "units"},
	})
}

func TestWhatStandsBelowTheReadings(t *testing.T) {
	const head, want = "t,P,E\n" + readings, "t:timestamp(local) P:double E:int64" + stored
	var cases []schematest.Case
	for name, footer := range map[string]string{
		"a sum without a label": ",4,30", "a partial one": ",,30", "a label in any language": "Yhteensä,4,30", "a note": ",,\nExported by a meter app",
		"a note with commas": "Acme, Inc., all rights, reserved", "statistics": "\nStatistics\nName,Min,Max\nP,1.5,2.5", "a time of export": "Exported,2026-05-15 08:00",
	} {
		cases = append(cases, schematest.Case{Name: name, Input: head + footer, Want: want, Says: "below the table"})
	}
	runAsCSVAndXLSX(t, append(cases, []schematest.Case{
		{Name: "a reading that lost its time", Input: head + ",7,70", Want: want + "\n-|7|70"},
		{Name: "a sum that spans the readings", Input: "a,b,v\n2026-05-01,2026-05-02,4\n2026-05-02,2026-05-03,5\n2026-05-01,2026-05-03,9",
			Want: "a:date b:date v:int64\n2026-05-01|2026-05-02|4\n2026-05-02|2026-05-03|5", Says: "below the table"},
		{Name: "a sum under a meter's name", Input: "m,t,v\nM,2026-05-01,4\nM,2026-05-02,5\nM,,9", Want: "m:string t:date v:int64\nM|2026-05-01|4\nM|2026-05-02|5", Says: "below the table"},
		{Name: "a correction of the first", Input: head + "2026-05-14 09:00:00,4,30", Want: want + "\n2026-05-14T09:00:00|4|30"},
		{Name: "totals under names", Input: "line,v\nL1,5\nL2,7\nTotal,12\nAverage,6", Want: "line:string v:int64\nL1|5\nL2|7", Says: "below the table"},
		{Name: "a longer label", Input: "line,v\nL1,5\nL2,7\nTotal for 2026,12", Want: "line:string v:int64\nL1|5\nL2|7", Says: "below the table"},
		{Name: "a label in Chinese", Input: "line,v\nL1,5\nL2,7\n合计,12", Want: "line:string v:int64\nL1|5\nL2|7", Says: "below the table"},
		{Name: "a year under its months", Input: "m,v\n2026-01,5\n2026-02,7\n2026,12", Want: "m:string v:int64\n2026-01|5\n2026-02|7", Says: "below the table"},
		{Name: "a lab's statistics", Input: "id,v\nS1,5\nS2,\nS3,7\nMean,6\nStd. dev.,1.4\n%RSD,23.6", Want: "id:string v:int64\nS1|5\nS2|-\nS3|7", Says: "3 ;below the table"},
		{Name: "a tag that is called mean", Input: "tag,v\na,5\nb,7\nMean speed,12", Want: "tag:string v:int64\na|5\nb|7\nMean speed|12"},
		{Name: "tags that all hint at totals", Input: "tag,v\nTotal N,5\nTotal P,7\nTotal K,9", Want: "tag:string v:int64\nTotal N|5\nTotal P|7\nTotal K|9"},
		{Name: "a series that is called a mean", Input: "tag,t,v\na,2026-05-01,5\na,2026-05-02,7\nAvg a,2026-05-02,6", Want: "tag:string t:date v:int64\na|2026-05-01|5\na|2026-05-02|7\nAvg a|2026-05-02|6"},
		{Name: "a series that is called total", Input: "tag,t,v\na,2026-05-01,5\na,2026-05-02,7\nTotal,2026-05-01,12\nTotal,2026-05-02,20",
			Want: "tag:string t:date v:int64\na|2026-05-01|5\na|2026-05-02|7\nTotal|2026-05-01|12\nTotal|2026-05-02|20", Says: "stored like any other"},
		{Name: "the time of printing", Input: head + "\n2026-06-01 08:00:00,Page 1 of 1", Want: want, Says: "below the table"},
		{Name: "a tag that is called total", Input: "tag,v\na,5\nb,7\ntotal,900", Want: "tag:string v:int64\na|5\nb|7\ntotal|900", Says: "stored like any other"},
		{Name: "a name without a reading", Input: "tag,v\na,5\nb,7\nc,", Want: "tag:string v:int64\na|5\nb|7\nc|-"},
		{Name: "kept by the option", Input: head + ",4,30", With: "footerRows=none", Want: want + "\n-|4|30"},
		{Name: "stated by the option", Input: head + "2026-05-14 09:20:00,9,9", With: "footerRows=1", Want: want, Says: "below the table"},
	}...))
	schematest.Run(t, []schematest.Case{{Name: "files joined with their settings", Input: "Serial,1\n" + head + "Serial,2\n" + head, Want: want + stored, Says: "2 lines skipped for repeating"}})
}

func TestTheFooterOfALongFile(t *testing.T) {
	defer schematest.InSmallBlocks(1 << 10)()
	csvfile.Tail = 64
	for rows := 140; rows < 180; rows++ {
		text := "t,P,E\n" + strings.Repeat(readings, rows) + fmt.Sprintf(",%d,%d\nEnd of report\n", 4*rows, 30*rows)
		d := &schematest.Dataset{}
		if err := d.Stream(nil, schematest.InputOf(text, option.Origin{})); err != nil || d.Batch.Len != 2*rows {
			t.Fatalf("%d of %d rows: %v", d.Batch.Len, 2*rows, err)
		}
	}
}

func TestALastRowWithAValueIsAReading(t *testing.T) {
	const table, want = "t,P,E\n" + readings, "t:timestamp(local) P:double E:int64" + stored
	runAsCSVAndXLSX(t, []schematest.Case{
		{Name: "an unreadable time", Input: table + "no clock,4.5,7", Want: want, Skipped: []int{2}, Says: "no clock"},
		{Name: "an unreadable time and a gap", Input: table + "no clock,4.5,", With: "onInvalid=fail", Fails: fault.ErrUnusable, Says: "no clock"},
		{Name: "no time and a gap", Input: table + ",4.5,", Want: want + "\n-|4.5|-"},
		{Name: "a statistic", Input: table + "Max. value,2.5,20", Want: want, Says: "below the table"},
	})
}

func TestNamesUnderAMergedHeading(t *testing.T) {
	runAsCSVAndXLSX(t, []schematest.Case{
		{Name: "one group", Input: "Time,Temp,\n,In,Out\n" + readings, Want: "Time:timestamp(local) Temp In:double Temp Out:int64" + stored, Says: "joined from"},
		{Name: "no times", Input: "line,Temp,\n,In,Out\nA,1,2\nB,3,4", Want: "line:string Temp In:int64 Temp Out:int64\nA|1|2\nB|3|4", Says: "joined from"},
		{Name: "groups and single names", Input: "Time,Temp,,Flow,Level,,\n,In,Out,,A,B,D\n2026-05-14 09:00:00,1,2,3,4,5,6", Says: "joined from",
			Want: "Time:timestamp(local) Temp In:int64 Temp Out:int64 Flow:int64 Level A:int64 Level B:int64 Level D:int64\n2026-05-14T09:00:00|1|2|3|4|5|6"},
	})
}

func TestWhatMayBeReadInTwoWaysIsNamed(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "a point between tabs", Input: "n\tv\n1\t1.002\n2\t998\n", Want: "n:int64 v:double\n1|1.002\n2|998", Says: `"1.002";decimal=comma`},
		{Name: "a point that another settles", Input: "n\tv\n1\t1.002\n2\t0.5\n", Want: "n:int64 v:double\n1|1.002\n2|0.5"},
		{Name: "dots and AM", Input: "t,v\n12.01.2026 08:00 AM,1\n", Want: "t:timestamp(local) v:int64\n2026-01-12T08:00:00|1", Says: "day first;timeFormat=mdy"},
		{Name: "dots and AM, as stated", Input: "t,v\n12.01.2026 08:00 AM,1\n", With: "timeFormat=mdy", Want: "t:timestamp(local) v:int64\n2026-12-01T08:00:00|1"},
		{Name: "one column with decimal commas", Input: "v\n1,5\n2\n-3,25\n", Want: "v:double\n1.5\n2\n-3.25"},
		{Name: "columns as arrays", Input: `{"t":[1,2],"v":[3,4]}`, Want: "t:string v:string\n[1,2]|[3,4]", Says: "array of objects"},
	})
}
