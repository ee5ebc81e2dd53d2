package sparkplug

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/parqflow/parqflow/flow/value"
)

const (
	// maxExpanded bounds a compressed payload.
	maxExpanded = 16 << 20
	// maxDecoded bounds the memory that the rows of one payload take. A few bytes can stand for a row.
	maxDecoded = 64 << 20
	// rowSize and elementSize estimate the memory of a row, and of each element of an array in it.
	rowSize, elementSize = 400, 24
	// maxMetrics is the most that one payload can hold.
	maxMetrics = maxDecoded / rowSize
)

var errTooLarge = fmt.Errorf("its rows would take more than %d MiB; have the edge node send fewer metrics at a time", maxDecoded>>20)

// errNoBirth is data that cannot be read without the birth that declared its metrics.
var errNoBirth = errors.New("no birth that is known to hold for this message has declared it; a retry reads it if the births before and after it agree")

// row is one reading.
type row struct {
	*metric
	decoded any
	digest  uint64 // of the value and its quality
	repeat  int
}

var rowKeys = []string{"timestamp", "group", "node", "device", "name", "type", "value", "historical", "repeat"}

func (r *row) object(from topic) *value.Object {
	object := value.ObjectOf(rowKeys, []any{timeOf(r.time), from.group, from.node, from.device, r.name, r.kind.String(), r.decoded, r.historical, int64(r.repeat)})
	if r.quality != nil {
		object.Set("quality", r.quality)
	}
	return object
}

// rowMaker turns the metrics of one payload into rows.
type rowMaker struct {
	from  topic
	birth *birth // a birth message fills it in
	rows  []row
	size  int
}

// decodeRows returns a row for each metric. One that states no time, in a payload that states none, gets received.
func decodeRows(from topic, p payload, declared *birth, received time.Time) ([]row, error) {
	maker := rowMaker{from: from, birth: declared}
	err := maker.add(p.metrics, "", cmp.Or(p.time, uint64(received.UnixMilli())), false, 0)
	return maker.rows, err
}

// add appends rows for metrics. The members of a template are named, and timed, after it.
func (r *rowMaker) add(metrics []metric, parent string, sent uint64, historical bool, depth int) error {
	for _, m := range metrics {
		if err := r.identify(&m, parent); err != nil {
			return err
		}
		r.size += m.decodedSize()
		if r.size > maxDecoded {
			return errTooLarge
		}
		m.time, m.historical = cmp.Or(m.time, sent), m.historical || historical
		if m.value.holds != holdsTemplate {
			if err := r.addRow(&m); err != nil {
				return fmt.Errorf("metric %q: %w", m.name, err)
			}
			continue
		}
		members, err := parseTemplate(m.value.bytes, depth)
		if err == nil {
			err = r.add(members, m.name+"/", m.time, m.historical, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *metric) decodedSize() int {
	perByte := 1
	switch {
	case m.value.holds == holdsTemplate:
		perByte = 0 // its members count for themselves
	case m.kind == typeBooleanArray:
		perByte = 8 * elementSize
	case m.kind >= typeInt8Array || m.value.holds == holdsDataSet:
		perByte = elementSize
	}
	return rowSize + len(m.name) + min(len(m.value.bytes), maxDecoded/max(perByte, 1)+1)*perByte
}

// identify gives m its full name and its type, and in a birth records them.
func (r *rowMaker) identify(m *metric, parent string) error {
	switch {
	case m.name != "":
		m.name = parent + m.name
	case !m.hasAlias:
		return errors.New("the payload is not Sparkplug B: a metric has neither name nor alias")
	default:
		m.name = r.birth.Names[m.alias]
		if m.name == "" {
			return fmt.Errorf("%s sent the alias %d, and %w", r.from.sender(), m.alias, errNoBirth)
		}
	}
	m.kind = cmp.Or(m.kind, r.birth.Types[m.name])
	if r.from.isBirth() {
		r.birth.Types[m.name] = m.kind
		if m.hasAlias {
			r.birth.Names[m.alias] = m.name
		}
	}
	return nil
}

func (r *rowMaker) addRow(m *metric) (err error) {
	var v any
	if !m.null {
		if holds := m.value.holds; m.kind == typeUnknown && (holds == holdsInt || holds == holdsLong || holds == holdsBytes) {
			return fmt.Errorf("its type is unknown: %w", errNoBirth)
		}
		v, err = m.value.decode(m.kind)
		if err != nil {
			return err
		}
	}
	digest := crc32.ChecksumIEEE(value.AppendJSON(value.AppendJSON(nil, m.quality), v))
	r.rows = append(r.rows, row{metric: m, decoded: v, digest: uint64(digest)})
	return nil
}
