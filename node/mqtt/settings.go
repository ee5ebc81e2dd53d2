package mqtt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

type brokerConfig struct {
	Host         string `flow:"broker" default:"localhost" label:"Server" help:"A host name, or a URL that starts with mqtt://, mqtts://, ws:// or wss://."`
	Port         uint16 `flow:"port" label:"Port" help:"Blank means 1883, or 8883 with TLS. A URL has its own."`
	Version      string `flow:"protocolVersion" default:"auto" choices:"auto,5,4,3" label:"Protocol" help:"5, 4 (MQTT 3.1.1) or 3 (MQTT 3.1). auto is 5 where the broker speaks it, else 3.1.1."`
	ClientID     string `flow:"clientid" label:"Client id" help:"Blank means one that lasts as long as the data folder."`
	CleanSession bool   `flow:"cleansession" label:"Clean session" help:"Makes the broker drop what is published while parqflow is away."`
	KeepAlive    uint16 `flow:"keepalive" default:"60" label:"Keep alive" help:"Seconds. A broker that is silent for half as long again counts as lost."`
	AutoConnect  bool   `flow:"autoConnect" default:"true" label:"Connect by itself" help:"If off, it waits for a message whose action is connect."`

	User         string `flow:"user,credential" label:"User name" help:"Blank for none."`
	Password     string `flow:"password,secret" label:"Password" help:"Write ${NAME} to take it from the environment."`
	PasswordFile string `flow:"passwordFile" label:"Password file" help:"A file that holds the password. It is read at each connect."`
	UseTLS       bool   `flow:"usetls" label:"Use TLS" help:"Also implied by mqtts:// and wss://."`
	TLS          string `flow:"tls,config=tls-config" label:"Certificates" help:"Blank trusts the system's authorities."`

	SessionExpiry  uint32 `flow:"sessionExpiry" label:"Session expiry" help:"MQTT 5: seconds for which the broker keeps the session while parqflow is away. Blank or 0 means for ever."`
	ReceiveMaximum uint16 `flow:"receiveMaximum" default:"65535" label:"Receive maximum" help:"MQTT 5: messages that the broker may send before the first is acknowledged."`
	MaxPayload     uint32 `flow:"maximumPacketSize" default:"16777216" label:"Largest payload" help:"Bytes. A larger message is set aside, with only its start."`
	UserProps      any    `flow:"userProps" label:"User properties" help:"MQTT 5: a JSON object to send when connecting."`

	BirthTopic   string           `flow:"birthTopic" label:"Birth topic" help:"Published to after each connect."`
	BirthPayload string           `flow:"birthPayload" label:"Birth payload" help:"Text."`
	BirthQoS     byte             `flow:"birthQos" default:"0" choices:"0,1,2" label:"Birth QoS" help:"Quality of service."`
	BirthRetain  bool             `flow:"birthRetain" label:"Retain birth" help:"The broker keeps it for later subscribers."`
	Birth        propertiesConfig `flow:"birthMsg,hidden"`
	CloseTopic   string           `flow:"closeTopic" label:"Close topic" help:"Published to before disconnecting."`
	ClosePayload string           `flow:"closePayload" label:"Close payload" help:"Text."`
	CloseQoS     byte             `flow:"closeQos" default:"0" choices:"0,1,2" label:"Close QoS" help:"Quality of service."`
	CloseRetain  bool             `flow:"closeRetain" label:"Retain close" help:"The broker keeps it for later subscribers."`
	Close        propertiesConfig `flow:"closeMsg,hidden"`
	WillTopic    string           `flow:"willTopic" label:"Will topic" help:"The broker publishes to it when it loses parqflow."`
	WillPayload  string           `flow:"willPayload" label:"Will payload" help:"Text."`
	WillQoS      byte             `flow:"willQos" default:"0" choices:"0,1,2" label:"Will QoS" help:"Quality of service."`
	WillRetain   bool             `flow:"willRetain" label:"Retain will" help:"The broker keeps it for later subscribers."`
	Will         struct {
		propertiesConfig
		Delay uint32 `flow:"delay"`
	} `flow:"willMsg,hidden"`

	URL        string `flow:"url,hidden"`
	CompatMode bool   `flow:"compatmode,hidden"`
	Verify     bool   `flow:"verifyservercert,hidden" default:"true"`
}

// propertiesConfig is the MQTT 5 properties of a message, as a node spells them.
type propertiesConfig struct {
	ContentType   string  `flow:"contentType" label:"Content type" help:"MQTT 5. Blank means msg.contentType."`
	ResponseTopic string  `flow:"respTopic" label:"Response topic" help:"MQTT 5. Blank means msg.responseTopic."`
	Correlation   string  `flow:"correl" label:"Correlation data" help:"MQTT 5. Blank means msg.correlationData."`
	Expiry        *uint32 `flow:"expiry" label:"Expiry" help:"MQTT 5: seconds. Blank means msg.messageExpiryInterval."`
	User          any     `flow:"userProps" label:"User properties" help:"MQTT 5: a JSON object. Blank means msg.userProperties."`
}

func (c *propertiesConfig) properties() protocol.Properties {
	return protocol.Properties{
		ContentType: c.ContentType, ResponseTopic: c.ResponseTopic, CorrelationData: append([]byte(nil), c.Correlation...),
		Expiry: c.Expiry, User: userProperties(c.User),
	}
}

// userProperties takes an object, or one in JSON text.
func userProperties(v any) (user []protocol.UserProperty) {
	if text, ok := v.(string); ok {
		v, _ = value.Parse([]byte(text))
	}
	if object, ok := value.Resolve(v).(*value.Object); ok {
		for key, v := range object.All() {
			if v != nil {
				user = append(user, protocol.UserProperty{Key: key, Value: value.Text(v)})
			}
		}
	}
	return user
}

// settings is all that a connection depends on. A redeploy that leaves it the same keeps the connection.
type settings struct {
	client.Config
	certificates tlsconfig.Config
	passwordFile string
	birth, close *protocol.Message
}

var schemes = map[string]struct{ name, port string }{
	"mqtt": {"mqtt", "1883"}, "tcp": {"mqtt", "1883"},
	"mqtts": {"mqtts", "8883"}, "ssl": {"mqtts", "8883"}, "tls": {"mqtts", "8883"},
	"ws": {"ws", "80"}, "wss": {"wss", "443"},
}

func (c *brokerConfig) address() (*url.URL, error) {
	text := cmp.Or(strings.TrimSpace(c.URL), strings.TrimSpace(c.Host), "localhost")
	port := ""
	if c.Port != 0 {
		port = strconv.Itoa(int(c.Port))
	}
	switch {
	case strings.Contains(text, "://"):
		port = "" // Node-RED leaves 1883 beside a URL, and ignores it
	case net.ParseIP(text) != nil && strings.Contains(text, ":"):
		text = "[" + text + "]"
		fallthrough
	default:
		text = "mqtt://" + text
	}
	// The text may hold a password, so errors do not quote it.
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || schemes[address.Scheme].name == "" {
		return nil, errors.New(`property "broker": it must be a host name, or a URL that starts with mqtt://, mqtts://, ws:// or wss://`)
	}
	scheme := schemes[address.Scheme]
	if c.UseTLS && (scheme.name == "mqtt" || scheme.name == "ws") {
		scheme = schemes[scheme.name+"s"]
	}
	address.Scheme, address.Host = scheme.name, net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port, scheme.port))
	return address, nil
}

func (c *brokerConfig) settings(certificates tlsconfig.Config) (*settings, error) {
	address, err := c.address()
	if err != nil {
		return nil, err
	}
	urlPassword, _ := address.User.Password()
	version, _ := strconv.Atoi(c.Version)
	s := &settings{certificates: certificates, passwordFile: c.PasswordFile, Config: client.Config{
		URL: address, Version: client.Version(version), ClientID: c.ClientID, CleanSession: c.CleanSession,
		Username: cmp.Or(c.User, address.User.Username()), Password: cmp.Or(c.Password, urlPassword),
		KeepAlive: time.Duration(c.KeepAlive) * time.Second, MaxPayload: int(min(c.MaxPayload, protocol.MaxPacket)),
		SessionExpiry: c.SessionExpiry, ReceiveMaximum: c.ReceiveMaximum, WillDelay: c.Will.Delay, User: userProperties(c.UserProps),
	}}
	address.User = nil
	if c.CompatMode {
		s.Version = client.V31
	}
	if !c.CleanSession && c.SessionExpiry == 0 {
		s.SessionExpiry = math.MaxUint32
	}
	if c.TLS == "" {
		s.certificates.Verify = c.Verify
	}
	s.birth = announcement(&err, "birthTopic", c.BirthTopic, c.BirthPayload, c.BirthQoS, c.BirthRetain, &c.Birth)
	s.close = announcement(&err, "closeTopic", c.CloseTopic, c.ClosePayload, c.CloseQoS, c.CloseRetain, &c.Close)
	s.Will = announcement(&err, "willTopic", c.WillTopic, c.WillPayload, c.WillQoS, c.WillRetain, &c.Will.propertiesConfig)
	return s, err
}

// announcement returns a birth, close or will message, or nil if it has no topic. A bad topic sets *failure.
func announcement(failure *error, property, topic, payload string, qos byte, retain bool, v5 *propertiesConfig) *protocol.Message {
	if topic == "" {
		return nil
	}
	if err := protocol.CheckTopic(topic); err != nil {
		*failure = fmt.Errorf("property %q: %w", property, err)
	}
	return &protocol.Message{Topic: topic, Payload: []byte(payload), QoS: qos, Retain: retain, Properties: v5.properties()}
}

func (s *settings) encrypted() bool { return s.URL.Scheme == "mqtts" || s.URL.Scheme == "wss" }

// load reads the files that a connection needs.
func (s *settings) load() (config client.Config, err error) {
	config = s.Config
	if s.passwordFile != "" {
		config.Password, err = readPassword(s.passwordFile)
	}
	if err == nil && s.encrypted() {
		config.TLS, err = s.certificates.Load()
	}
	return config, err
}

func readPassword(file string) (string, error) {
	password, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("reading the password: %w", err)
	}
	return strings.TrimRight(string(password), "\r\n"), nil
}
