package browser

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"
)

// Page is one tab. After a step has failed, the later ones do nothing.
type Page struct {
	// OnError, if set, is told of the first failure.
	OnError func(error)
	tab     tab
	err     error

	mu     sync.Mutex
	faults []string
}

// Close closes the tab.
func (p *Page) Close() { p.tab.close() }

func (p *Page) noteFault(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, text)
}

// Faults lists uncaught exceptions and breaches of the content security policy.
func (p *Page) Faults() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.faults
}

// Err is the first failure.
func (p *Page) Err() error { return p.err }

func (p *Page) step(what string, do func() error) {
	if p.err != nil {
		return
	}
	if err := do(); err != nil {
		p.err = fmt.Errorf("%s: %w", what, err)
		if p.OnError != nil {
			p.OnError(p.err)
		}
	}
}

// Eval returns the value of a JavaScript expression, waiting for it if it is a promise.
func Eval[T any](p *Page, expression string) (result T) {
	p.step(expression, func() error {
		text, err := p.tab.evaluate("Promise.resolve(" + expression + ").then(value => JSON.stringify(value ?? null))")
		if err != nil {
			return err
		}
		return json.Unmarshal([]byte(text), &result)
	})
	return result
}

// Visit loads an address.
func (p *Page) Visit(url string) { p.step(url, func() error { return p.tab.visit(url) }) }

// Reload loads the page again, and agrees if it asks first.
func (p *Page) Reload() { p.step("reloading", p.tab.reload) }

// Dark makes the dark colour scheme the preferred one.
func (p *Page) Dark() { p.step("choosing dark colours", p.tab.dark) }

// Resize sets the size of the window.
func (p *Page) Resize(width, height int64) {
	p.step("resizing", func() error { return p.tab.resize(width, height) })
}

// Screenshot saves a PNG of the window.
func (p *Page) Screenshot(path string) {
	p.step(path, func() error {
		image, err := p.tab.screenshot()
		if err != nil {
			return err
		}
		return os.WriteFile(path, image, 0o666)
	})
}

// Await polls until an expression is true. It outlasts a reload, which fails the evaluation that it interrupts.
func (p *Page) Await(expression string) {
	p.step(expression, func() error {
		for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
			if done, _ := p.tab.evaluate("String(Boolean(" + expression + "))"); done == "true" {
				return nil
			}
		}
		text, _ := p.tab.evaluate("document.body.innerText")
		return fmt.Errorf("it never came true; the page says:\n%s", text)
	})
}

// Matching is an expression for the visible, usable elements that fit a CSS selector and hold a text.
func Matching(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility({visibilityProperty: true}) && !e.closest('[inert]') && e.textContent.includes(%q))", selector, text)
}

// See waits for a visible element that fits a selector and holds a text.
func (p *Page) See(selector, text string) { p.Await(Matching(selector, text) + ".length") }

// Find waits like See, and returns the middle of the last such element, which it scrolls into view.
func (p *Page) Find(selector, text string) Point {
	p.See(selector, text)
	return Eval[Point](p, `(e => { e.scrollIntoView({block: "nearest"}); const r = e.getBoundingClientRect();
		return {X: r.x + r.width / 2, Y: r.y + r.height / 2} })(`+Matching(selector, text)+".at(-1))")
}

// Click clicks what Find finds.
func (p *Page) Click(selector, text string, held ...Modifier) {
	at := p.Find(selector, text)
	p.step(selector, func() error { return p.tab.drag([]Point{at}, held) })
}

// Hover moves the mouse.
func (p *Page) Hover(at Point) { p.step("hovering", func() error { return p.tab.hover(at) }) }

func line(from, to Point, steps int) []Point {
	path := make([]Point, steps+1)
	for i := range path {
		part := float64(i) / float64(steps)
		path[i] = Point{from.X + (to.X-from.X)*part, from.Y + (to.Y-from.Y)*part}
	}
	return path
}

// Drag presses, moves in steps and lets go.
func (p *Page) Drag(from, to Point, steps int) {
	p.step("dragging", func() error { return p.tab.drag(line(from, to, steps), nil) })
}

// Swipe is Drag with a finger.
func (p *Page) Swipe(from, to Point) {
	p.step("swiping", func() error { return p.tab.swipe(line(from, to, 2)) })
}

// Press sends keys to what has the focus.
func (p *Page) Press(keys string, held ...Modifier) {
	p.step(keys, func() error { return p.tab.press(keys, held) })
}

// TabTo presses Tab until the focus is on an element that fits a selector and holds a text.
func (p *Page) TabTo(selector, text string) {
	p.See(selector, text)
	p.step("tabbing to "+selector, func() error {
		for range 200 {
			if Eval[bool](p, Matching(selector, text)+".includes(document.activeElement)") {
				return nil
			}
			p.Press(Tab)
		}
		return fmt.Errorf("the keyboard does not reach %q", text)
	})
}

// Type replaces the text of a field.
func (p *Page) Type(selector, text string) {
	p.Click(selector, "")
	Eval[any](p, "document.activeElement.select()")
	p.Press(text)
}

// Choose gives files to a file input.
func (p *Page) Choose(selector string, paths ...string) {
	p.step(selector, func() error { return p.tab.choose(selector, paths) })
}
