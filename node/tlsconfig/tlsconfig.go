// Package tlsconfig is the tls-config node: the certificates with which other nodes connect.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/youmark/pkcs8"

	"github.com/parqflow/parqflow/flow"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "tls-config",
		Category: flow.CategoryConfig,
		Help: "Certificates for a connection to a server.\n\n" +
			"Files are in PEM form. A CA certificate takes the place of the system's own. " +
			"A client certificate and its key go together.",
	}, func(n *flow.Node, c *Config) (*node, error) { return &node{n, c}, nil })
}

// Config is the settings of a tls-config node.
type Config struct {
	Cert       string `flow:"cert" label:"Certificate" help:"File of the client certificate."`
	Key        string `flow:"key" label:"Private key" help:"File of the client certificate's key."`
	Passphrase string `flow:"passphrase,secret" label:"Passphrase" help:"Opens a private key that is encrypted."`
	CA         string `flow:"ca" label:"CA certificate" help:"File of the authority that signed the server's certificate."`
	Verify     bool   `flow:"verifyservercert" default:"true" label:"Verify the server" help:"Without it, anyone on the way can pose as the server."`
	ServerName string `flow:"servername" label:"Server name" help:"The name in the server's certificate, if it is not the one dialled."`
	ALPN       string `flow:"alpnprotocol" label:"ALPN protocol" help:"For servers that offer several protocols on one port."`

	// Node-RED keeps uploaded files as credentials.
	CertData string `flow:"certdata,secret,hidden"`
	KeyData  string `flow:"keydata,secret,hidden"`
	CAData   string `flow:"cadata,secret,hidden"`
}

type node struct {
	*flow.Node
	config *Config
}

// Check reports files that cannot be used now. They may yet be in place when a node connects.
func (n *node) Check() {
	if _, err := n.config.Load(); err != nil {
		n.Warn("%v", err)
	}
	if !n.config.Verify {
		n.Warn("it does not verify the server, so anyone on the way can read and change the data; set verifyservercert")
	}
}

// Find returns the settings of the tls-config node with the given id, or the defaults if id is blank.
// Call it in build.
func Find(n *flow.Node, id string) (*Config, error) {
	if id == "" {
		return &Config{Verify: true}, nil
	}
	found, err := flow.Config[*node](n, id)
	if err != nil {
		return nil, err
	}
	return found.config, nil
}

// Load reads the files. Call it for each new connection to pick up renewed certificates.
func (c *Config) Load() (*tls.Config, error) {
	config := &tls.Config{ServerName: strings.TrimSpace(c.ServerName), InsecureSkipVerify: !c.Verify}
	if protocol := strings.TrimSpace(c.ALPN); protocol != "" {
		config.NextProtos = []string{protocol}
	}
	ca, caErr := read("CA certificate", c.CA, c.CAData)
	cert, certErr := read("client certificate", c.Cert, c.CertData)
	key, keyErr := read("private key", c.Key, c.KeyData)
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	if ca != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("the CA certificate %s is not in PEM form", c.CA)
		}
	}
	if cert == nil && key == nil {
		return config, nil
	}
	if cert == nil || key == nil {
		return nil, errors.New("a client certificate and its private key go together; set both cert and key")
	}
	key, err := decrypt(key, c.Passphrase)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("the client certificate and key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// read returns the named file, else the uploaded text, else nil.
func read(what, file, uploaded string) ([]byte, error) {
	if file = strings.TrimSpace(file); file == "" {
		return append([]byte(nil), uploaded...), nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the %s: %w", what, err)
	}
	return data, nil
}

// decrypt opens a PEM key if it is encrypted.
func decrypt(key []byte, passphrase string) ([]byte, error) {
	block, _ := pem.Decode(key)
	switch {
	case block != nil && block.Headers["DEK-Info"] != "":
		return nil, errors.New("the private key is encrypted in an obsolete way; convert it with: openssl pkcs8 -topk8 -in OLD -out NEW")
	case block == nil || block.Type != "ENCRYPTED PRIVATE KEY":
		return key, nil
	}
	private, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(passphrase))
	if err != nil {
		return nil, errors.New("the private key is encrypted, and the passphrase does not open it")
	}
	plain, err := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), err
}
