package file

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/internal/watch"
	"github.com/parqflow/parqflow/node/internal/timeutil"
	"github.com/parqflow/parqflow/store"
)

func init() {
	flow.Register(flow.Spec{
		Type: "watch", Category: "storage", Outputs: 1,
		Help: "Sends a message for each file that appears or changes in a folder: once, and only when it is complete.\n\n" +
			"That includes files that came while parqflow was down, and those that are there at the first start. " +
			"`payload` and `filename` are the path, `file` is its last part, `event` is `update` or `remove`, " +
			"`type` is `file`, `directory` or `none`, and `size` is in bytes. " +
			"Hidden files and unfinished downloads (`.tmp`, `.part`, `.filepart`, `.crdownload`, `~$`) are passed over. " +
			"A file that is named itself, such as a log, is reported at each change. " +
			"Through `file in` with `newRows`, a `parquet file` node appends [each row once](inputs.md#watched-files).",
	}, newWatcher)
}

type watchConfig struct {
	Files     []string `flow:"files,required" label:"Files or folders" help:"Under the data folder, or a folder that --allow names. A folder whose name ends in / is created."`
	Recursive bool     `flow:"recursive" label:"Also folders within"`
	Pattern   []string `flow:"pattern" label:"Names" help:"Such as *.csv,*.xlsx, in any letter case. Blank means all."`
	Settle    float64  `flow:"settle" label:"Quiet time" help:"Seconds without a change after which a file is complete. On Linux and Windows it must also be closed, unless this is 0." default:"2"`
	FilesOnly bool     `flow:"filesOnly" label:"Files only" help:"Send nothing for removals and folders."`
}

// watcher keeps its [reports] in its context. The changes pass through
// the inbox, whose entries are retired together with the context, so a crash neither loses nor repeats one.
type watcher struct {
	node   *flow.Node
	config *watchConfig
	store  *store.Store
	known  map[string]string
	// readsRows says that the messages reach a file in node with the format rows.
	readsRows bool
	// The rest belongs to Run.
	growth growth
	// savedMoved says that the context may have files that were removed or replaced.
	savedMoved bool
	// sawRemoval is for the present scan, which may have missed the new name of a file that was renamed meanwhile.
	sawRemoval bool
}

func newWatcher(n *flow.Node, c *watchConfig) (*watcher, error) {
	for _, pattern := range c.Pattern {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf(`property "pattern": %q: %w`, pattern, err)
		}
	}
	n.MarkKeepsNoRows()
	w := &watcher{node: n, config: c, known: map[string]string{}}
	w.store, _ = flow.Service[*store.Store](n)
	return w, nil
}

func (w *watcher) Start() error {
	for _, name := range w.config.Files {
		if _, err := w.store.Resolve(name); err != nil {
			return err
		}
	}
	w.readsRows = w.node.Reaches(isRowReader)
	w.growth = newGrowth(timeutil.Scale(w.config.Settle, time.Second), w.node.Logf)
	return nil
}

// recall reads what has been reported. The context has all of that only once the inbox has been replayed.
func (w *watcher) recall(ctx context.Context) error {
	if err := w.node.CatchUp(ctx); err != nil {
		return err
	}
	copied := make(chan *value.Object, 1)
	w.node.Post(func() { copied <- w.node.Context(flow.ScopeNode).Read().Clone() })
	select {
	case <-ctx.Done():
		return ctx.Err()
	case saved := <-copied:
		reports{saved}.each(w.restore)
		return nil
	}
}

func (w *watcher) restore(name string, saved savedReport, moved bool) {
	if key := watch.Key(name); !moved {
		w.known[key], w.growth.contents[key] = saved.version, saved.content
		return
	}
	path, _ := w.store.Resolve(name) // a name that is refused no longer has the content
	w.growth.moved[saved.content], w.savedMoved = location{name, path}, true
}

func isRowReader(n *flow.Node) bool {
	reader, ok := n.Impl().(*fileReader)
	return ok && reader.config.Format == "rows"
}

func (w *watcher) Run(ctx context.Context) {
	if w.recall(ctx) != nil {
		return // the flows are stopping
	}
	c := w.config
	watch.Run(ctx, watch.Config{
		Names: c.Files, Resolve: w.store.Resolve, Recursive: c.Recursive, Patterns: c.Pattern,
		Settle: timeutil.Scale(c.Settle, time.Second), Known: w.known,
		Report: func(change watch.Change) error { return w.accept(ctx, change) },
		Status: func(waiting int, err error) {
			w.tidy(ctx, waiting == 0 && err == nil)
			w.show(waiting, err)
		},
		Outdated: w.outdated,
	})
}

func (w *watcher) outdated(name string) {
	if path, err := w.store.Resolve(name); err == nil && w.readsRows {
		w.growth.mayHaveMoved(name, path)
	}
}

func (w *watcher) accept(ctx context.Context, change watch.Change) error {
	entry := watchEntry{Name: []byte(change.Name), Version: change.Version, Size: change.Size, IsDir: change.IsDir}
	key := watch.Key(change.Name)
	switch path, err := w.store.Resolve(change.Name); {
	case err != nil || change.Version == "" || !w.node.LeadsToFile():
	case !w.readsRows:
		entry.Content, entry.Rewritten = w.growth.contents[key].next(path, change.Size)
	case !w.growth.describe(&entry, path, change.Quiet):
		return watch.ErrUnfinished
	}
	if err := w.deliver(ctx, &entry); err != nil {
		return err
	}
	w.sawRemoval = w.sawRemoval || entry.Version == ""
	w.savedMoved = w.savedMoved || w.mayMove(w.growth.contents[key], &entry)
	w.growth.reported(&entry)
	if entry.Version != change.Version {
		return watch.ErrUnfinished
	}
	return nil
}

// mayMove reports whether a change takes from a file of rows the content that it had, which may then turn up under another name.
func (w *watcher) mayMove(had fingerprint, change *watchEntry) bool {
	return w.readsRows && had != "" && (change.Version == "" || change.Rewritten)
}

func (w *watcher) deliver(ctx context.Context, entry *watchEntry) error {
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return w.node.Accept(ctx, flow.Delivery{Data: data, RetryWrite: true}, func(error) {})
}

// tidy forgets what no later report can need. Once every file has been reported, none can be a renamed one.
func (w *watcher) tidy(ctx context.Context, allReported bool) {
	if allReported && !w.sawRemoval || len(w.growth.moved) >= mostMoved {
		clear(w.growth.moved)
		w.savedMoved = w.savedMoved && w.deliver(ctx, &watchEntry{ForgetMoved: true}) != nil
	}
	w.sawRemoval = false
}

// watchEntry is a change in the inbox. A file's name need not be UTF-8.
type watchEntry struct {
	Name    []byte
	Version string
	Size    int64
	IsDir   bool
	// Rewritten says that the file no longer begins with what it held before.
	Content   fingerprint `json:",omitempty"`
	Rewritten bool        `json:",omitempty"`
	// Known counts the first bytes, unpacked, which were reported before.
	Known int64 `json:",omitempty"`
	// ForgetMoved marks an entry that is no change, and only clears the context of files that are gone.
	ForgetMoved bool `json:",omitempty"`
	// held is set where a last line was left out.
	held heldFile
}

func (w *watcher) show(waiting int, err error) {
	status := flow.Status{Fill: "green", Shape: "ring", Text: "watching"}
	if err != nil {
		status = flow.Status{Fill: "red", Shape: "ring", Text: err.Error()}
	} else if waiting > 0 {
		status = flow.Status{Fill: "blue", Shape: "dot", Text: fmt.Sprintf("%d still being written", waiting)}
	}
	if status != w.node.Stats().Status {
		w.node.SetStatus(status)
		if err != nil {
			w.node.Report(value.NewObject("payload", ""), err)
		}
	}
}

// Unpack sends a change on, unless it is known already and is not being retried.
func (w *watcher) Unpack(m *flow.Msg, data []byte) error {
	var change watchEntry
	if err := json.Unmarshal(data, &change); err != nil {
		return err
	}
	if change.ForgetMoved {
		reports{w.node.Context(flow.ScopeNode).Write()}.forgetMoved()
		return nil
	}
	name := string(change.Name)
	if !m.Retried() && !w.remember(m, &change) {
		return nil
	}
	event, kind := "update", "file"
	if change.Version == "" {
		event, kind = "remove", "none"
	}
	if change.IsDir {
		kind = "directory"
	}
	if w.config.FilesOnly && kind != "file" {
		return nil
	}
	m.Object = value.NewObject("payload", name, "topic", w.topic(), "file", filepath.Base(name), "filename", name, "event", event, "type", kind)
	if kind == "file" {
		m.Set("size", change.Size)
	}
	if kind == "file" && w.readsRows {
		m.Set(reportProperty, report{change.Content, change.Known}.text(name))
	}
	w.node.Send(m)
	return nil
}

// remember puts a change into the context, and reports whether it is new.
func (w *watcher) remember(m *flow.Msg, change *watchEntry) bool {
	key, seen := watch.Key(string(change.Name)), w.node.Context(flow.ScopeNode)
	before := reports{seen.Read()}.at(key)
	if before.version == change.Version {
		return false
	}
	if before.version != "" && !change.Rewritten {
		m.MarkRestating()
	}
	if w.mayMove(before.content, change) {
		reports{seen.Write()}.noteMoved(key)
	}
	reports{seen.Write()}.note(key, change)
	return true
}

func (w *watcher) topic() string {
	if len(w.config.Files) == 1 {
		return w.config.Files[0]
	}
	quoted := make([]string, len(w.config.Files))
	for i, name := range w.config.Files {
		quoted[i] = string(textfmt.AppendQuoted(nil, name))
	}
	return "[" + strings.Join(quoted, ",") + "]"
}
