package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/parqflow/parqflow/internal/disk"
)

const (
	tokenVariable     = "PARQFLOW_TOKEN"
	readTokenVariable = "PARQFLOW_READ_TOKEN"
)

// token is the secret that requests must show. It is empty where none is needed.
type token string

// findTokens takes the tokens from the environment. Where one is needed and none is given there, both are kept in files.
func (s *Server) findTokens() (err error) {
	s.token, s.readToken = token(strings.TrimSpace(os.Getenv(tokenVariable))), token(strings.TrimSpace(os.Getenv(readTokenVariable)))
	if s.token != "" && s.token == s.readToken {
		return fmt.Errorf("%s must differ from %s", readTokenVariable, tokenVariable)
	}
	if s.token != "" || s.readToken == "" && s.listener.loopback() {
		return nil
	}
	path := filepath.Join(s.DataDir, ".parqflow", "token")
	s.token, err = loadToken(path)
	if err != nil {
		return err
	}
	s.Log.Info("requests need the token in this file", "file", path)
	if s.readToken == "" {
		s.readToken, err = loadToken(filepath.Join(filepath.Dir(path), "read-token"))
	}
	return err
}

// loadToken reads the token that an earlier start made, or makes one.
func loadToken(path string) (token, error) {
	text, err := os.ReadFile(path)
	if found := strings.TrimSpace(string(text)); found != "" {
		return token(found), nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	_ = os.Remove(path) // an empty file would pass on its mode
	made := rand.Text()
	if err := disk.Replace(path, []byte(made+"\n"), 0o600); err != nil {
		return "", fmt.Errorf("saving a new token; set %s instead: %w", tokenVariable, err)
	}
	return token(made), nil
}

func (t token) is(text string) bool {
	return t != "" && subtle.ConstantTimeCompare([]byte(t), []byte(text)) == 1
}

// take reports whether a request shows the token, and removes it, so that it reaches no message, inbox or log.
func (t token) take(r *http.Request) bool {
	shown := t.inHeader(r)
	if shown {
		r.Header.Del("Authorization")
	}
	// InfluxDB 1 clients send their password in the query.
	if r.URL.Path == "/write" || r.URL.Path == "/query" {
		if query := r.URL.Query(); t.is(query.Get("p")) {
			query.Del("p")
			r.URL.RawQuery, shown = query.Encode(), true
		}
	}
	return shown
}

func (t token) inHeader(r *http.Request) bool {
	if _, password, ok := r.BasicAuth(); ok {
		return t.is(password)
	}
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	text = strings.TrimSpace(text)
	switch strings.ToLower(scheme) {
	case "bearer":
		return t.is(text)
	case "token":
		_, password, _ := strings.Cut(text, ":")
		return t.is(text) || t.is(password)
	}
	return false
}

func (t token) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(t))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}
