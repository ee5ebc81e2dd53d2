// Package flowfile reads Node-RED flow files. It expands tabs, groups and subflows into a flat list of wired nodes,
// resolves environment variables, and masks and restores secrets. It runs nothing.
package flowfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/parqflow/parqflow/flow/internal/config"
	"github.com/parqflow/parqflow/flow/value"
)

// Types returns the declared properties of a node type, and whether the type is known.
type Types func(kind string) ([]config.Property, bool)

// File is a parsed flow file. Nothing changes it.
type File struct {
	definitions []*value.Object
	byID        map[string]*value.Object
}

// Defines reports whether the file has a node, tab or subflow instance with an id, be it disabled.
// An id within a subflow starts with that of its instance.
func (f *File) Defines(id string) bool {
	if f.byID[id] != nil {
		return true
	}
	for i := range id {
		if id[i] == '-' && f.byID[id[:i]] != nil && f.Defines(id[i+1:]) {
			return true
		}
	}
	return false
}

// Parse takes a Node-RED export: an array of nodes, or an object that has one under "flows".
func Parse(data []byte) (*File, error) {
	parsed, err := value.Parse(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil {
		return nil, fmt.Errorf("the flow file is not valid JSON: %w", err)
	}
	if wrapper, ok := parsed.(*value.Object); ok {
		parsed, _ = wrapper.Get("flows")
	}
	items, ok := parsed.([]any)
	if !ok {
		return nil, errors.New("the flow file must be a JSON array of nodes, as Node-RED exports it")
	}
	f := &File{byID: map[string]*value.Object{}}
	for i, item := range items {
		definition := value.AsObject(item)
		id := definition.Text("id")
		if id == "" || definition.Text("type") == "" {
			return nil, fmt.Errorf(`item %d of the flow file is not a node: it needs the texts "id" and "type"`, i+1)
		}
		if f.byID[id] != nil {
			return nil, fmt.Errorf("two nodes have the id %q", id)
		}
		f.byID[id] = definition
		f.definitions = append(f.definitions, definition)
	}
	return f, nil
}

// With returns a file of f's nodes followed by those of another flow file.
func (f *File) With(other []byte) (*File, error) {
	more, err := Parse(other)
	if err != nil {
		return nil, err
	}
	return Parse(format(slices.Concat(f.definitions, more.definitions)))
}

// format writes nodes as Node-RED writes a flow file.
func format(definitions []*value.Object) []byte {
	items := make([]any, len(definitions))
	for i, definition := range definitions {
		items[i] = definition
	}
	return append(value.Encoder{Indent: "    "}.Append(nil, items), '\n')
}

// Revision names the content of a flow file.
func Revision(flows []byte) string {
	sum := sha256.Sum256(flows)
	return hex.EncodeToString(sum[:8])
}

func isTrue(definition *value.Object, key string) bool {
	v, _ := definition.Get(key)
	return v == true || v == "true"
}
