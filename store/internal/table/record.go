package table

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/version"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

const (
	// recordKey names our entry among a footer's keys and values.
	recordKey     = "parqflow"
	recordVersion = 1
	// creator is the store's name in a footer's created_by.
	creator = "store"
)

var createdBy = version.CreatedBy(creator)

func createdByStore(text string) bool {
	return text == wire.CreatedByStore1 || strings.HasPrefix(text, "parqflow version ") && strings.HasSuffix(text, "(build "+creator+")")
}

// record is what a footer keeps for us. docs/contributing/storage.md describes it.
type record struct {
	Version   int                     `json:"version"`
	Key       []string                `json:"key,omitempty"`
	Undecided []string                `json:"undecided,omitempty"`
	Declared  []string                `json:"declared,omitempty"`
	Pinned    []string                `json:"pinned,omitempty"`
	Codec     format.CompressionCodec `json:"codec"`
	Plain     bool                    `json:"plain,omitempty"`
	// Bounds are the first and the last key of each row group.
	Bounds [][]byte `json:"bounds,omitempty"`
	// Layout is a checksum of the row groups' sizes.
	Layout uint32          `json:"layout"`
	Notes  json.RawMessage `json:"notes,omitempty"`
}

func addToLayout(sum uint32, rows, size int64) uint32 {
	return crc32.Update(sum, crc32.IEEETable, binary.AppendVarint(binary.AppendVarint(nil, rows), size))
}

func recordOf(v *Version) wire.KeyValue {
	r := record{Version: recordVersion, Key: v.Key, Codec: v.Codec, Plain: v.Plain, Notes: v.Notes}
	for _, field := range v.Fields {
		r.Undecided = appendIf(r.Undecided, field.Name, field.Undecided)
		r.Declared = appendIf(r.Declared, field.Name, field.Declared)
		r.Pinned = appendIf(r.Pinned, field.Name, field.Pinned)
	}
	for _, g := range v.groups {
		r.Layout = addToLayout(r.Layout, int64(g.rows), g.size())
		if len(v.Key) > 0 {
			r.Bounds = append(r.Bounds, g.first, g.last)
		}
	}
	text, _ := json.Marshal(r) // plain data always encodes
	return wire.KeyValue{Key: recordKey, Value: new(string(text))}
}

func appendIf(names []string, name string, condition bool) []string {
	if condition {
		return append(names, name)
	}
	return names
}

func (f *File) readRecord() error {
	r := &f.record
	for _, entry := range f.file.Footer.KeyValues {
		if isOurPandasEntry(entry) {
			continue
		}
		if entry.Key != recordKey {
			f.Others = append(f.Others, entry)
		} else if err := json.Unmarshal([]byte(wire.Or(entry.Value)), r); err != nil {
			return fmt.Errorf("%s has a damaged %s entry in its footer: %w", f.file.Name, recordKey, errors.ErrUnsupported)
		}
	}
	if r.Version > recordVersion {
		return fmt.Errorf("%s was written by a later parqflow, in format %d: %w", f.file.Name, r.Version, errors.ErrUnsupported)
	}
	var layout uint32
	for _, group := range f.file.Groups {
		layout = addToLayout(layout, group.Rows, group.Compressed)
	}
	f.Notes = r.Notes
	if !slices.ContainsFunc(r.Key, func(name string) bool { return columnar.IndexOf(f.Fields, name) < 0 }) {
		f.Key = r.Key
	}
	f.storeLayout = r.Version > 0 && r.Layout == layout && createdByStore(wire.Or(f.file.Footer.CreatedBy)) &&
		len(f.Key) == len(r.Key) && (len(r.Key) == 0 || len(r.Bounds) == 2*len(f.file.Groups))
	if !f.storeLayout {
		return nil
	}
	f.Codec, f.Plain = r.Codec, r.Plain
	for i := range f.Fields {
		field := &f.Fields[i]
		field.Undecided = slices.Contains(r.Undecided, field.Name)
		field.Declared = slices.Contains(r.Declared, field.Name)
		field.Pinned = slices.Contains(r.Pinned, field.Name)
	}
	return nil
}

func sortsAlike(a, b schema.Field) bool {
	return rowkey.Class(a.Type) == rowkey.Class(b.Type) && a.Local == b.Local
}

// TailSize is the number of bytes from the start of the footer to the end of the file.
func (f *File) TailSize() int64 { return f.file.FooterSize + 8 }
