package contextstore

import (
	"maps"
	"slices"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/taggedjson"
)

func encodeContexts(contexts map[string]*value.Object) []byte {
	all := &value.Object{}
	for _, key := range slices.Sorted(maps.Keys(contexts)) {
		if contexts[key].Len() > 0 {
			all.Set(key, contexts[key])
		}
	}
	if all.Len() == 0 {
		return nil
	}
	return taggedjson.Append(nil, all)
}

func decodeContexts(state []byte) (map[string]*value.Object, error) {
	contexts := map[string]*value.Object{}
	if len(state) == 0 {
		return contexts, nil
	}
	all, err := taggedjson.Parse(state)
	for key, values := range value.AsObject(all).All() {
		contexts[key] = value.AsObject(values)
	}
	return contexts, err
}
