package broker

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
)

func TestMessagesAreReadOnWhileTheirAcknowledgementsWait(t *testing.T) {
	eachVersion(t, func(r *rig) {
		r.holding = true
		device := r.connect("device")
		for qos := range byte(3) {
			device.publish("a", fmt.Sprint(qos), qos, uint16(qos))
		}
		device.write(packets.Pingreq<<4, 0)
		r.expectStored("a=0 a=1 a=2")
		device.expect("Pingresp")
		for _, d := range r.held {
			d.Ack().Send()
		}
		device.expect("Puback#1 Pubrec#2")
	})
}

func TestQoS2IsStoredOnceAcrossConnections(t *testing.T) {
	eachVersion(t, func(r *rig) {
		device := r.connect("device", persistent)
		device.publish("a", "first", 2, 7)
		device = r.dial("device", persistent)
		device.publish("a", "first", 2, 7, duplicate)
		device.answer(packets.Pubrel, 7)
		device.publish("a", "second", 2, 7, duplicate) // its first sending was lost
		device.publish("a", "after a reboot", 2, 7)
		device.expect("Connack,resumed Pubrec#7 Pubcomp#7 Pubrec#7 Pubrec#7")
		r.expectStored("a=first a=second a=after a reboot")
	})
}

func TestALateAcknowledgementHidesNoLaterMessage(t *testing.T) {
	eachVersion(t, func(r *rig) {
		r.holding = true
		r.connect("device", persistent).publish("a", "old", 2, 7)
		device := r.connect("device", persistent)
		r.held[0].Ack().Send()
		device.publish("a", "new", 2, 7, duplicate)
		device.expect("")
		r.expectStored("a=old a=new")
	})
}

func TestASubscriberGetsOneCopyAtTheHighestQoSThatBothSidesChose(t *testing.T) {
	eachVersion(t, func(r *rig) {
		device, screen := r.connect("device"), r.connect("screen").subscribe(filter("a/#", 0)).subscribe(filter("+/b", 2))
		device.publish("a/b", "1", 1, 1)
		device.publish("a/b", "2", 2, 2)
		device.publish("a", "3", 2, 3)
		device.publish("c", "4", 0, 0)
		screen.answer(packets.Pubrec, 2)
		screen.expect("a/b=1#1 a/b=2#2 a=3 Pubrel#2")
		screen.answer(packets.Pubcomp, 2)
		screen.answer(packets.Puback, 1)
		if left := r.sessions.queued.Load(); left != 0 {
			r.t.Errorf("%d bytes are still counted", left)
		}
	})
}

func TestASessionKeepsItsMessagesInOrderUntilItExpires(t *testing.T) {
	eachVersion(t, func(r *rig) {
		device, screen := r.connect("device"), r.connect("screen", persistent).subscribe(filter("a", 2))
		for id := range uint16(3) {
			device.publish("a", fmt.Sprint(id+1), 2, id+1)
		}
		screen.answer(packets.Pubrec, 1)
		screen.hangUp()
		device.publish("a", "not queued", 0, 0)
		device.publish("a", "4", 1, 4)
		time.Sleep(59 * time.Minute)
		screen = r.dial("screen", persistent)
		screen.expect("Connack,resumed Pubrel#1 a=2#2,dup a=3#3,dup a=4#4")
		if r.version == version5 {
			screen.hangUp()
			time.Sleep(61 * time.Minute)
			r.dial("screen", persistent).expect("Connack")
		} else {
			r.dial("screen").expect("Connack")
		}
		if len(r.sessions.filters.children) > 0 || r.sessions.queued.Load() != 0 {
			r.t.Error("the session left something behind")
		}
	})
}

func TestASubscribersWindowIsKeptAndNeverStalls(t *testing.T) {
	withBroker(t, 5, func(r *rig) {
		device := r.connect("device")
		screen := r.connect("screen", func(p *packets.Packet) { p.Properties.ReceiveMaximum = 1 }).subscribe(filter("a", 1))
		for id := uint16(1); id <= 100; id++ {
			device.publish("a", fmt.Sprint(id), 1, id)
		}
		for id := uint16(1); id <= 100; id++ {
			screen.expect(fmt.Sprintf("a=%d#%[1]d", id))
			screen.answer(packets.Puback, id)
		}
	})
}

func TestASubscriberThatDoesNotReadHoldsUpNobody(t *testing.T) {
	eachVersion(t, func(r *rig) {
		device, quick := r.connect("device"), r.connect("quick").subscribe(filter("a", 0))
		for i := range 4 {
			stuck := r.open()
			stuck.send(r.connectPacket(fmt.Sprint("stuck", i)))
			stuck.send(subscribePacket(filter("a", 1)))
		}
		payload := strings.Repeat("x", 1<<20)
		for id := uint16(1); id <= 24; id++ {
			device.publish("a", payload, 1, id)
			device.expect(fmt.Sprint("Puback#", id))
			quick.expect("a=" + payload[:20])
		}
		r.expectEvent(Problem, "does not keep up")
		if queued := r.sessions.queued.Load(); queued > maxQueues+2<<20 {
			r.t.Errorf("%d bytes are queued", queued)
		}
	})
}

func TestRetainedMessagesComeAtASubscribeAndOutliveARestart(t *testing.T) {
	eachVersion(t, func(r *rig) {
		device, early := r.connect("device"), r.connect("early").subscribe(filter("a", 0))
		for _, m := range [][2]string{{"a", "old"}, {"a", "1"}, {"a/b", "2"}, {"a/c", "3"}, {"a/c", ""}, {"$d", "4"}} {
			device.publish(m[0], m[1], 0, 0, retain)
		}
		early.expect("a=old a=1")
		time.Sleep(saveInterval + time.Second)
		r.Broker = func(crashed *Broker) *Broker {
			defer crashed.Close()
			return New(crashed.config)
		}(r.Broker)
		r.connect("late").subscribe(filter("#", 1)).expect("a=1,retain a/b=2,retain")
	})
}

func TestRetainedFileOfVersion1IsReadAndADamagedOneIsReported(t *testing.T) {
	withBroker(t, 5, func(r *rig) {
		for text, want := range map[string]int{`{"version":1,"messages":[{"topic":"a","payload":"MQ==","qos":1}]}`: 1, `{"version":1,"mess`: 0} {
			if err := os.WriteFile(r.config.RetainedFile, []byte(text), 0o600); err != nil {
				r.t.Fatal(err)
			}
			other := New(r.config)
			if got := other.Retained("#"); len(got) != want || other.Close() != nil {
				r.t.Errorf("%s gives %+v", text, got)
			}
		}
		r.expectEvent(Problem, "cannot be read")
	})
}

func TestAWillIsPublishedOnlyForALostConnection(t *testing.T) {
	eachVersion(t, func(r *rig) {
		screen := r.connect("screen").subscribe(filter("state", 0))
		r.connect("polite", will("no")).write(packets.Disconnect<<4, 0)
		r.connect("cut", will("cut")).hangUp()
		first := r.connect("twice", will("taken"))
		r.connect("twice").publish("state", "online", 0, 0, retain)
		first.expectCut("0x8e")
		silent := r.connect("silent", will(""), func(p *packets.Packet) { p.Connect.Keepalive = 10 })
		time.Sleep(14 * time.Second)
		screen.expect("state=cut state=taken state=online")
		time.Sleep(2 * time.Second)
		silent.expectCut("0x8d")
		screen.expect("state=")
		last := r.connect("last", will("no"))
		_ = r.Close()
		last.expectCut("0x8b")
		r.expectStored("state=cut state=taken state=online state=")
	})
}

func TestAWillOfMQTT5WaitsForItsDelayOrIsAskedFor(t *testing.T) {
	withBroker(t, 5, func(r *rig) {
		delayed := func(p *packets.Packet) { p.Connect.WillProperties.WillDelayInterval = 30 }
		r.connect("back", persistent, will("no"), delayed).hangUp()
		r.connect("gone", persistent, will("gone"), delayed).hangUp()
		r.connect("asks", will("asked")).write(packets.Disconnect<<4, 1, packets.CodeDisconnectWillMessage.Code)
		time.Sleep(29 * time.Second)
		r.connect("back", persistent)
		r.expectStored("state=asked")
		time.Sleep(time.Minute)
		r.expectStored("state=asked state=gone")
	})
}

func TestOptionsAndPropertiesOfMQTT5(t *testing.T) {
	withBroker(t, 5, func(r *rig) {
		device := r.connect("device").subscribe(packets.Subscription{Filter: "a", NoLocal: true})
		device.publish("a", "kept", 0, 0, retain, func(p *packets.Packet) { p.Properties.MessageExpiryInterval = 60 })
		screen := r.connect("screen", func(p *packets.Packet) { p.Properties.MaximumPacketSize = 100 }).
			subscribe(packets.Subscription{Filter: "a", Identifier: 5, RetainAsPublished: true, RetainHandling: 2})
		sent := packets.Properties{ContentType: "text/csv", ResponseTopic: "r", CorrelationData: []byte{1}, User: []packets.UserProperty{{Key: "k", Val: "v"}}}
		device.publish("a", "1", 0, 0, func(p *packets.Packet) { p.Properties = sent })
		sent.SubscriptionIdentifier = []int{5}
		if got := screen.next().Properties; !reflect.DeepEqual(got, sent) {
			r.t.Errorf("got %+v", got)
		}
		alias := func(p *packets.Packet) { p.Properties.TopicAlias, p.Properties.TopicAliasFlag = 3, true }
		device.publish("a", strings.Repeat("x", 100), 0, 0, alias)
		device.publish("", "2", 0, 0, alias)
		screen.expect("a=2")
		device.expect("")
		time.Sleep(45 * time.Second)
		if got := r.connect("soon").subscribe(filter("a", 0)).next(); got.Properties.MessageExpiryInterval != 15 {
			r.t.Errorf("got %+v", got)
		}
		time.Sleep(16 * time.Second)
		r.connect("late").subscribe(filter("a", 0)).expect("")
		device.publish("a", "3", 0, 0, retain)
		screen.expect("a=3,retain")
		screen.send(&packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Unsubscribe, Qos: 1}, PacketID: 1, Filters: packets.Subscriptions{{Filter: "a"}, {Filter: "b"}}})
		device.publish("a", "4", 0, 0)
		screen.expect("Unsuback#1,0x0011")
		if id := r.dial("").next().Properties.AssignedClientID; id == "" {
			r.t.Error("no id was assigned")
		}
	})
}

func TestASharedSubscriptionTakesTurnsAmongThoseWhoAreThere(t *testing.T) {
	eachVersion(t, func(r *rig) {
		var members []*peer
		for _, id := range []string{"one", "two", "away"} {
			members = append(members, r.connect(id, persistent).subscribe(filter("$share/g/a", 0)))
		}
		members[2].hangUp()
		device := r.connect("device")
		for i := range 4 {
			device.publish("a", fmt.Sprint(i), 0, 0)
		}
		members[0].expect("a=1 a=3")
		members[1].expect("a=0 a=2")
	})
}

func TestPassword(t *testing.T) {
	eachVersion(t, func(r *rig) {
		r.config.User, r.config.Password = "plant", "s3cret"
		as := func(user, password string) func(*packets.Packet) {
			return func(p *packets.Packet) {
				p.Connect.UsernameFlag, p.Connect.Username, p.Connect.PasswordFlag, p.Connect.Password = true, []byte(user), true, []byte(password)
			}
		}
		device := r.connect("device", as("plant", "s3cret"))
		for _, wrong := range []func(*packets.Packet){as("plant", "s3cre"), as("other", "s3cret"), as("plant", ""), will("no")} {
			r.dial("device", wrong).expect(map[byte]string{4: "Connack,0x4 closed", 5: "Connack,0x86 closed"}[r.version])
		}
		r.expectEvent(Refused, "password")
		r.expectStored("")
		device.expect("")
	})
}

func TestABadPacketClosesOnlyItsOwnConnection(t *testing.T) {
	eachVersion(t, func(r *rig) {
		good := r.connect("good")
		for _, c := range []struct{ packet, reason string }{
			{"\x30\x80\x80\x80\x01", "0x95"},              // 2 MiB and a header
			{"\x30\xff\xff\xff\xff\x01", "0x81"},          // a length of five bytes
			{"\x30\x02\x00\x09", "0x81"},                  // a topic that runs past the end
			{"\x30\x04\x00\x01\xff\x00", "0x81"},          // a topic that is not UTF-8
			{"\x30\x04\x00\x01#\x00", "0x82"},             // a wildcard
			{"\x36\x00", "0x82"},                          // QoS 3
			{"\x32\x06\x00\x01a\x00\x00\x00", "0x82"},     // QoS 1 with the id 0
			{"\x82\x06\x00\x01\x00\x00\x01a", "0x81"},     // a subscription without its options
			{"\x20\x02\x00\x00", "0x82"},                  // what only a broker sends
			{string(encode(r.connectPacket(""))), "0x82"}, // a second CONNECT
		} {
			bad := r.connect("bad")
			bad.write([]byte(c.packet)...)
			bad.expectCut(c.reason)
		}
		r.expectEvent(Disconnected, "the limit is 2097152")
		good.publish("a", "1", 1, 1)
		good.expect("Puback#1")
		r.expectStored("a=1")
	})
}

func TestWhatIsNoClientIsTurnedAway(t *testing.T) {
	withBroker(t, 4, func(r *rig) {
		browser, mute := r.open(), r.open()
		go browser.read()
		go mute.read()
		browser.write([]byte("GET / HTTP/1.1\r\n\r\n")...)
		browser.expect("closed")
		time.Sleep(connectTimeout + time.Second)
		mute.expect("closed")
		r.dial("future", func(p *packets.Packet) { p.ProtocolVersion = 6 }).expect("Connack,0x1 closed")
		r.dial("", persistent).expect("Connack,0x2 closed")
		screen := r.connect("screen")
		screen.send(subscribePacket(filter("a/#/b", 0)))
		screen.expect("Suback#99,0x80")
	})
}

func FuzzConnection(f *testing.F) {
	f.Add(byte(5), encode(subscribePacket(filter("$share/g/+/#", 1))))
	f.Add(byte(4), []byte("\x82\x06\x00\x01\x00\x01#\x02\x35\x06\x00\x01a\x00\x011\x50\x02\x00\x01\x62\x02\x00\x01\xa2\x05\x00\x02\x00\x01#"))
	f.Add(byte(5), []byte("\x82\x07\x00\x01\x00\x00\x01#\x02\x33\x0a\x00\x01a\x00\x01\x03\x23\x00\x011\xe0\x01\x04"))
	f.Fuzz(func(t *testing.T, version byte, data []byte) {
		withBroker(t, 4+version%2, func(r *rig) {
			p := r.open()
			p.send(r.connectPacket("fuzz"))
			p.write(data...)
			p.hangUp()
			time.Sleep(time.Minute)
			if r.sessions.connected != 0 || r.sessions.queued.Load() != 0 || len(r.sessions.filters.children) > 0 {
				r.t.Error("the connection left something behind")
			}
		})
	})
}
