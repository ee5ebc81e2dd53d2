package chunk

import (
	"encoding/binary"
	"errors"

	"github.com/parqflow/parqflow/internal/parquet/parse"
	"github.com/parqflow/parqflow/internal/parquet/render"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/schema"
)

// AppendJSON implements [columnar.Codec].
func (f *Foreign) AppendJSON(dst []byte, stored string) []byte {
	vectors := f.unpack(&schema.Column{Texts: []string{stored}})
	return render.NewAssembler(render.Options{}.ScalarsOf(f.node.Parent), vectors).Append(dst, f.node)
}

// Parse implements [columnar.Codec].
func (f *Foreign) Parse(text string) (string, error) {
	if !f.node.IsFlat() {
		return "", errors.New("another program stored this column as a list, map or group, which new rows can only leave out")
	}
	value, err := parse.Options{Time: cell.ParseUTC}.For(f.node)(nil, text)
	packed := binary.LittleEndian.AppendUint32([]byte{0, f.node.Def}, uint32(len(value)))
	return string(append(append(packed, value...), endOfLeaf)), err
}
