package cli

import (
	"io"
	"strings"
	"testing"
)

const threeDays = "t,vat,tmp\n2026-07-01T06:00:00Z,a,1\n2026-07-02T06:00:00Z,a,n/a yet\n2026-07-03T06:00:00Z,b,3\n"

func TestDeleteAndAlterChangeADataset(t *testing.T) {
	s := newAppendSite(t, map[string]string{"in.csv": threeDays})
	s.run("", "append --key t --partition day --types tmp:string data/v.parquet in.csv", 0)
	s.run("", "delete data/v.parquet", 1, "set all")
	s.run("", "delete data/v.parquet --to now --where=", 1, "where is empty")
	s.run("", "delete other/v.parquet --all", 1, "in other/: ", "no such file")
	s.run("", "delete data/v.parquet --where vat='b' --dry-run", 0, `{"rowsDeleted":1,"files":["data/date=2026-07-03/v.parquet"]}`)
	s.run("", "delete data/v.parquet --from 2026-07-03", 0, `"rowsDeleted":1`)
	s.run("", "alter data/v.parquet --types tmp:double", 1, "n/a yet")
	s.run("", "alter data/v.parquet --rename tmp:temp --drop vat --types temp:double --on-invalid null", 0, `"valuesNulled":1`)
	s.run("", "alter data/v.parquet --partition month --retain 9000d", 0)
	s.holds("data/v.parquet", `{"t":"2026-07-01T06:00:00.000000Z","temp":1}`, `{"t":"2026-07-02T06:00:00.000000Z","temp":null}`)
	s.run("", "datasets", 0, "v.parquet  2 ", "2026-07-02T06:00:00Z  t    month      9000d")
	s.run("", "datasets --json data", 0, `"files":1`)
}

func TestAppendAppliesRetention(t *testing.T) {
	s := newAppendSite(t, map[string]string{"in.csv": threeDays})
	s.run("", "append --partition day v.parquet in.csv", 0)
	var printed strings.Builder
	late := strings.NewReader(`{"t":"2026-07-05T06:00:00Z"}`)
	status := Run(t.Context(), strings.Fields("append --retain 60h v.parquet -"), &Console{In: late, Out: io.Discard, Err: &printed})
	if want := "retention removed date=2026-07-01/v.parquet\nretention removed date=2026-07-02/v.parquet\n"; status != 0 || printed.String() != want {
		t.Errorf("exit status %d; it printed %s", status, &printed)
	}
	s.run("", "row-count v.parquet", 0, "2\n")
}

func TestADryRunNamesWhatRetentionWouldRemove(t *testing.T) {
	s := newAppendSite(t, map[string]string{"in.csv": threeDays})
	s.run("", "append --key t --partition day v.parquet in.csv", 0)
	for _, flags := range []string{"--retain 3m", "--retain-size 1kB", "--retain 3m --rename t:time --key time,vat"} {
		var printed strings.Builder
		status := Run(t.Context(), strings.Fields("alter v.parquet --dry-run "+flags), &Console{Out: io.Discard, Err: &printed})
		if want := "retention would remove date=2026-07-01/v.parquet\nretention would remove date=2026-07-02/v.parquet\n"; status != 0 || printed.String() != want {
			t.Errorf("%s: exit status %d; it printed %s", flags, status, &printed)
		}
	}
	s.run("", "row-count v.parquet", 0, "3\n")
}
