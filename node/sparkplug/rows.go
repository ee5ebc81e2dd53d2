package sparkplug

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"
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
)

var errTooLarge = fmt.Errorf("its rows would take more than %d MiB; have the edge node send fewer metrics at a time", maxDecoded>>20)

// errNoBirth is data that cannot be read without the birth that declared its metrics.
var errNoBirth = errors.New("no birth has declared it; subscribe to the births too, and have the edge node send them again")

// topic is spBv1.0/GROUP/KIND/NODE or spBv1.0/GROUP/KIND/NODE/DEVICE, after any prefix that a bridge added.
type topic struct{ prefix, group, kind, node, device string }

const namespace = "spBv1.0/"

func parseTopic(text string) (topic, error) {
	prefix, rest, found := strings.Cut(text, namespace)
	levels := strings.Split(rest, "/")
	if levels[0] == "STATE" && len(levels) <= 2 || strings.HasPrefix(text, "STATE/") { // older hosts publish theirs outside the namespace
		return topic{kind: "STATE"}, nil
	}
	if !found || len(levels) < 3 || len(levels) > 4 {
		return topic{}, fmt.Errorf("msg.topic is %q, and a Sparkplug B topic is spBv1.0/GROUP/KIND/NODE or spBv1.0/GROUP/KIND/NODE/DEVICE", text)
	}
	levels = append(levels, "")
	return topic{prefix, levels[0], levels[1], levels[2], levels[3]}, nil
}

func (t topic) isBirth() bool { return t.kind == "NBIRTH" || t.kind == "DBIRTH" }
func (t topic) isData() bool  { return t.kind == "NDATA" || t.kind == "DDATA" }

// edge is the start of the sender of an edge node and of all its devices.
func (t topic) edge() string   { return t.group + "/" + t.node + "/" }
func (t topic) sender() string { return t.edge() + t.device }

// birth is what a sender declared about its metrics.
type birth struct {
	Names map[uint64]string   `json:"names"` // by alias
	Types map[string]dataType `json:"types"` // by name
}

func newBirth() *birth { return &birth{map[uint64]string{}, map[string]dataType{}} }

// rowMaker turns the metrics of one payload into rows.
type rowMaker struct {
	from  topic
	birth *birth // a birth message fills it in
	rows  []any
	size  int
}

var rowKeys = []string{"timestamp", "group", "node", "device", "name", "type", "value", "historical"}

// decodeRows returns a row for each metric. One that states no time, in a payload that states none, gets received.
func decodeRows(from topic, data []byte, declared *birth, received time.Time) ([]any, error) {
	p, err := parsePayload(data)
	if err == nil && p.compressed {
		p, err = expand(p)
	}
	if errors.Is(err, errTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("the payload is not Sparkplug B: %w", err)
	}
	maker := rowMaker{from: from, birth: declared}
	err = maker.add(p.metrics, "", cmp.Or(p.time, uint64(received.UnixMilli())), false, 0)
	return maker.rows, err
}

// expand unpacks a payload that was wrapped with DEFLATE, or with the algorithm that its one metric names.
func expand(outer payload) (payload, error) {
	var reader io.Reader
	var err error
	if len(outer.metrics) > 0 && strings.EqualFold(string(outer.metrics[0].value.bytes), "GZIP") {
		reader, err = gzip.NewReader(bytes.NewReader(outer.body))
	} else {
		reader, err = zlib.NewReader(bytes.NewReader(outer.body))
	}
	if err != nil {
		return payload{}, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxExpanded+1))
	if err != nil {
		return payload{}, err
	}
	if len(data) > maxExpanded {
		return payload{}, fmt.Errorf("it expands past %d MiB", maxExpanded>>20)
	}
	return parsePayload(data)
}

// add appends rows for metrics. The members of a template are named, and timed, after it.
func (r *rowMaker) add(metrics []metric, parent string, sent uint64, historical bool, depth int) error {
	for _, m := range metrics {
		if err := r.identify(&m, parent); err != nil {
			return err
		}
		if r.size += m.decodedSize(); r.size > maxDecoded {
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
		if m.name = r.birth.Names[m.alias]; m.name == "" {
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
		if v, err = m.value.decode(m.kind); err != nil {
			return err
		}
	}
	row := value.ObjectOf(rowKeys, []any{timeOf(m.time), r.from.group, r.from.node, r.from.device, m.name, m.kind.String(), v, m.historical})
	if m.quality != nil {
		row.Set("quality", m.quality)
	}
	r.rows = append(r.rows, row)
	return nil
}
