package influx

import (
	"bytes"
	"encoding/gob"
	"fmt"
)

const resultVersion = 1

// savedResult is a Result as it is kept on disk, after a byte with its version.
type savedResult struct {
	Heads []Table
	Kinds [][]Kind
	Bits  [][]int64
	Texts []string
}

// AppendBinary appends the result in a form that keeps every type.
func (r *Result) AppendBinary(dst []byte) ([]byte, error) {
	saved := savedResult{Texts: r.texts}
	for _, b := range r.blocks {
		saved.Heads, saved.Kinds, saved.Bits = append(saved.Heads, b.head), append(saved.Kinds, b.kinds), append(saved.Bits, b.bits)
	}
	out := bytes.NewBuffer(append(dst, resultVersion))
	err := gob.NewEncoder(out).Encode(saved)
	return out.Bytes(), err
}

// UnmarshalBinary reads what AppendBinary wrote.
func (r *Result) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != resultVersion {
		return fmt.Errorf("saved InfluxDB rows are not in version %d of their format", resultVersion)
	}
	var saved savedResult
	if err := gob.NewDecoder(bytes.NewReader(data[1:])).Decode(&saved); err != nil {
		return fmt.Errorf("saved InfluxDB rows: %w", err)
	}
	*r = Result{texts: saved.Texts}
	for i, head := range saved.Heads {
		b := &block{head: head, kinds: saved.Kinds[i], bits: saved.Bits[i]}
		r.blocks, r.rows, r.cells = append(r.blocks, b), r.rows+b.len(), r.cells+len(b.bits)
	}
	return nil
}
