package mqtt

import (
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

// An inbox entry is a byte of flags, the topic, its entryProperties, from version 2 on the
// publisher's id, and the payload. All fields but the payload follow their length, a varint.
// The high half of the flags is the format's version.
const (
	flagQoS      = 0x03
	flagRetain   = 0x04
	flagTooLarge = 0x08
	entryVersion = 2
)

// entryProperties is the JSON of an entry.
type entryProperties struct {
	protocol.Properties
	Duplicate bool `json:"duplicate,omitempty"`
	// PacketID is kept at QoS 2.
	PacketID uint16 `json:"packetID,omitempty"`
}

var errEntry = errors.New("the inbox entry is not an MQTT message; another kind of node had this id when it came")

// appendHead appends all of an entry but its payload.
func appendHead(dst []byte, d *protocol.Delivery, qos byte, retain bool) []byte {
	flags := entryVersion<<4 | qos
	if retain {
		flags |= flagRetain
	}
	if d.TooLarge {
		flags |= flagTooLarge
	}
	var properties []byte
	var id uint16
	if qos == 2 {
		id = d.PacketID
	}
	if p := &d.Properties; id != 0 || d.Duplicate || p.ContentType != "" || p.ResponseTopic != "" || p.CorrelationData != nil || p.Expiry != nil || p.UTF8 || p.User != nil {
		properties, _ = json.Marshal(entryProperties{d.Properties, d.Duplicate, id}) // it holds nothing that JSON lacks
	}
	return appendSized(appendSized(appendSized(append(dst, flags), d.Topic), properties), d.Publisher)
}

// parseEntry returns a delivery whose payload is part of data.
func parseEntry(data []byte) (d protocol.Delivery, err error) {
	if len(data) == 0 {
		return d, errEntry
	}
	flags, version := data[0], data[0]>>4
	topic, rest := cutSized(data[1:])
	properties, rest := cutSized(rest)
	var publisher []byte
	if version == entryVersion {
		publisher, rest = cutSized(rest)
	}
	if version == 0 || version > entryVersion || rest == nil {
		return d, errEntry
	}
	d.Message = protocol.Message{Topic: string(topic), Payload: rest, QoS: flags & flagQoS, Retain: flags&flagRetain != 0}
	d.TooLarge, d.Publisher = flags&flagTooLarge != 0, string(publisher)
	if len(properties) > 0 {
		var p entryProperties
		if json.Unmarshal(properties, &p) != nil {
			return d, errEntry
		}
		d.Properties, d.Duplicate, d.PacketID = p.Properties, p.Duplicate, p.PacketID
	}
	return d, nil
}

func appendSized[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// cutSized returns a nil rest if data does not start with a whole field.
func cutSized(data []byte) (field, rest []byte) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil
	}
	return data[n:][:size], data[n:][size:]
}
