package browser

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// firefoxPreferences ask for the dark theme, which Firefox cannot switch for one tab, and spare it idle processes.
const firefoxPreferences = `user_pref("layout.css.prefers-color-scheme.content-override", 0);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("fission.autostart", false);
`

// webDriverKeys are WebDriver's codes for the keys that have no character.
var webDriverKeys = strings.NewReplacer(Backspace, "\ue003", Tab, "\ue004", Enter, "\ue006", "\n", "\ue006", Escape, "\ue00c", End, "\ue010", Home, "\ue011",
	ArrowLeft, "\ue012", ArrowUp, "\ue013", ArrowRight, "\ue014", ArrowDown, "\ue015", Delete, "\ue017")

var webDriverModifiers = map[Modifier]string{Shift: "\ue008", Ctrl: "\ue009"}

type firefox struct {
	bidi
	// faults holds, by the id of each tab, the func(string) to tell.
	faults sync.Map
}

// Firefox starts the Firefox at the given path. Its pages are always dark.
func Firefox(program string) (*Browser, error) {
	address, err := testbed.FreeAddress()
	if err != nil {
		return nil, err
	}
	profile, err := os.MkdirTemp("", "firefox")
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(address, ":")
	process := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", port)
	if err := errors.Join(os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o666), process.Start()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(profile))
	}
	f := &firefox{}
	b := &Browser{newTab: f.newTab, Close: func() {
		_ = process.Process.Kill()
		_ = process.Wait()
		_ = os.RemoveAll(profile)
	}}
	if err := f.connect("ws://" + address + "/session"); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (f *firefox) connect(url string) error {
	for deadline := time.Now().Add(2 * waitLimit); f.socket == nil; time.Sleep(100 * time.Millisecond) {
		socket, reply, err := websocket.DefaultDialer.Dial(url, nil)
		if err == nil {
			f.socket = socket
			_ = reply.Body.Close()
		} else if time.Now().After(deadline) {
			return err
		}
	}
	f.onEvent = f.noteLogEntry
	capabilities := object{"alwaysMatch": object{"acceptInsecureCerts": true, "unhandledPromptBehavior": object{"default": "accept"}}}
	if err := f.call("session.new", object{"capabilities": capabilities}, nil); err != nil {
		return err
	}
	return f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil)
}

func (f *firefox) noteLogEntry(params json.RawMessage) {
	var entry struct {
		Type, Level, Text string
		Source            struct{ Context string }
	}
	if json.Unmarshal(params, &entry) != nil || entry.Type != "javascript" || entry.Level != "error" {
		return
	}
	if fault, ok := f.faults.Load(entry.Source.Context); ok {
		fault.(func(string))(entry.Text)
	}
}

type firefoxTab struct {
	browser *firefox
	// The ids of the tab, and of its cookies and storage.
	Context, UserContext string
}

func (f *firefox) newTab(fault func(string)) (tab, error) {
	t := &firefoxTab{browser: f}
	if err := f.call("browser.createUserContext", object{}, t); err != nil {
		return nil, err
	}
	err := f.call("browsingContext.create", object{"type": "window", "userContext": t.UserContext}, t)
	f.faults.Store(t.Context, fault)
	return t, err
}

func (t *firefoxTab) call(method string, params object, result any) error {
	params["context"] = t.Context
	return t.browser.call(method, params, result)
}

func (t *firefoxTab) close() {
	_ = t.browser.call("browser.removeUserContext", object{"userContext": t.UserContext}, nil) // it ends with the browser at the latest
}

// remoteValue is a string, or a reference to an element.
type remoteValue struct {
	Value    json.RawMessage
	SharedID string
}

func (t *firefoxTab) run(expression string) (remoteValue, error) {
	var reply struct {
		Result           remoteValue
		ExceptionDetails *struct{ Text string }
	}
	err := t.browser.call("script.evaluate", object{"expression": expression, "awaitPromise": true, "target": object{"context": t.Context}}, &reply)
	if reply.ExceptionDetails != nil {
		err = errors.New(reply.ExceptionDetails.Text)
	}
	return reply.Result, err
}

func (t *firefoxTab) evaluate(expression string) (text string, err error) {
	result, err := t.run(expression)
	if err == nil {
		err = json.Unmarshal(result.Value, &text)
	}
	return text, err
}

func (t *firefoxTab) visit(url string) error {
	return t.call("browsingContext.navigate", object{"url": url, "wait": "complete"}, nil)
}

func (t *firefoxTab) reload() error {
	return t.call("browsingContext.reload", object{"wait": "complete"}, nil)
}

func (t *firefoxTab) resize(width, height int64) error {
	return t.call("browsingContext.setViewport", object{"viewport": object{"width": width, "height": height}}, nil)
}

func (t *firefoxTab) dark() error { return nil }

func (t *firefoxTab) screenshot() ([]byte, error) {
	var reply struct{ Data []byte }
	err := t.call("browsingContext.captureScreenshot", object{}, &reply)
	return reply.Data, err
}

func (t *firefoxTab) choose(selector string, paths []string) error {
	element, err := t.run(fmt.Sprintf("document.querySelector(%q)", selector))
	if err != nil {
		return err
	}
	return t.call("input.setFiles", object{"element": object{"sharedId": element.SharedID}, "files": paths}, nil)
}

// perform runs the actions of one input source while modifiers are held.
func (t *firefoxTab) perform(source object, held []Modifier) error {
	send := func(source object) error {
		return t.call("input.performActions", object{"actions": []object{source}}, nil)
	}
	if len(held) == 0 {
		return send(source)
	}
	var down, up []object
	for _, modifier := range held {
		down = append(down, object{"type": "keyDown", "value": webDriverModifiers[modifier]})
		up = append(up, object{"type": "keyUp", "value": webDriverModifiers[modifier]})
	}
	return errors.Join(send(keyboard(down)), send(source), send(keyboard(up)))
}

func keyboard(actions []object) object {
	return object{"type": "key", "id": "keyboard", "actions": actions}
}

func pointer(kind string, actions ...object) object {
	return object{"type": "pointer", "id": kind, "parameters": object{"pointerType": kind}, "actions": actions}
}

func moveTo(at Point) object { return object{"type": "pointerMove", "x": at.X, "y": at.Y} }

func stroke(path []Point) []object {
	actions := []object{moveTo(path[0]), {"type": "pointerDown", "button": 0}}
	for _, at := range path[1:] {
		actions = append(actions, moveTo(at))
	}
	return append(actions, object{"type": "pointerUp", "button": 0})
}

func (t *firefoxTab) hover(at Point) error { return t.perform(pointer("mouse", moveTo(at)), nil) }

func (t *firefoxTab) drag(path []Point, held []Modifier) error {
	return t.perform(pointer("mouse", stroke(path)...), held)
}

func (t *firefoxTab) swipe(path []Point) error {
	return t.perform(pointer("touch", stroke(path)...), nil)
}

func (t *firefoxTab) press(keys string, held []Modifier) error {
	actions := []object{}
	for _, key := range webDriverKeys.Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return t.perform(keyboard(actions), held)
}
