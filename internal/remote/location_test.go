package remote

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ location, path, shown string }{
		{"plant/vat.parquet", "plant/vat.parquet", ""},
		{"foo:bar.parquet", "foo:bar.parquet", ""},
		{"100%.parquet", "100%.parquet", ""},
		{"old/s3://a", "old/s3://a", ""},
		{"file://plant/vat.parquet", filepath.FromSlash("plant/vat.parquet"), ""},
		{"file:///srv/a%20b.parquet", filepath.FromSlash("/srv/a b.parquet"), ""},
		{"file://./s3://somewhere/%25zz", filepath.FromSlash("./s3://somewhere/%zz"), ""},
		{"S3://bucket/date=2026-07-13/vat.parquet?region=eu-west-1", "date=2026-07-13/vat.parquet", "s3://bucket/date=2026-07-13/vat.parquet"},
		{"s3://bucket/batch#4.parquet", "batch#4.parquet", "s3://bucket/batch#4.parquet"},
		{"abfss://box@acct.dfs.core.windows.net/a", "a", "abfss://box@acct.dfs.core.windows.net/a"},
		{"hdfs://ops:hunter2@node:9000/a", "a", "hdfs://ops@node:9000/a"},
		{"https://token:hunter2@example.com/a?sig=hunter2", "a", "https://example.com/a"},
	} {
		at, err := Parse(c.location)
		if err != nil || at.Path != c.path || at.IsLocal() != (c.shown == "") || (c.shown != "" && at.String() != c.shown) {
			t.Errorf("%s: path %q, shown as %s, error %v", c.location, at.Path, at, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for location, want := range map[string]string{
		"": "empty", "file://": "no path", "ftp://host/a": `unknown location scheme "ftp"`, "s3:///a": "no bucket",
		"s3://somewhere/%zz?sig=hunter2": "invalid URL escape", "s3://key:hunter2@bucket/a": "environment",
		"s3://key:hunter2/x@bucket/a": "not a valid URL",
	} {
		if _, err := Parse(location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"s3://bucket/a%20b#1", "abfss://box@acct.dfs.core.windows.net/a", "file:///a", "https://[::1]:1/a"} {
		f.Add(seed)
	}
	const secret = "hunter2"
	f.Fuzz(func(t *testing.T, location string) {
		at, err := Parse(location)
		if err == nil && at.IsLocal() == IsRemote(location) {
			t.Errorf("local: %v", at.IsLocal())
		}
		if !IsRemote(location) || strings.Contains(location, secret) || err != nil {
			return
		}
		at, err = Parse(location + "?sig=" + secret)
		if said := fmt.Sprint(at.Join("a"), err); strings.Contains(said, secret) {
			t.Errorf("the secret is in %s", said)
		}
	})
}
