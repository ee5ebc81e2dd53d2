package catalog

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// KeyDigests returns a function that names the key of a row for [IfAbsentRows]. Widening a column leaves the name as it is.
func KeyDigests(batch *schema.Batch, key []string) func(row int) string {
	columns := make([]*schema.Column, len(key))
	for i, name := range key {
		columns[i] = batch.Column(name)
	}
	var text []byte
	return func(row int) string {
		text = text[:0]
		for _, column := range columns {
			if column.Type.IsTimestamp() {
				moment, _ := column.Time(row)
				text = moment.UTC().AppendFormat(text, time.RFC3339Nano)
			} else {
				text = column.AppendText(text, row)
			}
			text = binary.BigEndian.AppendUint32(text, uint32(len(text)))
		}
		sum := sha256.Sum256(text)
		return base64.RawStdEncoding.EncodeToString(sum[:9])
	}
}
