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
			"Through `file in` with the format `rows`, a `parquet file` node appends [each row once](inputs.md#watched-files).",
	}, newWatcher)
}

type watchConfig struct {
	Files     []string `flow:"files,required" label:"Files or folders" help:"Under the data folder, or a folder that --allow names. A folder whose name ends in / is created."`
	Recursive bool     `flow:"recursive" label:"Also folders within"`
	Pattern   []string `flow:"pattern" label:"Names" help:"Such as *.csv,*.xlsx, in any letter case. Blank means all."`
	Settle    float64  `flow:"settle" label:"Quiet time" help:"Seconds without a change after which a file is complete. On Linux and Windows it must also be closed, unless this is 0." default:"2"`
	FilesOnly bool     `flow:"filesOnly" label:"Files only" help:"Send nothing for removals and folders."`
}

// watcher keeps the version and the fingerprint of each file that it has reported in its context. The changes pass through
// the inbox, whose entries are retired together with the context, so a crash neither loses nor repeats one.
type watcher struct {
	node   *flow.Node
	config *watchConfig
	store  *store.Store
	known  map[string]string
	// readsRows says that the messages reach a file in node with the format rows.
	readsRows bool
	// growth belongs to Run.
	growth growth
}

func newWatcher(n *flow.Node, c *watchConfig) (*watcher, error) {
	for _, pattern := range c.Pattern {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf(`property "pattern": %q: %w`, pattern, err)
		}
	}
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
	for name, saved := range w.node.Context(flow.ScopeNode).Read().All() {
		version, content, _ := strings.Cut(value.String(saved), " ")
		w.known[name], w.growth.contents[name] = version, fingerprint(content)
	}
	return nil
}

func isRowReader(n *flow.Node) bool {
	reader, ok := n.Impl().(*fileReader)
	return ok && reader.config.Format == "rows"
}

func (w *watcher) Run(ctx context.Context) {
	c := w.config
	watch.Run(ctx, watch.Config{
		Names: c.Files, Resolve: w.store.Resolve, Recursive: c.Recursive, Patterns: c.Pattern,
		Settle: timeutil.Scale(c.Settle, time.Second), Known: w.known,
		Report: func(change watch.Change) error { return w.accept(ctx, change) },
		Status: w.show, Outdated: w.outdated,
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
	data, err := json.Marshal(entry)
	if err == nil {
		err = w.node.Accept(ctx, flow.Delivery{Data: data, RetryWrite: true}, func(error) {})
	}
	if err != nil {
		return err
	}
	w.growth.reported(&entry)
	if entry.Version != change.Version {
		return watch.ErrUnfinished
	}
	return nil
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
	// held is set where a last line was left out.
	held heldFile
}

func (w *watcher) show(waiting int, err error) {
	if waiting == 0 && err == nil {
		w.growth.forgetMoved()
	}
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
	before, _, _ := strings.Cut(seen.Read().Text(key), " ")
	if before == change.Version {
		return false
	}
	if before != "" && !change.Rewritten {
		m.MarkRestating()
	}
	if change.Version == "" {
		seen.Write().Delete(key)
	} else {
		seen.Write().Set(key, strings.TrimSpace(change.Version+" "+string(change.Content)))
	}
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
