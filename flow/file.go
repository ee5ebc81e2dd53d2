package flow

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/parqflow/parqflow/flow/value"
)

// file is a parsed flow file. Nothing changes it.
type file struct {
	definitions []*value.Object
	byID        map[string]*value.Object
}

// parseFile takes a Node-RED export: an array of nodes, or an object that has one under "flows".
func parseFile(data []byte) (*file, error) {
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
	f := &file{byID: map[string]*value.Object{}}
	for i, item := range items {
		definition := asObject(item)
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

// format writes nodes as Node-RED writes a flow file.
func format(definitions []*value.Object) []byte {
	items := make([]any, len(definitions))
	for i, definition := range definitions {
		items[i] = definition
	}
	return append(value.Encoder{Indent: "    "}.Append(nil, items), '\n')
}

func revision(flows []byte) string {
	sum := sha256.Sum256(flows)
	return hex.EncodeToString(sum[:8])
}

func isTrue(definition *value.Object, key string) bool {
	v, _ := definition.Get(key)
	return v == true || v == "true"
}
