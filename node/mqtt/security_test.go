package mqtt_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/youmark/pkcs8"

	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// selfSigned returns the files of a certificate for loopback, and of its key, encrypted if there is a passphrase.
func selfSigned(t *testing.T, name, passphrase string) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	cert := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	block := &pem.Block{Type: "PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(key, []byte(passphrase), nil))}
	if passphrase != "" {
		block.Type = "ENCRYPTED PRIVATE KEY"
	}
	return writeFile(t, name+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})), writeFile(t, name+".key", pem.EncodeToMemory(block))
}

func TestTLSWithAClientCertificate(t *testing.T) {
	serverCert, serverKey := selfSigned(t, "server", "")
	clientCert, clientKey := selfSigned(t, "client", "open sesame")
	eachVersion(t, func(t *testing.T, r *rig) {
		flows := func(certificates string) string {
			return r.flows(`, "usetls": true, "tls": "tls"`, source("in", "a", ""), publisher(`, "topic": "a"`),
				`{"id": "tls", "type": "tls-config", `+certificates+`}`)
		}
		identity := fmt.Sprintf(`"cert": %q, "key": %q, "credentials": {"passphrase": "open sesame"}`, clientCert, clientKey)
		trust := fmt.Sprintf(`"ca": %q`, serverCert)
		r.Flow = flowtest.StartWith(t, flows(identity), r.options)
		r.awaitStatus("in", "red", "unknown authority")
		r.Redeploy(flows(trust + "," + strings.Replace(identity, "sesame", "barley", 1)))
		r.awaitStatus("in", "red", "passphrase")
		r.Redeploy(flows(trust))
		r.Eventually("the broker to want a certificate", func() bool { return strings.Contains(r.broker.Log(), "did not return a certificate") })
		r.Redeploy(flows(trust + "," + identity))
		r.connected("in")
		r.send(`{"payload": "secure"}`)
		r.hear("in", "secure")
	}, "certfile "+serverCert, "keyfile "+serverKey, "cafile "+clientCert, "require_certificate true")
}

func TestPasswordsComeFromAnywhereAndShowNowhere(t *testing.T) {
	const password = "s3cr3t-phrase"
	users := writeFile(t, "users", nil)
	if out, err := exec.Command(testenv.Program(t, "mosquitto_passwd"), "-b", users, "gateway", password).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	eachVersion(t, func(t *testing.T, r *rig) {
		file := writeFile(t, "password", []byte("wrong-"+password))
		in := source("in", "a", "")
		r.start(fmt.Sprintf(`, "user": "gateway", "passwordFile": %q`, file), in)
		r.awaitStatus("in", "red", "password")
		shown := r.Status("in").Text
		if err := os.WriteFile(file, []byte(password+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		r.connected("in")
		environment := `{"id": "g", "type": "global-config", "env": [{"name": "SECRET", "type": "str", "value": "` + password + `"}]}`
		for _, flows := range []string{
			r.flows(`, "credentials": {"user": "gateway", "password": "${SECRET}"}`, in, environment),
			r.flows(fmt.Sprintf(`, "url": "mqtt://gateway:%s@%s"`, password, r.broker.URL().Host), in),
			r.flows(`, "credentials": {"user": "gateway", "password": "`+password+`"}`, in),
		} {
			r.Stop()
			r.Flow = flowtest.StartWith(t, flows, r.options)
			r.connected("in")
		}
		exported, _ := r.Export()
		if shown += r.log.String() + string(exported); strings.Contains(shown, password) {
			t.Errorf("the password shows in: %s", shown)
		}
	}, "allow_anonymous false", "password_file "+users)
}
