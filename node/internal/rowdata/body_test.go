package rowdata

import (
	"io"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/schema"
)

func TestTheCheckedChunkIsTheOneThatIsStored(t *testing.T) {
	for _, count := range []int{1, 30_000} {
		data, options := []byte("n,note\n"+strings.Repeat("1,"+strings.Repeat("x", 80)+"\n", count)), new(schema.Options)
		sent, unpacked := &Body{Data: data}, &Body{Data: data}
		checked, err := sent.FirstChunk(schema.Origin{}, options)
		if err != nil {
			t.Fatal(err)
		}
		decoded, _ := sent.Detach()
		unpacked.Attach(decoded)
		source, err := unpacked.Source(schema.Origin{}, options)
		if err != nil {
			t.Fatal(err)
		}
		if stored, err := source.Next(); stored != checked {
			t.Errorf("%d rows were decoded again (%v)", count, err)
		}
		_ = source.(io.Closer).Close()
	}
}
