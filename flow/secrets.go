package flow

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
)

// SecretMask stands for a secret in exported flows. Deploying it keeps the secret as it is.
const SecretMask = "__PWRD__"

// credentialSecretVariable holds the credentialSecret of the Node-RED that encrypted a credentials file.
const credentialSecretVariable = "PARQFLOW_CREDENTIAL_SECRET"

// Export returns the running flows with their secrets masked, and their revision.
func (rt *Runtime) Export() (flows []byte, rev string) {
	g := rt.graph.Load()
	masked := make([]*value.Object, len(g.file.definitions))
	for i, definition := range g.file.definitions {
		masked[i] = definition.Clone()
		for _, place := range secretsOf(masked[i]) {
			v, _ := place.holder.Get(place.key)
			if _, isReference := variableName(value.Text(v)); v != nil && v != "" && !isReference {
				place.holder.Set(place.key, SecretMask)
			}
		}
	}
	return format(masked), g.report.Rev
}

// secretPlace is where a definition has a secret. Name tells it from the definition's others.
type secretPlace struct {
	holder    *value.Object
	key, name string
}

// secretsOf finds a definition's secrets. A credential counts as one unless its spec says otherwise.
func secretsOf(definition *value.Object) (places []secretPlace) {
	var public []string
	if kind := registry[definition.Text("type")]; kind != nil {
		for _, p := range kind.spec().Properties {
			if p.Secret && definition.Has(p.Name) {
				places = append(places, secretPlace{definition, p.Name, p.Name})
			} else if p.Credential && !p.Secret {
				public = append(public, p.Name)
			}
		}
	} else {
		for _, key := range definition.Keys() {
			if looksSecret(key) {
				places = append(places, secretPlace{definition, key, key})
			}
		}
	}
	credentials := objectAt(definition, "credentials")
	for _, key := range credentials.Keys() {
		if !slices.Contains(public, key) {
			places = append(places, secretPlace{credentials, key, key})
		}
	}
	for _, item := range listAt(definition, "env") {
		if variable := asObject(item); variable.Text("type") == "cred" {
			places = append(places, secretPlace{variable, "value", "env " + variable.Text("name")})
		}
	}
	return places
}

// looksSecret judges a property of a node that has no spec to say.
func looksSecret(key string) bool {
	return slices.ContainsFunc([]string{"password", "passphrase", "secret", "token", "apikey"}, func(word string) bool {
		return strings.HasSuffix(strings.ToLower(key), word)
	})
}

// restoreSecrets gives flows the secrets of the running file that they mask, and the credentials of
// nodes that come with none, as in Node-RED. Flows that need neither are returned as they are.
func restoreSecrets(flows []byte, running *file) []byte {
	f, err := parseFile(flows)
	if err != nil {
		return flows
	}
	changed := false
	for _, definition := range f.definitions {
		old := running.byID[definition.Text("id")]
		if old == nil || old.Text("type") != definition.Text("type") {
			old = &value.Object{}
		}
		if old.Has("credentials") && !definition.Has("credentials") {
			definition.Set("credentials", objectAt(old, "credentials").Clone())
			changed = true
		}
		known := secretsOf(old)
		for _, place := range secretsOf(definition) {
			if place.holder.Text(place.key) != SecretMask {
				continue
			}
			var secret any = ""
			if i := slices.IndexFunc(known, func(k secretPlace) bool { return k.name == place.name }); i >= 0 {
				secret, _ = known[i].holder.Get(known[i].key)
			}
			place.holder.Set(place.key, secret)
			changed = true
		}
	}
	if !changed {
		return flows
	}
	return format(f.definitions)
}

// loadCredentials reads the file in which Node-RED keeps the credentials of the flow file at path.
func loadCredentials(path string) (*value.Object, error) {
	credentials := &value.Object{}
	if path == "" {
		return credentials, nil
	}
	name := strings.TrimSuffix(path, filepath.Ext(path)) + "_cred" + filepath.Ext(path)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return credentials, nil
	}
	if err == nil && credentials.UnmarshalJSON(data) != nil {
		err = errors.New("it is not a JSON object")
	}
	if err == nil && credentials.Has("$") {
		credentials, err = decrypt(credentials.Text("$"), credentialSecret(filepath.Dir(path)))
	}
	if err != nil {
		return &value.Object{}, fmt.Errorf("the credentials in %s are not used: %w", name, err)
	}
	return credentials, nil
}

// credentialSecret returns the secret that the user gives, or else the one that Node-RED made up in dir.
func credentialSecret(dir string) string {
	if secret := os.Getenv(credentialSecretVariable); secret != "" {
		return secret
	}
	data, _ := os.ReadFile(filepath.Join(dir, ".config.runtime.json"))
	settings, _ := value.Parse(data)
	return asObject(settings).Text("_credentialSecret")
}

// decrypt undoes Node-RED's encryption: a hex IV, then base64 of AES-256-CTR under the secret's SHA-256.
func decrypt(text, secret string) (*value.Object, error) {
	wrongSecret := fmt.Errorf("set %s to the credentialSecret that Node-RED encrypted them with", credentialSecretVariable)
	if len(text) < 2*aes.BlockSize {
		return nil, wrongSecret
	}
	iv, ivErr := hex.DecodeString(text[:2*aes.BlockSize])
	data, dataErr := base64.StdEncoding.DecodeString(text[2*aes.BlockSize:])
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err := errors.Join(ivErr, dataErr, err); err != nil {
		return nil, err
	}
	cipher.NewCTR(block, iv).XORKeyStream(data, data)
	credentials := &value.Object{}
	if credentials.UnmarshalJSON(data) != nil {
		return nil, wrongSecret
	}
	return credentials, nil
}
