package web

import (
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/httpio"
)

// A session is the page's proof of having shown the token: an id that the token signs. It holds no secret, and ends with
// the token, after sessionLife, or at sign-out. Only the last is written down, so that one can sign in on a full disk.
const (
	sessionLife = 30 * 24 * time.Hour
	// clockSlack is how far the clock may be set back without ending the sessions that have just begun.
	clockSlack  = 24 * time.Hour
	sessionPath = httpio.APIPrefix + "session"
)

// cookieName differs between tokens, since a browser shares cookies between servers on one host.
func (t token) cookieName() string { return "parqflow-" + t.sign("name")[:4] }

// sessionOf returns the id of a request's session, if it is signed and has not run out.
func (t token) sessionOf(r *http.Request, now time.Time) (id string, valid bool) {
	cookie, err := r.Cookie(t.cookieName())
	if err != nil {
		return "", false
	}
	id, signature, _ := strings.Cut(cookie.Value, ".")
	// A clock that has gone back, as to 1970 after a power cut, must not revive old sessions.
	left := sessionEnd(id).Sub(now)
	return id, hmac.Equal([]byte(signature), []byte(t.sign(id))) && left > 0 && left <= sessionLife+clockSlack
}

// newSession returns the cookie of a session that begins now.
func (t token) newSession(now time.Time) *http.Cookie {
	id := fmt.Sprintf("%d-%s", now.Add(sessionLife).Unix(), rand.Text())
	return &http.Cookie{
		Name: t.cookieName(), Value: id + "." + t.sign(id), Path: "/", MaxAge: int(sessionLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
	}
}

// sessionEnd reads the time that an id starts with.
func sessionEnd(id string) time.Time {
	end, _, _ := strings.Cut(id, "-")
	seconds, _ := strconv.ParseInt(end, 10, 64)
	return time.Unix(seconds, 0)
}

// signedOutDir has an empty file for each session that was ended before its time.
func (s *Server) signedOutDir() string { return filepath.Join(s.DataDir, ".parqflow", "signed-out") }

// inSession reports whether a request's session opens its route: the server's own, but not the one that makes a session.
func (s *Server) inSession(r *http.Request) bool {
	id, valid := s.token.sessionOf(r, time.Now())
	if !valid || !httpio.Reserved(r.Method, r.URL.Path) || r.Method == http.MethodPost && r.URL.Path == sessionPath {
		return false
	}
	if _, ended := s.signedOut.Load(id); ended {
		return false
	}
	_, err := os.Stat(filepath.Join(s.signedOutDir(), id))
	return errors.Is(err, fs.ErrNotExist)
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	if s.token != "" {
		cookie := s.token.newSession(time.Now())
		// The browser's Origin also tells of HTTPS that ends at a proxy.
		cookie.Secure = r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://")
		http.SetCookie(w, cookie)
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: s.token.cookieName(), Path: "/", MaxAge: -1})
	if id, valid := s.token.sessionOf(r, time.Now()); valid && s.token != "" {
		s.signedOut.Store(id, true)
		ended, _ := os.ReadDir(s.signedOutDir())
		for _, file := range ended {
			if time.Now().After(sessionEnd(file.Name())) {
				_ = os.Remove(filepath.Join(s.signedOutDir(), file.Name())) // the next sign-out tries again
			}
		}
		if err := disk.WriteFile(disk.OS, filepath.Join(s.signedOutDir(), id), nil); err != nil {
			s.Log.Warn("a sign-out could not be saved, so a copy of its cookie would work again after a restart", "error", err)
		}
	}
	w.WriteHeader(http.StatusNoContent)
}
