package mqtt

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
)

var (
	messageKeys   = []string{"topic", "payload", "qos", "retain", "_msgid"}
	publisherKeys = []string{"topic", "payload", "qos", "retain", "clientId", "_msgid"}
)

// fillMessage gives m the properties of an MQTT message, also where it returns an error about the payload.
func fillMessage(m *flow.Msg, got *protocol.Delivery, dataType string) error {
	payload, err := decodePayload(&got.Message, dataType)
	if got.Publisher == "" {
		m.Object = value.ObjectOf(messageKeys, []any{got.Topic, payload, int64(got.QoS), got.Retain, flow.NewID()})
	} else {
		m.Object = value.ObjectOf(publisherKeys, []any{got.Topic, payload, int64(got.QoS), got.Retain, got.Publisher, flow.NewID()})
	}
	setProperties(m, &got.Properties)
	return err
}

// decodePayload returns msg.payload. JSON is left unparsed. With an error it returns the bytes.
func decodePayload(m *protocol.Message, dataType string) (any, error) {
	declared := declaredType(m.ContentType)
	switch {
	case dataType == "base64":
		return base64.StdEncoding.EncodeToString(m.Payload), nil
	case dataType == "storable":
		return storable{m.Payload}, nil
	case dataType == "utf8":
		return string(m.Payload), nil
	case dataType == "json" || dataType == "auto-detect" && declared == "json":
		raw, err := value.NewRaw(m.Payload)
		if err != nil {
			return bytes.Clone(m.Payload), fmt.Errorf("the payload is not JSON: %w", err)
		}
		return raw, nil
	case dataType == "auto-detect" && declared == "" && len(m.Payload) > 0 && (m.Payload[0] == '{' || m.Payload[0] == '['):
		return unchecked(m.Payload), nil
	case dataType == "buffer" || declared == "buffer" || !utf8.Valid(m.Payload):
		return bytes.Clone(m.Payload), nil
	case dataType == "auto-detect" && declared == "":
		return unchecked(m.Payload).Check(), nil
	}
	return string(m.Payload), nil
}

// unchecked is a payload of the type auto-detect that nothing has scanned yet. A node that stores it
// reads it once, straight into columns; for any other node it is what Check returns.
type unchecked []byte

// Check returns the payload as unparsed JSON, else as text, else as a buffer.
func (u unchecked) Check() any {
	if !utf8.Valid(u) {
		return bytes.Clone([]byte(u))
	}
	if raw, err := value.NewRaw(u); err == nil {
		return raw
	}
	return string(u)
}

func (u unchecked) Value() any                    { return value.Resolve(u.Check()) }
func (u unchecked) AppendJSON(dst []byte) []byte  { return value.AppendJSON(dst, u.Check()) }
func (u unchecked) Member(key string) (any, bool) { return value.Member(u.Check(), key) }
func (u unchecked) Size() int                     { return len(u) }

// Bytes implements [rowdata.Payload].
func (u unchecked) Bytes() []byte { return u }

// Source implements [rowdata.Payload].
func (u unchecked) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	return rowdata.Decode(u, from, options)
}

var _ rowdata.Payload = storable{}

// storable is a payload that a file always takes: one that holds no rows becomes a row with its text or its bytes.
type storable struct{ unchecked }

// Copy returns the payload in memory of its own.
func (s storable) Copy() rowdata.Payload { return storable{bytes.Clone(s.unchecked)} }

// Source implements [rowdata.Payload].
func (s storable) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	data := []byte(s.unchecked)
	isText := utf8.Valid(data)
	if isText && len(bytes.TrimSpace(data)) > 0 {
		if rows := rowsIn(renameFields(data, options.TopicColumn, options.ReceivedColumn), from, options); rows != nil {
			return rows, nil
		}
	}
	row := value.NewObject("value_text", string(data))
	if !isText || bytes.IndexByte(data, 0) >= 0 {
		row = value.NewObject("value_base64", base64.StdEncoding.EncodeToString(data))
	}
	return rowdata.Decode(value.AppendJSON(nil, row), from, options)
}

// rowsIn returns the rows of a payload, or nil if it is malformed or has none.
func rowsIn(data []byte, from schema.Origin, options *schema.Options) schema.Source {
	switch rows, err := schema.DecodeChunk(data, from, options); {
	case errors.Is(err, schema.ErrManyRows):
		if stream, err := schema.OpenBody(data, from, options); err == nil {
			return stream
		}
	case err != nil:
	case rows.Len() > 0:
		return rowdata.Own(rows)
	default:
		rows.Release()
	}
	return nil
}

// renameFields puts "payload." before the fields of JSON rows that have one of the names. A device's count
// of packets "received" must not stand in for the time of arrival, nor its "topic" for the message's.
func renameFields(data []byte, names ...string) []byte {
	mayOccur := func(name string) bool { return name != "" && bytes.Contains(data, []byte(name)) }
	if !slices.ContainsFunc(names, mayOccur) {
		return data
	}
	whole, err := value.NewRaw(data)
	if err != nil {
		return data
	}
	if value.Kind(whole) != "array" {
		return value.AppendJSON(nil, renamedRow(whole, names))
	}
	var rows []any
	for _, row := range whole.Members() {
		rows = append(rows, renamedRow(row, names))
	}
	return value.AppendJSON(nil, rows)
}

func renamedRow(row value.Raw, names []string) any {
	if value.Kind(row) != "object" {
		return row
	}
	renamed := new(value.Object)
	for name, member := range row.Members() {
		if name != "" && slices.Contains(names, name) {
			name = "payload." + name
		}
		renamed.Set(name, member)
	}
	return renamed
}

// declaredType sorts an MQTT 5 content type into json, text, buffer, or "" for one that says nothing.
func declaredType(contentType string) string {
	if contentType == "" {
		return ""
	}
	switch media, _, _ := mime.ParseMediaType(contentType); {
	case media == "application/json":
		return "json"
	case strings.HasPrefix(media, "text/") || media == "application/xml":
		return "text"
	case media == "application/octet-stream":
		return "buffer"
	}
	return ""
}

func setProperties(m *flow.Msg, p *protocol.Properties) {
	if p.ResponseTopic != "" {
		m.Set("responseTopic", p.ResponseTopic)
	}
	if p.CorrelationData != nil {
		m.Set("correlationData", p.CorrelationData)
	}
	if p.ContentType != "" {
		m.Set("contentType", p.ContentType)
	}
	if p.Expiry != nil {
		m.Set("messageExpiryInterval", int64(*p.Expiry))
	}
	if p.UTF8 {
		m.Set("payloadFormatIndicator", true)
	}
	if p.User != nil {
		user := new(value.Object)
		for _, u := range p.User {
			user.Set(u.Key, u.Value)
		}
		m.Set("userProperties", user)
	}
}
