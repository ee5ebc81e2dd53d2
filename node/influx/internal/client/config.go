package client

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

type serverConfig struct {
	Version            string  `flow:"influxdbVersion" label:"Version" default:"1.x" choices:"1.x,1.8-flux,2.0,3.x"`
	URL                string  `flow:"url" label:"URL" help:"For every version but 1.x, which uses it only if there is no host."`
	Hostname           string  `flow:"hostname" label:"Host" help:"For 1.x."`
	Port               string  `flow:"port" label:"Port" help:"For 1.x." default:"8086"`
	Protocol           string  `flow:"protocol,hidden"`
	Database           string  `flow:"database" label:"Database" help:"For InfluxQL and SQL."`
	Username           string  `flow:"username,credential" label:"Username"`
	Password           string  `flow:"password,secret" label:"Password"`
	Token              string  `flow:"token,secret" label:"Token"`
	Timeout            float64 `flow:"timeout" label:"Timeout" help:"Seconds for which the server may stay silent." default:"60"`
	UseTLS             bool    `flow:"usetls" label:"Use TLS" help:"For 1.x."`
	TLS                string  `flow:"tls,config=tls-config" label:"TLS configuration"`
	RejectUnauthorized bool    `flow:"rejectUnauthorized" label:"Verify the certificate" help:"For an https URL without a TLS configuration." default:"true"`
}

func init() {
	flow.Register(flow.Spec{
		Type: "influxdb", Category: flow.CategoryConfig,
		Help: "An InfluxDB server. Its version chooses the query language: InfluxQL for 1.x, Flux for 1.8-flux and 2.0, and SQL for 3.x.",
	}, newClient)
}

func newClient(n *flow.Node, config *serverConfig) (*Client, error) {
	base, err := config.address()
	if err != nil {
		return nil, err
	}
	if config.Timeout <= 0 {
		return nil, errors.New(`property "timeout": it must be more than 0 seconds`)
	}
	security := &tlsconfig.Config{Verify: config.RejectUnauthorized || config.byHost()}
	if config.TLS != "" && base.Scheme == "https" {
		security, err = tlsconfig.Find(n, config.TLS)
		if err != nil {
			return nil, err
		}
	}
	return &Client{
		Version: config.Version, Database: config.Database, base: base,
		username: config.Username, password: config.Password, token: config.Token,
		timeout: time.Duration(config.Timeout * float64(time.Second)), security: security,
	}, nil
}

// byHost reports whether host and port say where the server is. Node-RED exports them beside a URL, whatever the version.
func (c *serverConfig) byHost() bool { return c.URL == "" || c.Version == Version1 && c.Hostname != "" }

func (c *serverConfig) address() (*url.URL, error) {
	address := c.URL
	if c.byHost() {
		scheme := "http://"
		if c.UseTLS || c.Protocol == "https" {
			scheme = "https://"
		}
		address = scheme + net.JoinHostPort(strings.Trim(cmp.Or(c.Hostname, "127.0.0.1"), "[]"), cmp.Or(c.Port, "8086"))
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New(`its "url", or "hostname" and "port", must make an address such as http://localhost:8086`)
	}
	return base, nil
}

// Start reads the certificates. It makes no connection.
func (c *Client) Start() (err error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, err = c.security.Load()
	if err != nil {
		c.unusable = err
		return err
	}
	// On a plant's own network, gzip costs InfluxDB more time than it saves.
	transport.DisableCompression = c.base.Scheme == "http"
	c.writes.Transport = transport.Clone()
	transport.DisableKeepAlives = true
	c.queries.Transport = transport
	return nil
}

// Close drops the connections that writes kept open.
func (c *Client) Close() error {
	c.writes.CloseIdleConnections()
	return nil
}
