package importer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema"
)

// readLines reads an object from each line that is not blank.
func (t *table) readLines(r io.Reader) error {
	if t.MaxLine < 1 {
		return errors.New("--jsonl-max-line-size must be at least 1")
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, min(t.MaxLine, 1<<20)), max(t.MaxLine, t.MaxLine+len("\r\n")))
	number := 1
	for ; lines.Scan() && len(lines.Bytes()) <= t.MaxLine; number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := t.addRecord(line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) || len(lines.Bytes()) > t.MaxLine {
		return fmt.Errorf("line %d is longer than %d bytes; raise --jsonl-max-line-size", number, t.MaxLine)
	}
	return lines.Err()
}

// readJSON reads an array of objects, or objects one after another, holding one at a time.
func (t *table) readJSON(r *bufio.Reader) error {
	head, _ := r.Peek(r.Size()) // a failure shows again when the decoder reads
	head = bytes.TrimSpace(head)
	if len(head) == 0 {
		return errors.New("it is empty, and JSON input is an array of objects")
	}
	isArray, decoder := head[0] == '[', json.NewDecoder(r)
	if isArray {
		_, _ = decoder.Token() // the bracket
	}
	var record json.RawMessage
	for number := 1; decoder.More(); number++ {
		err := decoder.Decode(&record)
		if err == nil {
			err = t.addRecord(record)
		} else {
			err = fmt.Errorf("it is not valid JSON: %w", err)
		}
		if err != nil {
			return fmt.Errorf("record %d: %w", number, err)
		}
	}
	if isArray {
		if _, err := decoder.Token(); err != nil {
			return fmt.Errorf("its array is not closed: %w", err)
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the end of its JSON")
	}
	return nil
}

func (t *table) addRecord(record []byte) error {
	if err := value.Validate(record, schema.DefaultMaxDepth); err != nil {
		var syntax *value.SyntaxError
		if errors.As(err, &syntax) {
			return fmt.Errorf("it is not valid JSON: %s", syntax.Reason)
		}
		return err
	}
	if t.EnforceUTF8 && !isUnicode(record) {
		return errors.New("it is not valid UTF-8, or escapes half of a surrogate pair")
	}
	if err := t.addGroup(t.root, record, 0); err != nil {
		return err
	}
	return t.endRow(len(record))
}
