package contextstore

import (
	"bytes"
	"testing"
)

func FuzzSavedContext(f *testing.F) {
	f.Add([]byte(`{"global":{"a":[1,2.0,{"$buffer":"AP8="},{"$date":[1800000000,5]},{"$number":"NaN"}]}}`))
	f.Add([]byte(`{"node:n":{"$object":{"$x":{"$json":{"$date":1}}}},"flow:f":7}`))
	f.Fuzz(func(t *testing.T, state []byte) {
		contexts, err := decodeContexts(state)
		if err != nil {
			return
		}
		saved := encodeContexts(contexts)
		contexts, err = decodeContexts(saved)
		if err != nil || !bytes.Equal(encodeContexts(contexts), saved) {
			t.Errorf("%s came back as %s, %v", saved, encodeContexts(contexts), err)
		}
	})
}
