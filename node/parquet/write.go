package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// maxPlans bounds the distinct queries, and the names, that a writer remembers.
const maxPlans = 1024

// writePlan is how to write: the node's own options with those of one query laid over them.
type writePlan struct {
	action  store.Action
	options *store.Options
	// keyFits is set once a request has shown that the key is spelled as its rows spell it.
	keyFits atomic.Bool
}

// set takes a parameter of the URL. That may choose to create, but not to overwrite where the flow's author did not.
func (p *writePlan) set(name, text string) error {
	switch {
	case name != "action":
		return p.options.Set(name, text)
	case text == store.Create.String():
		p.action = store.Create
	case text != p.action.String():
		return schema.Errorf(schema.ErrMalformed, "action %q is not allowed here; it may be %s or create", text, p.action)
	}
	return nil
}

type parquetWriter struct {
	*parquetTarget
	own *writePlan
	// waits is showWait, and waitLog keeps it from repeating itself at every try.
	waits   func(error)
	waitLog *rate.Limiter
	// numbersAsText is the latest such problem. It stays in the status, since later writes do not mend it.
	numbersAsText atomic.Pointer[string]
	sampler       atomic.Pointer[sampler]

	mu      sync.Mutex
	plans   map[string]*writePlan
	allowed map[string]bool
}

func newParquetWriter(target *parquetTarget, options *store.Options) (*parquetWriter, error) {
	target.node.MarkStoring()
	target.node.MarkRetainsNothing()
	own := &writePlan{action: store.Action(slices.Index(store.ActionNames, target.Action)), options: options}
	p := &parquetWriter{parquetTarget: target, own: own, plans: map[string]*writePlan{}, allowed: map[string]bool{}}
	p.waits, p.waitLog = p.showWait, rate.NewLimiter(rate.Every(time.Minute), 1)
	sample := store.Write{Name: p.Filename, Template: p.namesTemplate(), Action: own.action, Options: options}
	return p, sample.Check()
}

// Check reports options that cannot do what their author wants.
func (p *parquetWriter) Check() {
	p.parquetTarget.Check()
	if p.own.options.SplitRows > 0 && p.own.action != store.Create {
		p.node.Warn("splitRows works only with the action create")
	}
	if p.store != nil && p.lookup == nil && p.Filename != "" {
		if _, err := p.store.Resolve(p.Filename); errors.Is(err, store.ErrForbidden) {
			p.node.Warn("every write will fail: %v", err)
		}
	}
}

// Appends implements [rowdata.Writer].
func (p *parquetWriter) Appends() bool { return p.own.action == store.Append }

// Options implements [rowdata.Writer].
func (p *parquetWriter) Options() *schema.Options { return &p.own.options.Options }

// plan is safe from any goroutine.
func (p *parquetWriter) plan(properties *value.Object) (*writePlan, error) {
	if !p.Query {
		return p.own, nil
	}
	text, parse, err := requestQuery(properties)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if plan := p.plans[text]; plan != nil {
		return plan, nil
	}
	plan := &writePlan{action: p.own.action, options: p.own.options.Clone()}
	for name, v := range parse().All() {
		if err := plan.set(name, value.Text(v)); err != nil {
			return nil, err
		}
	}
	rememberBounded(p.plans, text, plan)
	return plan, nil
}

func rememberBounded[T any](memory map[string]T, key string, v T) {
	if len(memory) >= maxPlans {
		clear(memory)
	}
	if len(key) <= 2048 {
		memory[key] = v
	}
}

func (p *parquetWriter) Input(m *flow.Msg) error {
	name, err := p.filename(m)
	if err != nil {
		return p.failed(err, true)
	}
	plan, err := p.plan(m.Object)
	if err != nil {
		return p.failed(err, true)
	}
	options := plan.options
	if overrides := m.RetryOptions(); len(overrides) > 0 {
		options, err = options.With(overrides)
		if err != nil {
			return p.failed(err, true)
		}
	}
	w := &store.Write{
		Name: name, Template: p.namesTemplate(), Action: plan.action, Options: options, IfAbsent: m.Retained(), Restates: m.Restates(),
		Topic: m.Text("topic"), Received: m.Received(), Paced: !m.Awaited(), Receipt: m.Receipt(), Origin: m.Origin(), Waits: p.waits,
	}
	// A write that waits on disk is not sent on, so no later file may depend on it.
	w.Deferrable = w.Receipt.KeepsPlace && hasBytes(m.Payload()) && !slices.ContainsFunc(p.node.Wired(0), (*flow.Node).LeadsToFile)
	p.node.Offload(m, func() { p.submit(m, w) })
	return nil
}

func (p *parquetWriter) submit(m *flow.Msg, w *store.Write) {
	p.keepSample(m, w)
	source, err := rowsToWrite(m.Payload(), w)
	if err != nil {
		p.fail(m, w, err)
		return
	}
	w.Source = source
	closer, _ := source.(io.Closer)
	p.store.Submit(*w, func(result store.Result, err error) {
		if closer != nil {
			_ = closer.Close() // it was only read
		}
		if err != nil {
			p.fail(m, w, err)
			return
		}
		p.report(m, w.Name, result)
		m.Done(nil)
	})
}

func (p *parquetWriter) namesTemplate() bool { return p.lookup == nil && p.Filename != "" }

// showWait reports a write that nobody waits for, and that the store will try again.
func (p *parquetWriter) showWait(err error) {
	status := flow.Status{Fill: "red", Shape: "ring", Text: err.Error()}
	if shown := p.node.Stats().Status; shown.Fill != status.Fill || p.waitLog.Allow() {
		p.node.Logf(slog.LevelError, "rows wait and are tried again: %v", err)
		p.node.SetStatus(status)
	}
}

// fail tells the flow what to set aside: the payload with the write's target and options, so that a retry needs no flow.
func (p *parquetWriter) fail(m *flow.Msg, w *store.Write, err error) {
	final := store.IsPermanent(err) || errors.Is(err, store.ErrDeferred)
	file, isFile := m.Payload().(rowdata.File)
	switch {
	case !final || !w.Receipt.KeepsPlace || errors.Is(err, store.ErrSetAside):
	case isFile:
		err = &store.RejectionError{Err: err, Message: fileRejection(p.store.RejectionOf(w, err), file)}
	case hasBytes(m.Payload()):
		aside := p.store.RejectionOf(w, err)
		aside.Payload, aside.ContentType, aside.Bare = bytesOf(m.Payload())
		err = &store.RejectionError{Err: err, Message: aside}
	}
	m.Done(p.failed(err, final))
}

// fileRejection gives a rejection the file's content. Without that it has no target, so that only the flows can retry it.
func fileRejection(aside store.RejectedMessage, file rowdata.File) store.RejectedMessage {
	name, content := file.Filename(), file.Keep()
	if content != nil {
		aside.File, aside.Payload = name, content
		return aside
	}
	aside.Target, aside.Options = "", map[string]string{"filename": name}
	aside.Payload, aside.ContentType = value.AppendJSON(nil, cmp.Or(file.NewText(), name)), jsonType
	return aside
}

func (p *parquetWriter) report(m *flow.Msg, name string, result store.Result) {
	status := flow.Status{Fill: "green", Shape: "dot", Text: countOfRows(result.RowsWritten) + " written"}
	if result.RowsSkipped > 0 {
		status.Fill, status.Text = "yellow", fmt.Sprintf("%s, %d set aside", status.Text, result.RowsSkipped)
	}
	if result.NumbersAsText != nil {
		p.numbersAsText.Store(new(fmt.Sprintf("numbers are stored as text in %s: %s", name, strings.Join(result.NumbersAsText, ", "))))
	}
	if problem := p.numbersAsText.Load(); problem != nil {
		status.Fill, status.Text = "yellow", status.Text+"; "+*problem
	}
	p.node.SetStatus(status)
	for _, warning := range result.Warnings {
		p.node.Logf(slog.LevelWarn, "%s: %s", name, warning)
	}
	if !p.node.IsEnd() {
		node.ReportWrite(m.Object, name, result)
	}
	p.node.Send(m)
}
