// Package tlsconfig is the tls-config node: the certificates with which other nodes connect or listen.
package tlsconfig

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "tls-config",
		Category: flow.CategoryConfig,
		Help: "Certificates for an encrypted connection.\n\n" +
			"They come from PEM files, from one PKCS #12 file, or from environment variables that hold PEM text. " +
			"A CA certificate takes the place of the system's own. A certificate and its key go together.",
	}, newNode)
}

// Config is the settings of a tls-config node.
type Config struct {
	Source     string `flow:"certType" default:"files" choices:"files,pfx,env" label:"Certificates from" help:"files uses cert, key and ca; pfx uses p12; env uses certEnv, keyEnv and caEnv."`
	Cert       string `flow:"cert" label:"Certificate" help:"File of parqflow's own certificate."`
	Key        string `flow:"key" label:"Private key" help:"File of that certificate's key."`
	CA         string `flow:"ca" label:"CA certificate" help:"File of the authority that signed the other side's certificate."`
	PFX        string `flow:"p12" label:"PKCS #12 file" help:"A .p12 or .pfx file with the certificate and its key. Authorities in it are trusted beside the system's."`
	CertEnv    string `flow:"certEnv" label:"Certificate variable" help:"Name of the environment variable that holds the certificate."`
	KeyEnv     string `flow:"keyEnv" label:"Key variable" help:"Name of the one that holds its key."`
	CAEnv      string `flow:"caEnv" label:"CA variable" help:"Name of the one that holds the CA certificate."`
	Passphrase string `flow:"passphrase,secret" label:"Passphrase" help:"Opens a private key or PKCS #12 file that is encrypted."`
	Verify     bool   `flow:"verifyservercert" default:"true" label:"Verify the server" help:"Without it, anyone on the way can pose as the server."`
	ServerName string `flow:"servername" label:"Server name" help:"The name in the server's certificate, if it is not the one dialled."`
	ALPN       string `flow:"alpnprotocol" label:"ALPN protocol" help:"For servers that offer several protocols on one port."`

	// These hold the text itself: files that were uploaded to Node-RED, or the values of the variables.
	CertData string `flow:"certdata,secret,hidden"`
	KeyData  string `flow:"keydata,secret,hidden"`
	CAData   string `flow:"cadata,secret,hidden"`
	PFXData  string `flow:"p12data,secret,hidden"` // Base64

	unset string // the property that names a variable with no value, if any
}

type node struct {
	*flow.Node
	config *Config
}

func newNode(n *flow.Node, c *Config) (*node, error) {
	if c.Source == "env" {
		c.Cert, c.Key, c.CA = "", "", ""
		c.CertData = c.variable(n, "certEnv", c.CertEnv)
		c.KeyData = c.variable(n, "keyEnv", c.KeyEnv)
		c.CAData = c.variable(n, "caEnv", c.CAEnv)
	}
	return &node{n, c}, nil
}

// variable returns the PEM text that a property names. One that was written as ${NAME} is that text already.
func (c *Config) variable(n *flow.Node, property, name string) string {
	name = strings.TrimSpace(name)
	if name == "" || strings.Contains(name, "-----BEGIN") {
		return name
	}
	text, _ := n.Env(name)
	if !value.Truthy(text) {
		c.unset = property
		return ""
	}
	return value.Text(text)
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
	if c.unset != "" {
		return nil, fmt.Errorf("the environment variable that %s names is not set", c.unset)
	}
	config := &tls.Config{ServerName: strings.TrimSpace(c.ServerName), InsecureSkipVerify: !c.Verify}
	if protocol := strings.TrimSpace(c.ALPN); protocol != "" {
		config.NextProtos = []string{protocol}
	}
	load := c.loadPEM
	if c.Source == "pfx" {
		load = c.loadPFX
	}
	if err := load(config); err != nil {
		return nil, err
	}
	return config, nil
}

func (c *Config) loadPEM(config *tls.Config) error {
	ca, caErr := read("CA certificate", c.CA, []byte(c.CAData))
	cert, certErr := read("certificate", c.Cert, []byte(c.CertData))
	key, keyErr := read("private key", c.Key, []byte(c.KeyData))
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return err
	}
	if len(ca) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return fmt.Errorf("the CA certificate %s is not in PEM form", c.CA)
		}
	}
	if len(cert) == 0 && len(key) == 0 {
		return nil
	}
	if len(cert) == 0 || len(key) == 0 {
		return errors.New("a certificate and its private key go together; set both")
	}
	key, err := decrypt(key, c.Passphrase)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return fmt.Errorf("the certificate and key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return nil
}

// loadPFX follows Node.js: the file's other certificates are sent as the chain, and trusted as authorities.
func (c *Config) loadPFX(config *tls.Config) error {
	uploaded, err := base64.StdEncoding.DecodeString(c.PFXData)
	if err != nil {
		return fmt.Errorf("the uploaded PKCS #12 file: %w", err)
	}
	data, err := read("PKCS #12 file", c.PFX, uploaded)
	if err != nil || len(data) == 0 {
		return err
	}
	key, cert, authorities, err := pkcs12.DecodeChain(data, c.Passphrase)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return errors.New("the passphrase does not open the PKCS #12 file")
	} else if err != nil {
		return fmt.Errorf("the PKCS #12 file %s: %w", c.PFX, err)
	}
	system, _ := x509.SystemCertPool() // a system may have none
	config.RootCAs = cmp.Or(system, x509.NewCertPool())
	chain := [][]byte{cert.Raw}
	for _, authority := range authorities {
		config.RootCAs.AddCert(authority)
		chain = append(chain, authority.Raw)
	}
	config.Certificates = []tls.Certificate{{Certificate: chain, PrivateKey: key, Leaf: cert}}
	return nil
}

// read returns the named file, or the given text if no file is named.
func read(what, file string, text []byte) ([]byte, error) {
	file = strings.TrimSpace(file)
	if file == "" {
		return text, nil
	}
	data, err := os.ReadFile(file)
	if err == nil && len(data) == 0 {
		err = fmt.Errorf("%s is empty", file)
	}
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
