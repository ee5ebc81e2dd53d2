package web

import "time"

// SessionBegunAt is the Cookie header of a session that began at another time.
func SessionBegunAt(secret string, start time.Time) string {
	cookie := token(secret).newSession(start)
	return cookie.Name + "=" + cookie.Value
}
