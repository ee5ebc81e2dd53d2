// Package protocol holds what the MQTT client and broker have in common: messages, subscriptions and the rules for topics.
package protocol

import "bytes"

// MaxPacket is the size that every MQTT packet stays under.
const MaxPacket = 1 << 28

// Message is a published message.
type Message struct {
	Topic   string
	Payload []byte
	QoS     byte
	Retain  bool
	Properties
}

// Properties are what MQTT 5 adds to a message.
type Properties struct {
	ContentType     string         `json:"contentType,omitempty"`
	ResponseTopic   string         `json:"responseTopic,omitempty"`
	CorrelationData []byte         `json:"correlationData,omitempty"`
	Expiry          *uint32        `json:"expiry,omitempty"` // seconds
	UTF8            bool           `json:"utf8,omitempty"`
	User            []UserProperty `json:"user,omitempty"`
}

// UserProperty is a name and value that the sender chose.
type UserProperty struct{ Key, Value string }

// Delivery is a message that has come over a connection, and waits to be acknowledged.
type Delivery struct {
	Message
	// SubscriptionID is the ID of the subscription that matched, if Marked says that the broker tells.
	SubscriptionID int
	Marked         bool
	// TooLarge says that the payload was over the limit, and only its start is here.
	TooLarge bool
	// Publisher is the id of the client that sent it. Only a broker knows that.
	Publisher string

	PacketID  uint16 // zero at QoS 0
	Duplicate bool   // the sender may have sent it before
	From      Acknowledger
}

// Acknowledger is the connection over which a delivery came.
type Acknowledger interface {
	// Acknowledge queues a PUBACK or PUBREC. It never waits, and does nothing once the connection has ended.
	Acknowledge(qos byte, packetID uint16)
}

// Ack is the acknowledgement of a delivery. The zero Ack sends nothing.
type Ack struct {
	to       Acknowledger
	qos      byte
	packetID uint16
}

// Ack returns the delivery's acknowledgement, which keeps none of its memory alive.
func (d *Delivery) Ack() Ack { return Ack{d.From, d.QoS, d.PacketID} }

// Send tells the sender that the message is ours. Call it once for every delivery, in order.
// A sender that gets no acknowledgement sends the message again on its next connection.
func (a Ack) Send() {
	if a.packetID != 0 {
		a.to.Acknowledge(a.qos, a.packetID)
	}
}

// Cut drops all but the start of the payload, and sets TooLarge.
func (d *Delivery) Cut() {
	d.Payload, d.TooLarge = bytes.Clone(d.Payload[:min(len(d.Payload), 1<<10)]), true
}

// Subscription asks for the messages that match a filter.
type Subscription struct {
	Filter string
	QoS    byte

	// These apply to MQTT 5 alone.
	ID                int // zero for none
	NoLocal           bool
	RetainAsPublished bool
	RetainHandling    byte
}
