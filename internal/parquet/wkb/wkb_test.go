package wkb

import (
	"encoding/json"
	"testing"

	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkbcommon"
	"github.com/twpayne/go-geom/encoding/wkt"
)

var examples = map[string]string{
	"POINT (1 2.5)":                              `{"type":"Point","coordinates":[1,2.5]}`,
	"POINT EMPTY":                                `{"type":"Point","coordinates":[]}`,
	"POINT M (1 2 3)":                            `{"type":"Point","coordinates":[1,2,null,3]}`,
	"LINESTRING ZM (1 2 3 4, 5 6 7 8)":           `{"type":"LineString","coordinates":[[1,2,3,4],[5,6,7,8]]}`,
	"MULTIPOINT Z (1 2 3)":                       `{"type":"MultiPoint","coordinates":[[1,2,3]]}`,
	"MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))":      `{"type":"MultiPolygon","coordinates":[[[[0,0],[1,0],[1,1],[0,0]]]]}`,
	"GEOMETRYCOLLECTION (LINESTRING (0 0, 1 1))": `{"type":"GeometryCollection","geometries":[{"type":"LineString","coordinates":[[0,0],[1,1]]}]}`,
}

func encode(t testing.TB, text string) []byte {
	shape, err := wkt.Unmarshal(text)
	if err != nil {
		t.Fatal(err)
	}
	data, err := wkb.Marshal(shape, wkb.XDR, wkbcommon.WKBOptionEmptyPointHandling(wkbcommon.EmptyPointHandlingNaN))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestGeoJSON(t *testing.T) {
	for text, want := range examples {
		data := encode(t, text)
		if shape, ok := Decode(data); !ok || string(shape.AppendGeoJSON(nil)) != want {
			t.Errorf("%s became %+v", text, shape)
		}
		if _, ok := Decode(data[:len(data)-1]); ok {
			t.Errorf("%s was taken without its last byte", text)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for text := range examples {
		f.Add(encode(f, text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if shape, ok := Decode(data); ok && !json.Valid(shape.AppendGeoJSON(nil)) {
			t.Fatalf("%s is not JSON", shape.AppendGeoJSON(nil))
		}
	})
}
