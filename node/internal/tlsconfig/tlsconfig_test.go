package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func init() {
	flow.Register(flow.Spec{Type: "test client"}, func(n *flow.Node, _ *struct{}) (*Config, error) { return Find(n, "tls") })
}

func load(t *testing.T, properties string) (*tls.Config, error) {
	f := flowtest.Start(t, `[{"id": "client", "type": "test client"}, {"id": "tls", "type": "tls-config", `+properties+`}]`)
	return f.Node("client").Impl().(*Config).Load()
}

func TestEachSourceOfCertificatesPassesAMutualHandshake(t *testing.T) {
	dir := t.TempDir()
	caFile, serverKey := mosquitto.Certificate(t, dir, "server", "")
	certFile, keyFile := mosquitto.Certificate(t, dir, "gateway", "")
	theirs, ours := must(tls.LoadX509KeyPair(caFile, serverKey)), must(tls.LoadX509KeyPair(certFile, keyFile))
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{Certificates: []tls.Certificate{theirs}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(ours.Leaf)
	server.StartTLS()
	defer server.Close()

	pfx, pfxFile := must(pkcs12.Modern.Encode(ours.PrivateKey, ours.Leaf, []*x509.Certificate{theirs.Leaf}, "open")), filepath.Join(dir, "gateway.p12")
	if err := os.WriteFile(pfxFile, pfx, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{"OUR_CERT": certFile, "OUR_KEY": keyFile, "THEIR_CA": caFile} {
		t.Setenv(name, string(must(os.ReadFile(file))))
	}
	const stale = `"cert": "gone.crt", "key": "gone.key", "ca": "gone.crt", ` // Node-RED's editor leaves them in the file
	for name, properties := range map[string]string{
		"files":        fmt.Sprintf(`"certType": "files", "cert": %q, "key": %q, "ca": %q, "p12": "gone.p12"`, certFile, keyFile, caFile),
		"pfx":          fmt.Sprintf(stale+`"certType": "pfx", "p12": %q, "credentials": {"passphrase": "open"}`, pfxFile),
		"uploaded pfx": fmt.Sprintf(`"certType": "pfx", "credentials": {"p12data": %q, "passphrase": "open"}`, base64.StdEncoding.EncodeToString(pfx)),
		"env":          stale + `"certType": "env", "certEnv": "OUR_CERT", "keyEnv": "${OUR_KEY}", "caEnv": "THEIR_CA"`,
	} {
		transport := &http.Transport{TLSClientConfig: must(load(t, properties)), DisableKeepAlives: true}
		response, err := (&http.Client{Transport: transport}).Get(server.URL)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		_ = response.Body.Close()
	}
	for want, properties := range map[string]string{
		"passphrase does not open":    fmt.Sprintf(`"certType": "pfx", "p12": %q`, pfxFile),
		"the PKCS #12 file":           fmt.Sprintf(`"certType": "pfx", "p12": %q`, certFile),
		"that caEnv names is not set": `"certType": "env", "caEnv": "NO_SUCH_CA"`,
		"go together":                 `"certType": "env", "certEnv": "OUR_CERT"`,
	} {
		if _, err := load(t, properties); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
