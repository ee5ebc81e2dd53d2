package decode

import (
	"bytes"
	"encoding/binary"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	htmlcharset "golang.org/x/net/html/charset"

	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/jsonrows"
)

// sniffSize is how much of an input decides its format.
const sniffSize = 64 << 10

// formatBare is a payload that is one value.
const formatBare = "bare"

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zipMagic  = []byte("PK\x03\x04")
)

// hinted returns the format that the options state or, failing that, that the content type or name suggests.
func (r *reader) hinted() string {
	if stated := r.options.InputFormat; stated != "" && stated != option.FormatAuto {
		return stated
	}
	switch media := strings.ToLower(r.from.ContentType); {
	case strings.Contains(media, "json"):
		return option.FormatJSON
	case strings.Contains(media, "csv"), strings.Contains(media, "tab-separated"):
		return option.FormatCSV
	}
	switch path.Ext(strings.TrimSuffix(strings.ToLower(r.from.Name), ".gz")) {
	case ".json", ".jsonl", ".ndjson":
		return option.FormatJSON
	case ".csv", ".tsv", ".dat":
		return option.FormatCSV
	}
	return ""
}

// sniff names the format of text from its start. The content counts for more than a hint, since clients send all kinds of those.
func (r *reader) sniff(head []byte) string {
	if stated := r.options.InputFormat; stated != "" && stated != option.FormatAuto {
		return stated
	}
	whole := unsafecast.String(head)
	head = head[:min(len(head), sniffSize)]
	for _, added := range slices.Backward(addedFormats) {
		if added.Sniff(head, r.from) {
			return added.Name
		}
	}
	text := strings.TrimSpace(unsafecast.String(head))
	if text == "" || text[0] == '{' {
		return option.FormatJSON
	}
	hint := r.hinted()
	switch bare := (r.from.Bare || r.from.Topic != "") && hint != option.FormatCSV; {
	case bare && text[0] == '[' && jsonrows.Scalars(whole, mostBareValues) != nil:
		return formatBare
	case text[0] == '[' && (hint != option.FormatCSV || strings.HasPrefix(strings.TrimSpace(text[1:]), "{")):
		return option.FormatJSON
	case bare && (delimited.Lines(text) == 0 || !strings.ContainsAny(text, ",;\t|") && r.options.Delimiter == 0 && delimited.Guess(text) != ' '):
		return formatBare
	case hint == option.FormatJSON, hint == "" && delimited.Lines(text) == 0 && jsonrows.IsScalar(text):
		return option.FormatJSON
	}
	return option.FormatCSV
}

var binaryFormats = []struct{ magic, advice string }{
	{"PAR1", "a Parquet file; combine such files with the merge command"},
	{"\xd0\xcf\x11\xe0", "an old Excel workbook (.xls) or one with a password; save it as .xlsx without a password, or as CSV"},
	{"%PDF-", "a PDF document; export the data as CSV"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; only gzip is read"},
	{"SQLite format", "an SQLite database; export the table as CSV"},
	{string(gzipMagic), "compressed with gzip twice; unpack it once"},
}

// checkText refuses an input that is binary, saying what it looks like.
func (r *reader) checkText(head []byte) error {
	if isSparkplug(head) {
		return fault.Errorf(fault.ErrMalformed, "the payload is not JSON: it looks like Sparkplug B, which is binary. Put a sparkplug decode node before the one that writes")
	}
	for _, format := range binaryFormats {
		if strings.HasPrefix(unsafecast.String(head), format.magic) && (format.magic != "PAR1" || hasControlBytes(head)) {
			return fault.Errorf(fault.ErrMalformed, "the input is %s", format.advice)
		}
	}
	if _, _, marked := htmlcharset.DetermineEncoding(head[:min(len(head), 3)], ""); !marked && r.options.Encoding == "" && hasControlBytes(head) {
		return fault.Errorf(fault.ErrMalformed, "the input is binary, not JSON, CSV or XLSX: it starts with the bytes % x. For UTF-16 without a byte order mark, set encoding=utf-16le or utf-16be", head[:min(len(head), 8)])
	}
	return nil
}

// hasControlBytes reports whether the first line has a byte that text does not. Later lines are left to the parsers, which say where.
func hasControlBytes(head []byte) bool {
	const enough = 512
	if bytes.HasPrefix(head, []byte(`{"`)) || bytes.HasPrefix(head, []byte(`[{`)) {
		return false
	}
	if len(head) > 1 && head[len(head)-1] == 0 && head[0] >= ' ' {
		head = head[:len(head)-1] // as ends a string in C
	}
	head = head[:min(len(head), enough)]
	if end := bytes.IndexByte(head, '\n'); end > 0 && utf8.Valid(head[:end]) {
		head = head[:end]
	}
	for _, c := range head {
		if c < ' ' && (c < '\t' || c > '\r') && c != 0x1a && c != 0x1b {
			return true
		}
	}
	return false
}

// isSparkplug recognises the start of its protobuf message: a timestamp in field 1, then a metric or the sequence number.
func isSparkplug(head []byte) bool {
	const timestampField, metricField, sequenceField = 1 << 3, 2<<3 | 2, 3 << 3
	if len(head) == 0 || head[0] != timestampField {
		return false
	}
	_, n := binary.Uvarint(head[1:])
	return n > 0 && n+1 < len(head) && (head[n+1] == metricField || head[n+1] == sequenceField)
}
