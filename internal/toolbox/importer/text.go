package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 64 << 10

// open unpacks gzip, and decodes the character set that a byte order mark or the user names.
// Other bytes pass untouched, so that each value can be repaired or refused.
func open(r io.Reader, charset string) (text *bufio.Reader, err error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	r = buffered
	if head, _ := buffered.Peek(2); string(head) == "\x1f\x8b" {
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	decoding := encoding.Nop
	if charset != "" {
		if decoding, err = htmlindex.Get(charset); err != nil {
			return nil, fmt.Errorf("encoding %q: %w", charset, err)
		}
	}
	text = bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(decoding.NewDecoder())), bufferSize)
	// A failure to read shows again later.
	if head, _ := text.Peek(bufferSize); bytes.Contains(bytes.TrimSpace(head), []byte("\r")) && !bytes.Contains(head, []byte("\n")) {
		text = bufio.NewReaderSize(returnsAsNewlines{text}, bufferSize)
	}
	return text, nil
}

// returnsAsNewlines reads text whose lines end in a carriage return alone, as some loggers write it.
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// CheckUTF8 reads an input through, and fails unless it is UTF-8 or says what else it is.
func CheckUTF8(r io.Reader, charset string) error {
	text, err := open(r, charset)
	if err == nil {
		_, err = io.Copy(io.Discard, transform.NewReader(text, encoding.UTF8Validator))
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return errors.New("it is not valid UTF-8; name its character set with --option encoding=NAME")
	}
	return err
}
