package influx

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/parqflow/parqflow/internal/schema/influx"
)

// batch is the rows of one message of the archive node.
type batch struct {
	rows        *influx.Result
	start, stop time.Time
	// guard is shared by the batches of a slice.
	guard *influx.KeyGuard
}

func (b batch) pack() []byte {
	data := binary.LittleEndian.AppendUint64(nil, uint64(b.start.UnixNano()))
	data = binary.LittleEndian.AppendUint64(data, uint64(b.stop.UnixNano()))
	data, _ = b.rows.AppendBinary(data) // it writes plain slices to memory
	return data
}

func unpackBatch(data []byte) (batch, error) {
	const header = 16
	if len(data) < header {
		return batch{}, errors.New("the inbox entry is not a batch of InfluxDB rows")
	}
	at := func(i int) time.Time { return time.Unix(0, int64(binary.LittleEndian.Uint64(data[i:]))) }
	b := batch{rows: &influx.Result{}, start: at(0), stop: at(8), guard: &influx.KeyGuard{}}
	return b, b.rows.UnmarshalBinary(data[header:])
}
