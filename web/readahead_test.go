package web_test

import (
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func TestTheServerReadsAheadAndStillSeesLaterRows(t *testing.T) {
	t.Parallel()
	bed := testbed.Start(t, testbed.Config{Args: []string{"--log-level", "debug"}})
	load(t, bed, "plant", "hour", 2, 240, time.Hour)
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "240 files to be read", func() bool { return strings.Contains(bed.Log(), `"read ahead for queries" files=240`) })
	load(t, bed, "plant", "hour", 3, 1, time.Hour)
	if got := bed.Expect(200, "GET", "/_api/latest?name=plant/m.parquet", ""); !strings.Contains(string(got.Body), `"series":3`) {
		t.Errorf("got %s", got.Body)
	}

	before := strings.Count(bed.Log(), `"read ahead for queries" files=0`)
	bed.Env = []string{"GOMEMLIMIT=20MiB"}
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "no file to be read", func() bool { return strings.Count(bed.Log(), `"read ahead for queries" files=0`) > before })
}
