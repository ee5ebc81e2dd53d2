package opcua

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/gopcua/opcua/ua"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "OpcUa-Endpoint",
		Category: flow.CategoryConfig,
		Help: "The address, security and user of an OPC UA server.\n\n" +
			"The certificate that the server first shows is pinned, and another one is refused. " +
			"parqflow makes its own certificate, `.parqflow/opcua/parqflow.der` in the data folder, which the server must trust.",
	}, newEndpoint)
}

type endpointConfig struct {
	URL             string `flow:"endpoint,required" label:"Endpoint" help:"Such as opc.tcp://10.0.0.5:4840."`
	Policy          string `flow:"secpol" default:"None" label:"Security policy" help:"None, Basic256Sha256, Aes128_Sha256_RsaOaep, Aes256_Sha256_RsaPss, Basic256 or Basic128Rsa15."`
	Mode            string `flow:"secmode" default:"None" label:"Security mode" help:"None, Sign or SignAndEncrypt."`
	User            string `flow:"user,credential" label:"User" help:"Blank for an anonymous session."`
	Password        string `flow:"password,secret" label:"Password" help:"The user's password."`
	PlainPassword   bool   `flow:"plainPassword" label:"Allow a plain password" help:"Send the password unencrypted if the server takes it in no other way. Without this, only a server on this machine gets it so."`
	Fingerprint     string `flow:"fingerprint" label:"Fingerprint" help:"The SHA-256 that the server's certificate must have. By default, that of the first one."`
	Certificate     string `flow:"certificate" label:"Certificate" help:"The file of a certificate for parqflow, in place of its own. PEM or DER."`
	Key             string `flow:"privatekey" label:"Private key" help:"The file of that certificate's key."`
	UserCertificate string `flow:"usercertificate" label:"User's certificate" help:"The file of a certificate that identifies the user, in place of a password."`
	UserKey         string `flow:"userprivatekey" label:"User's private key" help:"The file of that certificate's key."`
	// Node-RED keeps the fields of a way to log in that is switched off.
	ByPassword    *bool `flow:"login,hidden"`
	ByCertificate *bool `flow:"usercert,hidden"`
}

// endpoint is an OpcUa-Endpoint node. Each node that uses it has a session of its own.
type endpoint struct {
	node    *flow.Node
	options client.Options
	noUser  bool // it is to log in, and the export left out as whom
}

func newEndpoint(n *flow.Node, c *endpointConfig) (*endpoint, error) {
	options, err := c.options()
	return &endpoint{n, options, c.ByPassword != nil && *c.ByPassword && c.User == ""}, err
}

func (c *endpointConfig) options() (o client.Options, err error) {
	o = client.Options{
		URL: strings.TrimSpace(c.URL), Application: client.KeyFiles{Certificate: c.Certificate, Key: c.Key},
		Fingerprint: strings.ToLower(strings.NewReplacer(":", "", " ", "").Replace(c.Fingerprint)),
	}
	if c.ByPassword == nil || *c.ByPassword {
		o.User, o.Password, o.PlainPassword = c.User, c.Password, c.PlainPassword
	}
	if o.User == "" && (c.ByCertificate == nil || *c.ByCertificate) {
		o.UserKey = client.KeyFiles{Certificate: c.UserCertificate, Key: c.UserKey}
	}
	if u, err := url.Parse(o.URL); err != nil || u.Scheme != "opc.tcp" || u.Hostname() == "" || u.User != nil {
		return o, errors.New(`property "endpoint": it must be like opc.tcp://10.0.0.5:4840, without a user or a password`)
	}
	if sum, err := hex.DecodeString(o.Fingerprint); err != nil || len(sum) != 0 && len(sum) != 32 {
		return o, errors.New(`property "fingerprint": it must be a SHA-256, in 64 hex digits`)
	}
	for _, files := range []client.KeyFiles{o.Application, o.UserKey} {
		if (files.Certificate == "") != (files.Key == "") {
			return o, errors.New("a certificate and its private key must both be set")
		}
	}
	o.Policy, o.Mode, err = security(c.Policy, c.Mode)
	return o, err
}

// security reads a policy and a mode, in any of the spellings that Node-RED has had.
func security(policyName, modeName string) (policy string, mode ua.MessageSecurityMode, err error) {
	plain := func(name string) string {
		return strings.ToLower(strings.NewReplacer("_", "", "&", "and").Replace(name))
	}
	for name, uri := range ua.SecurityPolicyURIs {
		if plain(name) == plain(cmp.Or(policyName, "None")) {
			policy = uri
		}
	}
	modes := map[string]ua.MessageSecurityMode{"none": ua.MessageSecurityModeNone, "sign": ua.MessageSecurityModeSign, "signandencrypt": ua.MessageSecurityModeSignAndEncrypt}
	mode = modes[plain(cmp.Or(modeName, "None"))]
	switch {
	case policy == "":
		err = fmt.Errorf(`property "secpol": %q is not one of None, Basic256Sha256, Aes128_Sha256_RsaOaep, Aes256_Sha256_RsaPss, Basic256, Basic128Rsa15`, policyName)
	case mode == ua.MessageSecurityModeInvalid:
		err = fmt.Errorf(`property "secmode": %q is not one of None, Sign, SignAndEncrypt`, modeName)
	case (policy == ua.SecurityPolicyURINone) != (mode == ua.MessageSecurityModeNone):
		err = errors.New("secpol and secmode must both be None, or neither")
	}
	return policy, mode, err
}

func (e *endpoint) Check() {
	open := e.options.Mode == ua.MessageSecurityModeNone
	switch {
	case e.noUser:
		e.node.Warn("it is to log in, and has no user; add the credentials, which an export leaves out")
	case open && e.options.User != "" && e.options.PlainPassword:
		e.node.Warn("it logs in without security, so the password may cross the network in the clear; set secmode to SignAndEncrypt")
	case open && e.options.User != "":
		e.node.Warn("it logs in without security, which is refused if the password would cross the network in the clear; set secmode to SignAndEncrypt")
	case open && e.options.Fingerprint != "":
		e.node.Warn("without security the fingerprint proves nothing; set secmode to SignAndEncrypt")
	}
}

func (e *endpoint) Start() error {
	e.options.StateDir, _ = e.node.StateDir()
	return nil
}
