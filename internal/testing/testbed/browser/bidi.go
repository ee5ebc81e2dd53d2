package browser

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// object is a JSON object.
type object = map[string]any

// bidi is a WebDriver BiDi connection (https://www.w3.org/TR/webdriver-bidi/). It runs one command at a time.
type bidi struct {
	mu     sync.Mutex
	socket *websocket.Conn
	lastID int
	// onEvent is given the events that arrive while a command runs.
	onEvent func(params json.RawMessage)
}

// call runs a command and decodes its result into result, unless that is nil.
func (b *bidi) call(method string, params object, result any) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID++
	_ = b.socket.SetReadDeadline(time.Now().Add(waitLimit)) // on a closed connection the write fails too
	if err := b.socket.WriteJSON(object{"id": b.lastID, "method": method, "params": params}); err != nil {
		return err
	}
	for {
		var reply struct {
			Type, Error, Message string
			Params, Result       json.RawMessage
		}
		switch err := b.socket.ReadJSON(&reply); {
		case err != nil:
			return err
		case reply.Type == "event":
			b.onEvent(reply.Params)
		case reply.Type == "error":
			return fmt.Errorf("%s: %s: %s", method, reply.Error, reply.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}
