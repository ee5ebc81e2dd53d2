package browser

import (
	"context"
	"os"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Chromium starts the Chromium at the given path.
func Chromium(program string) (*Browser, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(waitLimit))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	root, cancel := chromedp.NewContext(allocator)
	b := &Browser{
		Close:  func() { cancel(); free() },
		newTab: func(fault func(string)) (tab, error) { return newChromiumTab(root, fault) },
	}
	if err := chromedp.Do(root); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

type chromiumTab struct {
	ctx    context.Context
	cancel func()
}

func newChromiumTab(root context.Context, fault func(string)) (tab, error) {
	ctx, cancel := chromedp.NewContext(root, chromedp.WithNewBrowserContext())
	if err := chromedp.Do(ctx); err != nil {
		cancel()
		return nil, err
	}
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening)
	go func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				fault(message.String())
			}
		}
	}()
	go func() {
		for range dialogs {
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // the step that it blocks fails
		}
	}()
	return &chromiumTab{ctx, cancel}, nil
}

func run[T any](t *chromiumTab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, waitLimit)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (t *chromiumTab) do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(t.ctx, waitLimit)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

func (t *chromiumTab) close()                 { t.cancel() }
func (t *chromiumTab) visit(url string) error { return t.do(chromedp.Navigate(url)) }
func (t *chromiumTab) reload() error          { return t.do(chromedp.Reload()) }

func (t *chromiumTab) evaluate(expression string) (string, error) {
	return run(t, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (t *chromiumTab) screenshot() ([]byte, error) { return run(t, chromedp.CaptureScreenshot()) }

func (t *chromiumTab) resize(width, height int64) error {
	return t.do(chromedp.EmulateViewport(width, height))
}

func (t *chromiumTab) dark() error {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	_, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	return err
}

func (t *chromiumTab) choose(selector string, paths []string) error {
	return t.do(chromedp.SetUploadFiles(chromedp.CSS(selector), paths))
}

func (t *chromiumTab) hover(at Point) error {
	return t.do(chromedp.MouseEvent("mouseMoved", at.X, at.Y))
}

func (t *chromiumTab) drag(path []Point, held []Modifier) error {
	event := func(kind input.DispatchMouseEventType, at Point) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(1), chromedp.ButtonModifiers(held...))
	}
	steps := []chromedp.Action[chromedp.Void]{event("mousePressed", path[0])}
	for _, at := range path[1:] {
		steps = append(steps, event("mouseMoved", at))
	}
	return t.do(append(steps, event("mouseReleased", path[len(path)-1]))...)
}

func (t *chromiumTab) swipe(path []Point) error {
	kind := input.DispatchTouchEventType("touchStart")
	for _, at := range path {
		params := input.DispatchTouchEventParams{Type: kind, TouchPoints: []*input.TouchPoint{{X: at.X, Y: at.Y}}}
		if _, err := chromedp.Call(t.ctx, input.DispatchTouchEvent, params); err != nil {
			return err
		}
		kind = "touchMove"
	}
	_, err := chromedp.Call(t.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
	return err
}

func (t *chromiumTab) press(keys string, held []Modifier) error {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		// As from a real keyboard, the text comes with the key, so a page that takes the key also stops the text.
		if len(held) == 0 && len(events) == 3 {
			down.Text = events[1].Text
		}
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			chromedp.KeyModifiers(held...)(event)
			if _, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, *event); err != nil {
				return err
			}
		}
	}
	return nil
}
