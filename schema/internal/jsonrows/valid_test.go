package jsonrows

import (
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/schema/option"
)

func TestValidTakesWhatDecodeTakes(t *testing.T) {
	options := new(option.Options).OrDefaults()
	for _, text := range []string{
		`{"a":NaN}`, `[{"a":-inf},{"a":[nan]}]`, "{\"a\":1}\n[{\"a\":2}] []\x00", `{"a":{"b":"\u00e9"}}`,
		`{"a":1},`, `[{"a":1},]`, `[{"a":1}`, `[1]`, `{"a":1} 2`, `{"a":none}`, `{"a":"b}`, `[[{"a":1}]]`,
	} {
		_, err := Decode(text, time.Time{}, options)
		if got := Valid(text, option.DefaultMaxDepth); got != (err == nil) {
			t.Errorf("%q: valid is %v, but decoding gives %v", text, got, err)
		}
	}
}
