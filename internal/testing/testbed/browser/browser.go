// Package browser drives the page in headless Chromium or Firefox, with the input events that a user's hands would cause.
package browser

import (
	"time"

	"github.com/chromedp/chromedp/kb"
)

const waitLimit = time.Minute

// Keys that have no character, for [Page.Press].
const (
	Backspace  = kb.Backspace
	Tab        = kb.Tab
	Enter      = kb.Enter
	Escape     = kb.Escape
	Delete     = kb.Delete
	Home       = kb.Home
	End        = kb.End
	ArrowLeft  = kb.ArrowLeft
	ArrowUp    = kb.ArrowUp
	ArrowRight = kb.ArrowRight
	ArrowDown  = kb.ArrowDown
)

// Modifier is a key that is held during a click or another key.
type Modifier = kb.Modifier

// The modifiers.
const (
	Ctrl  = kb.ModifierCtrl
	Shift = kb.ModifierShift
)

// Point is a place in the window.
type Point struct{ X, Y float64 }

// Browser is a running browser. It trusts any certificate.
type Browser struct {
	// Close ends it.
	Close  func()
	newTab func(fault func(string)) (tab, error)
}

// tab is what a [Page] needs of a browser's own protocol.
type tab interface {
	// evaluate returns the text that an expression gives or promises.
	evaluate(expression string) (string, error)
	visit(url string) error
	reload() error
	resize(width, height int64) error
	dark() error
	hover(at Point) error
	// drag presses at the first point, moves along the others and lets go.
	drag(path []Point, held []Modifier) error
	swipe(path []Point) error
	press(keys string, held []Modifier) error
	choose(selector string, paths []string) error
	screenshot() ([]byte, error)
	close()
}

// NewPage opens a tab with cookies and storage of its own.
func (b *Browser) NewPage() (*Page, error) {
	page := &Page{}
	tab, err := b.newTab(page.noteFault)
	if err != nil {
		return nil, err
	}
	page.tab = tab
	page.Resize(1400, 860)
	return page, page.err
}
