package flowfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
)

// secretMask stands for a secret in exported flows. Deploying it keeps the secret as it is.
const secretMask = "__PWRD__"

// Masked returns the file's text with a mask in place of each secret. References to variables stay.
func (f *File) Masked(types Types) []byte {
	masked := make([]*value.Object, len(f.definitions))
	for i, definition := range f.definitions {
		masked[i] = definition.Clone()
		for _, place := range secretsOf(masked[i], types) {
			v := place.get()
			if _, isReference := variableName(value.Text(v)); v != nil && v != "" && !isReference {
				place.set(secretMask)
			}
		}
	}
	return format(masked)
}

// secretLocation is where a definition has a secret. Name tells it from the definition's others.
type secretLocation struct {
	holder    *value.Object
	key, name string
	// inURL, where the secret is only a part of a URL, divides that into what comes before, the secret, and the rest.
	inURL *regexp.Regexp
}

var urlPassword = regexp.MustCompile(`^(\w[\w.+-]*://[^/\s:]*:)([^/\s]+)(@\S*)$`)

func (p secretLocation) get() any {
	if p.inURL != nil {
		return p.inURL.FindStringSubmatch(p.holder.Text(p.key))[2]
	}
	v, _ := p.holder.Get(p.key)
	return v
}

func (p secretLocation) set(secret any) {
	if p.inURL != nil {
		parts := p.inURL.FindStringSubmatch(p.holder.Text(p.key))
		secret = parts[1] + value.Text(secret) + parts[3]
	}
	p.holder.Set(p.key, secret)
}

// secretsOf finds a definition's secrets. A credential counts as one unless its spec says otherwise.
func secretsOf(definition *value.Object, types Types) (places []secretLocation) {
	var public []string
	if properties, known := types(definition.Text("type")); known {
		for _, p := range properties {
			if p.Secret && definition.Has(p.Name) {
				places = append(places, secretLocation{definition, p.Name, p.Name, nil})
			} else if p.Credential && !p.Secret {
				public = append(public, p.Name)
			}
		}
	} else {
		for _, key := range definition.Keys() {
			if looksSecret(key) {
				places = append(places, secretLocation{definition, key, key, nil})
			}
		}
	}
	for key, v := range definition.All() {
		if text, _ := v.(string); !slices.ContainsFunc(places, func(p secretLocation) bool { return p.key == key }) {
			places = append(places, secretsInURL(definition, key, text)...)
		}
	}
	credentials := definition.Child("credentials")
	for _, key := range credentials.Keys() {
		if !slices.Contains(public, key) {
			places = append(places, secretLocation{credentials, key, key, nil})
		}
	}
	for _, item := range definition.List("env") {
		if variable := value.AsObject(item); variable.Text("type") == "cred" {
			places = append(places, secretLocation{variable, "value", "env " + variable.Text("name"), nil})
		}
	}
	return slices.Concat(places, secretHeaders(definition.List("headers")), secretRules(definition.List("rules")))
}

var (
	urlWithQuery = regexp.MustCompile(`^\w[\w.+-]*://\S*\?\S*$`)
	// urlParameter leaves out the values that are filled in from a message or a variable.
	urlParameter    = regexp.MustCompile(`[?&]([\w.-]+)=([^&#{$][^&#]*)`)
	secretParameter = regexp.MustCompile(`(?i)(^auth|api.?key|password|secret|token)$`)
	influxURL       = regexp.MustCompile(`/(query|write)\?`)
)

// secretsInURL finds the password, and the parameters that carry credentials, of a property that is a URL.
func secretsInURL(definition *value.Object, key, text string) (places []secretLocation) {
	if urlPassword.MatchString(text) {
		places = append(places, secretLocation{definition, key, "password in " + key, urlPassword})
	}
	if !urlWithQuery.MatchString(text) {
		return places
	}
	for _, found := range urlParameter.FindAllStringSubmatch(text, -1) {
		if name := found[1]; secretParameter.MatchString(name) || name == "p" && influxURL.MatchString(text) || found[2] == secretMask {
			divide := regexp.MustCompile(`^(.*?[?&]` + regexp.QuoteMeta(name) + `=)([^&#]*)(.*)$`)
			places = append(places, secretLocation{definition, key, name + " in " + key, divide})
		}
	}
	return places
}

// secretRules finds the rules of a change node that set a header with credentials to a fixed text.
func secretRules(rules []any) (places []secretLocation) {
	seen := map[string]int{}
	for _, item := range rules {
		rule := value.AsObject(item)
		target := rule.Text("p")
		if strings.HasPrefix(target, "headers") && secretHeader.MatchString(target) && rule.Text("tot") == "str" || rule.Text("to") == secretMask {
			places = append(places, secretLocation{rule, "to", numbered(seen, target), nil})
		}
	}
	return places
}

// numbered tells a name from the equal ones that were seen before.
func numbered(seen map[string]int, name string) string {
	seen[name]++
	if seen[name] > 1 {
		return name + " " + strconv.Itoa(seen[name])
	}
	return name
}

// secretHeader matches the names of HTTP headers that carry credentials.
var secretHeader = regexp.MustCompile(`(?i)auth|cookie|key|passw|secret|token`)

// secretHeaders finds the secrets in a list of headers as an http request node has it. A masked value counts
// whatever its header is called, so that a renamed header never sends the mask.
func secretHeaders(headers []any) (places []secretLocation) {
	seen := map[string]int{}
	for _, item := range headers {
		header := value.AsObject(item)
		name, key := header.Text("keyType"), "valueType"
		if name == "other" {
			name = header.Text("keyValue")
		}
		switch header.Text(key) {
		case "msg", "env":
			continue
		case "other":
			key = "valueValue"
		}
		if !secretHeader.MatchString(name) && header.Text(key) != secretMask {
			continue
		}
		places = append(places, secretLocation{header, key, "header " + numbered(seen, name), nil})
	}
	return places
}

// looksSecret judges a property of a node that has no spec to say.
func looksSecret(key string) bool {
	return slices.ContainsFunc([]string{"password", "passphrase", "secret", "token", "apikey"}, func(word string) bool {
		return strings.HasSuffix(strings.ToLower(key), word)
	})
}

// RestoreSecrets gives flows the secrets of the running file that they mask, and the credentials of
// nodes that come with none, as in Node-RED. Flows that need neither are returned as they are.
// A mask for which the running file has no secret is a problem, as in a node that was copied or imported.
func RestoreSecrets(flows []byte, running *File, types Types) (restored []byte, problems []Problem) {
	f, err := Parse(flows)
	if err != nil {
		return flows, nil
	}
	changed := false
	for _, definition := range f.definitions {
		old := running.byID[definition.Text("id")]
		if old == nil || old.Text("type") != definition.Text("type") {
			old = &value.Object{}
		}
		if old.Has("credentials") && !definition.Has("credentials") {
			definition.Set("credentials", old.Child("credentials").Clone())
			changed = true
		}
		known := secretsOf(old, types)
		for _, place := range secretsOf(definition, types) {
			if place.get() != secretMask {
				continue
			}
			if i := slices.IndexFunc(known, func(k secretLocation) bool { return k.name == place.name }); i >= 0 {
				place.set(known[i].get())
				changed = true
				continue
			}
			id := definition.Text("id")
			problems = append(problems, Problem{
				Fatal: true, NodeID: id, Label: Label(definition.Text("type"), definition.Text("name"), id),
				Message: "its " + place.name + " is masked, and the running flows do not have it; type it again",
			})
		}
	}
	if !changed {
		return flows, problems
	}
	return format(f.definitions), problems
}
