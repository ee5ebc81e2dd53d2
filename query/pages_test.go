package query_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/store"
)

// pagedFiles has other programs write the same 150,000 rows, one a minute, as one row group of many pages.
// The file plain has no statistics at all, so nothing in it can be skipped.
func pagedFiles(t *testing.T) bed {
	b := open(t, query.Limits{})
	write := exec.Command(testenv.Python(t), filepath.Join("testdata", "paged.py"), b.Store().Dir())
	if out, err := write.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return b
}

var pagedNames = []string{"headers", "index", "version2", "polars", "site=north/folder"}

func TestSkippingPagesChangesNoAnswer(t *testing.T) {
	b, r := pagedFiles(t), rand.New(rand.NewPCG(1, 0))
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for range 40 {
		n := r.IntN(150_000)
		where := one("true", fmt.Sprint("n = ", n), fmt.Sprintf("n < %d OR n > %d", n/50, n), fmt.Sprint("wave > ", r.IntN(100)), "rare >= 0",
			fmt.Sprintf("batch = 'b%03d'", n/1000), "batch =~ /b07/", "rare::tag = ''", "big > 9223372036854775807", "open", "wave != 3")
		question := ".parquet?where=" + where + one("", "&from="+minute(n), "&from="+minute(n)+"&to="+minute(n+r.IntN(9000))) + one(
			"&select=count(n), sum(n), count(rare), max(wave)", "&select=last(rare)", "&select=first(wave)&by=open", "&latest=true&by=open&columns=n",
			"&columns=n,batch&offset=2500&limit=3", "&columns=n&order=desc&limit=2", "&select=count(n)&every=1w&by=batch")
		want, err := b.ask("plain" + question)
		if err != nil {
			t.Fatal(question, err)
		}
		for _, name := range pagedNames {
			b.expect(filepath.Base(name)+question, want)
		}
	}
}

func TestPagesThatAreRuledOutAreNotRead(t *testing.T) {
	b := pagedFiles(t)
	for _, name := range []string{"headers", "index"} {
		path := filepath.Join(b.Store().Dir(), name+".parquet")
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		data[20_000] ^= 0xff // in an early page of the first column, n
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		b.refuses(store.ErrDamaged, name+".parquet?select=sum(n)", name+".parquet")
		b.expect(
			name+".parquet?select=sum(n)&from="+minute(10_000)+"&to="+minute(10_002), "sum 20001",
			name+".parquet?columns=n&where=batch = 'b020'&limit=1", "n 20000",
			name+".parquet?columns=n&where=n = 9000", "n 9000",
		)
	}
}
