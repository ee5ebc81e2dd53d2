package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// eachVersion runs a test with a broker of its own and a persistent session, once for each protocol.
func eachVersion(t *testing.T, test func(*testing.T, *mosquitto.Broker, client.Config), settings ...string) {
	t.Parallel()
	for name, version := range map[string]client.Version{"3.1.1": client.V311, "5": client.V5} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := mosquitto.ForTest(t, settings...)
			test(t, broker, client.Config{URL: broker.URL(), Version: version, ClientID: "test", SessionExpiry: 600})
		})
	}
}

type listener struct {
	client.Conn
	t        *testing.T
	arrivals chan *protocol.Delivery
}

// listen connects. Its handler blocks until the test takes each message with next.
func listen(t *testing.T, cfg client.Config, filters ...string) *listener {
	t.Helper()
	l := &listener{t: t, arrivals: make(chan *protocol.Delivery)}
	ctx, stop := context.WithCancel(t.Context())
	conn, err := client.Dial(ctx, cfg, func(d *protocol.Delivery) {
		select {
		case l.arrivals <- d:
		case <-ctx.Done():
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	l.Conn = closer{conn, stop}
	t.Cleanup(l.Close)
	for _, filter := range filters {
		if granted, err := l.Subscribe(ctx, protocol.Subscription{Filter: filter, QoS: 2}); err != nil || granted != 2 {
			t.Fatalf("subscribing to %s: QoS %d, %v", filter, granted, err)
		}
	}
	return l
}

type closer struct {
	client.Conn
	stop func()
}

func (c closer) Close() {
	c.stop()
	c.Conn.Close()
}

func (l *listener) next() *protocol.Delivery {
	l.t.Helper()
	select {
	case d := <-l.arrivals:
		return d
	case <-time.After(patience):
		l.t.Fatalf("no message; connection: %v", context.Cause(l.Context()))
		return nil
	}
}

// expect takes and acknowledges the messages numbered from first up to end.
func (l *listener) expect(first, end int) {
	l.t.Helper()
	for i := first; i < end; i++ {
		d := l.next()
		if got := strings.TrimSpace(string(d.Payload)); got != strconv.Itoa(i) {
			l.t.Fatalf("got message %s, want %d", got, i)
		}
		d.Ack().Send()
	}
}

func publishNumbers(t *testing.T, broker *mosquitto.Broker, first, end int, qos byte, width int) {
	t.Helper()
	var messages []protocol.Message
	for i := first; i < end; i++ {
		number := strconv.Itoa(i)
		padded := number + strings.Repeat(" ", max(0, width-len(number)))
		messages = append(messages, protocol.Message{Topic: "n", Payload: []byte(padded), QoS: qos})
	}
	if err := broker.Publish(messages...); err != nil {
		t.Fatal(err)
	}
}

func TestMessagesComeInOrderAtEachQoS(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		l := listen(t, cfg, "#")
		for qos := range byte(3) {
			publishNumbers(t, broker, 0, 300, qos, 1)
			l.expect(0, 300)
		}
	})
}

func TestResumedSessionDeliversBeforeAnySubscribe(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		listen(t, cfg, "n").Close()
		publishNumbers(t, broker, 0, 100, 1, 1)
		l := listen(t, cfg)
		if !l.Session().Resumed {
			t.Error("the session was not resumed")
		}
		l.expect(0, 100)
	})
}

func TestOnlyUnacknowledgedMessagesComeAgain(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		first := listen(t, cfg, "n")
		publishNumbers(t, broker, 0, 900, 1, 10_000)
		first.expect(0, 50)
		late := first.next()
		first.Close()
		late.Ack().Send()
		listen(t, cfg).expect(50, 900)
	})
}

func TestBlockedHandlerKeepsTheConnection(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		cfg.KeepAlive = 4 * time.Second
		l := listen(t, cfg, "n")
		publishNumbers(t, broker, 0, 20, 1, 1_500_000) // more than the backlog holds, so reading stops
		select {
		case <-l.Context().Done():
			t.Fatal(context.Cause(l.Context()))
		case <-time.After(2 * cfg.KeepAlive):
		}
		l.expect(0, 20)
		publishNumbers(t, broker, 20, 21, 1, 1)
		l.expect(20, 21)
	})
}

func TestOverlongMessageIsCutAndGotPast(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		cfg.MaxPayload = 2000
		l := listen(t, cfg, "n")
		for _, size := range []int{2000, 2001, 5 << 20} {
			publishNumbers(t, broker, 0, 1, 1, size)
			d := l.next()
			if d.TooLarge != (size > 2000) || len(d.Payload) > 2000 || d.Topic != "n" {
				t.Errorf("%d bytes: too large %v, %d kept, topic %q", size, d.TooLarge, len(d.Payload), d.Topic)
			}
			d.Ack().Send()
		}
		publishNumbers(t, broker, 0, 30, 1, 1)
		l.expect(0, 30)
	})
}

func TestDowngradeIsReported(t *testing.T) {
	eachVersion(t, func(t *testing.T, _ *mosquitto.Broker, cfg client.Config) {
		for _, filter := range []string{"n", "$share/group/n"} {
			if granted, err := listen(t, cfg).Subscribe(t.Context(), protocol.Subscription{Filter: filter, QoS: 2}); granted != 1 || err != nil {
				t.Errorf("%s: granted %d, %v", filter, granted, err)
			}
		}
	}, "max_qos 1")
}

func TestRefusedSubscriptionIsReported(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		cfg.URL = broker.Relay(t, func(filter string) bool { return filter == "secret" }).URL()
		l := listen(t, cfg, "n")
		if _, err := l.Subscribe(t.Context(), protocol.Subscription{Filter: "secret", QoS: 1}); !errors.Is(err, client.ErrRefused) {
			t.Errorf("got %v", err)
		}
	})
}

func TestRefusedConnectionSaysWhy(t *testing.T) {
	eachVersion(t, func(t *testing.T, _ *mosquitto.Broker, cfg client.Config) {
		_, err := client.Dial(t.Context(), cfg, nil)
		if !errors.Is(err, client.ErrRefused) || !strings.Contains(err.Error(), "password") {
			t.Errorf("got %v", err)
		}
	}, "allow_anonymous false")
}

func TestSilentBrokerIsNoticed(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		relay := broker.Relay(t, nil)
		cfg.URL, cfg.KeepAlive = relay.URL(), 4*time.Second
		l := listen(t, cfg, "n")
		relay.Mute()
		select {
		case <-l.Context().Done():
			if cause := context.Cause(l.Context()); !strings.Contains(cause.Error(), "silent") {
				t.Error(cause)
			}
		case <-time.After(patience):
			t.Fatal("still connected")
		}
	})
}

func TestWillIsSentOnlyWhenTheConnectionIsLost(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		watcher := listen(t, cfg, "n")
		relay := broker.Relay(t, nil)
		cfg.URL, cfg.ClientID = relay.URL(), "mortal"
		cfg.Will = &protocol.Message{Topic: "n", Payload: []byte("1"), QoS: 1}
		listen(t, cfg).Close()
		publishNumbers(t, broker, 0, 1, 1, 1)
		listen(t, cfg)
		relay.Cut()
		watcher.expect(0, 2)
	})
}

func TestWideWindowOfMQTT5HoldsWhatTheQueueWouldDrop(t *testing.T) {
	t.Parallel()
	broker := mosquitto.ForTest(t)
	l := listen(t, client.Config{URL: broker.URL(), CleanSession: true}, "n")
	publishNumbers(t, broker, 0, 5000, 1, 1) // five times the broker's queue, with nothing acknowledged
	l.expect(0, 5000)
}

func TestPropertiesOfMQTT5ComeThrough(t *testing.T) {
	t.Parallel()
	broker := mosquitto.ForTest(t)
	l := listen(t, client.Config{URL: broker.URL(), CleanSession: true})
	if _, err := l.Subscribe(t.Context(), protocol.Subscription{Filter: "p", QoS: 1, ID: 7}); err != nil {
		t.Fatal(err)
	}
	sent := mosquitto.Text("p", "x")
	sent.Properties = protocol.Properties{
		ContentType: "text/csv", ResponseTopic: "r", CorrelationData: []byte{1}, UTF8: true, User: []protocol.UserProperty{{Key: "a", Value: "b"}},
	}
	if err := broker.Publish(sent); err != nil {
		t.Fatal(err)
	}
	if got := l.next(); !reflect.DeepEqual(got.Message, sent) || got.SubscriptionID != 7 {
		t.Errorf("got %+v", got)
	}
}

func TestNewestFallsBackWhereMQTT5IsUnknown(t *testing.T) {
	t.Parallel()
	relay := mosquitto.ForTest(t).Relay(t, nil)
	relay.RefuseMQTT5()
	if got := listen(t, client.Config{URL: relay.URL(), CleanSession: true}, "n").Session().Version; got != client.V311 {
		t.Errorf("speaks version %d", got)
	}
}

func TestWebSockets(t *testing.T) {
	eachVersion(t, func(t *testing.T, broker *mosquitto.Broker, cfg client.Config) {
		server := httptest.NewTLSServer(webSocketListener(broker.URL().Host))
		t.Cleanup(server.Close)
		cfg.URL = &url.URL{Scheme: "wss", Host: server.Listener.Addr().String(), Path: "/mqtt"}
		cfg.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig
		l := listen(t, cfg, "n")
		publishNumbers(t, broker, 0, 100, 1, 5000)
		l.expect(0, 100)
	})
}

// webSocketListener stands in front of a broker, since Mosquitto is often built without WebSockets.
func webSocketListener(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ws, err := (&websocket.Upgrader{Subprotocols: []string{"mqtt"}}).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer ws.Close()
		broker, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer broker.Close()
		go func() {
			defer ws.Close()
			buffer := make([]byte, 1000) // frames need not end where packets do
			for n, err := broker.Read(buffer); err == nil; n, err = broker.Read(buffer) {
				_ = ws.WriteMessage(websocket.BinaryMessage, buffer[:n])
			}
		}()
		for _, frame, err := ws.ReadMessage(); err == nil; _, frame, err = ws.ReadMessage() {
			_, _ = io.Copy(broker, bytes.NewReader(frame))
		}
	}
}
