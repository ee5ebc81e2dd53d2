package toolbox_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testenv"
)

func encrypted(t *testing.T, original string, flags ...string) string {
	t.Helper()
	return produce(t, append([]string{"transcode", "-s", original, "-z", "UNCOMPRESSED", "--writer-footer-key", footerKey, "--page-size", "500", "--row-group-size", "15000"}, flags...)...)
}

func TestEveryKindOfEncryptionReadsBack(t *testing.T) {
	original := readings(t, 0, 1000)
	keys := []string{"--footer-key", footerKey, "--column-key", "tag=" + columnKey}
	for _, columns := range []string{"", "--encrypt-all-columns", "--writer-column-key tag=@footer-key", "--writer-column-key tag=" + columnKey, "--encrypt-all-columns --writer-column-key tag=" + columnKey} {
		for _, mode := range []string{"", "--plaintext-footer", "--encryption-algorithm AES-GCM-CTR-V1 --write-crc"} {
			path := encrypted(t, original, strings.Fields(columns+" "+mode)...)
			equal(t, columns+mode, rows(t, path, keys...), readingLines(0, 1000))
			equal(t, "skipping", rows(t, path, append(keys, "-k", "777", "-l", "5")...), readingLines(777, 782))
			equal(t, "values or bounds show: "+columns+mode, strings.Contains(read(t, path), "vat-"), false)
			contains(t, run(t, append([]string{"schema", path}, keys...)...), "bloomfiltersize=1024")
		}
	}
}

func TestPyArrowAndWeReadEachOthersEncryption(t *testing.T) {
	testenv.Python(t)
	original := readings(t, 0, 1000)
	var ours, theirs [][]any
	for _, algorithm := range []string{"AES-GCM-V1", "AES-GCM-CTR-V1"} {
		for _, plaintextFooter := range []bool{false, true} {
			for _, columns := range []string{"--encrypt-all-columns", "--writer-column-key=tag=@footer-key", "--write-crc"} {
				path := encrypted(t, original, columns, "--encryption-algorithm", algorithm, fmt.Sprint("--plaintext-footer=", plaintextFooter))
				ours = append(ours, []any{path, original, footerKey})
			}
			// In a plaintext footer PyArrow misnames CTR, and cannot read the file itself.
			if !plaintextFooter || algorithm == "AES-GCM-V1" {
				theirs = append(theirs, []any{temp(t, "theirs"), original, footerKey, strings.ReplaceAll(algorithm, "-", "_"), plaintextFooter})
			}
		}
	}
	pyarrow(t, "same_tables", ours)
	pyarrow(t, "encrypt", theirs)
	for _, call := range theirs {
		equal(t, fmt.Sprint(call[3:]), rows(t, call[0].(string), "--footer-key", footerKey, "-k", "450"), readingLines(450, 1000))
	}
}

func TestMissingAndWrongKeysAreNamed(t *testing.T) {
	original := readings(t, 0, 10)
	sealed := encrypted(t, original, "--writer-column-key", "tag="+columnKey)
	signed := encrypted(t, original, "--writer-column-key", "tag="+columnKey, "--plaintext-footer")

	refused(t, "is encrypted: give its footer key", "row-count", sealed)
	refused(t, "is encrypted and its footer cannot be decrypted", "row-count", sealed, "--footer-key", columnKey)
	refused(t, "--column-key tag=KEY", "cat", sealed, "--footer-key", footerKey)
	refused(t, `column "tag" cannot be decrypted`, "cat", sealed, "--footer-key", footerKey, "--column-key", "tag="+footerKey)
	contains(t, run(t, "meta", sealed, "--footer-key", footerKey), `"EncryptionMode":"COLUMN_KEY"`)

	equal(t, "rows without keys", run(t, "row-count", signed), "10\n")
	equal(t, "a plaintext column without keys", rows(t, signed, "--columns", "n", "-l", "1"), "{\"n\":0}\n")
	refused(t, `column "tag" needs its key`, "inspect", signed, "--row-group", "0", "--column-chunk", "1")
	equal(t, "key metadata", run(t, "meta", "--show-key-metadata", signed), `{"Columns":[{"PathInSchema":["tag"],"EncryptionMode":"COLUMN_KEY"}]}`+"\n")
	refused(t, "is not encrypted", "meta", "--show-key-metadata", original)

	altered := write(t, "altered", strings.Replace(read(t, signed), "parqflow version", "parqflaw version", 1))
	refused(t, "signature does not match", "row-count", altered, "--footer-key", footerKey)
}

func TestKeyFiles(t *testing.T) {
	original := readings(t, 0, 10)
	file := write(t, "keys", fmt.Sprintf(`{"footer_key": %q, "column_keys": {"codes/list/element": %q, "n": "@footer-key"}}`, footerKey, columnKey))
	path := produce(t, "transcode", "-s", original, "--writer-key-file", file, "--field-delimiter", "/")
	equal(t, "rows", rows(t, path, "--key-file", file, "--field-delimiter", "/"), readingLines(0, 10))
	refused(t, "cannot be decrypted", "cat", path, "--key-file", file, "--footer-key", columnKey)
	refused(t, "only the fields", "cat", path, "--key-file", write(t, "keys", `{"footer": "x"}`))
	refused(t, "trailing data", "cat", path, "--key-file", write(t, "keys", `{} {}`))
}

func TestBadKeysAreRefusedAndNeverQuoted(t *testing.T) {
	original, out := readings(t, 0, 10), temp(t, "out")
	short, unpadded := base64.StdEncoding.EncodeToString([]byte("a short secret")), strings.TrimRight(footerKey, "=")
	for want, flags := range map[string][]string{
		"16, 24 or 32":                 {"--writer-footer-key", short},
		"base64 with padding":          {"--writer-footer-key", unpadded},
		"needs --writer-footer-key":    {"--encrypt-all-columns"},
		"column.path=KEY":              {"--writer-footer-key", footerKey, "--writer-column-key", footerKey},
		`did you mean "tag"`:           {"--writer-footer-key", footerKey, "--writer-column-key", "Tag=" + footerKey},
		"two keys":                     {"--writer-footer-key", footerKey, "--writer-column-key", "n=" + footerKey, "--writer-column-key", "n=" + footerKey},
		"AES-GCM-V1 or AES-GCM-CTR-V1": {"--encryption-algorithm", "ROT13"},
	} {
		if message := refused(t, want, append([]string{"transcode", "-s", original, out}, flags...)...); strings.Contains(message, unpadded) || strings.Contains(message, short) {
			t.Errorf("a key is in %q", message)
		}
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("a refused command left a file")
	}
}

func TestFilesEncryptedByArrowInCPlusPlus(t *testing.T) {
	t.Chdir(testenv.Shared(t, "parquet", "tools"))
	want := rows(t, "uniform-encryption.parquet", "--key-file", "key-file-all.json")
	equal(t, "rows", strings.Count(want, "\n"), 50)
	for name, keys := range map[string]string{"columns": "all", "footer": "all", "aad": "aad"} {
		equal(t, name, rows(t, "encrypted-"+name+".parquet", "--key-file", "key-file-"+keys+".json"), want)
	}
	refused(t, "--aad-prefix", "cat", "encrypted-aad.parquet", "--key-file", "key-file-all.json")
}
