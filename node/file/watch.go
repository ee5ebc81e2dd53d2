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
			"A file that has only grown brings back none of its rows that were deleted. One whose content was changed is loaded like a new one.",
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
	// contents has what each file held at its last report. It belongs to Run.
	contents map[string]fingerprint
}

func newWatcher(n *flow.Node, c *watchConfig) (*watcher, error) {
	for _, pattern := range c.Pattern {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf(`property "pattern": %q: %w`, pattern, err)
		}
	}
	w := &watcher{node: n, config: c, known: map[string]string{}, contents: map[string]fingerprint{}}
	w.store, _ = flow.Service[*store.Store](n)
	return w, nil
}

func (w *watcher) Start() error {
	for _, name := range w.config.Files {
		if _, err := w.store.Resolve(name); err != nil {
			return err
		}
	}
	for name, saved := range w.node.Context(flow.ScopeNode).Read().All() {
		version, content, _ := strings.Cut(value.String(saved), " ")
		w.known[name], w.contents[name] = version, fingerprint(content)
	}
	return nil
}

func (w *watcher) Run(ctx context.Context) {
	c := w.config
	watch.Run(ctx, watch.Config{
		Names: c.Files, Resolve: w.store.Resolve, Recursive: c.Recursive, Patterns: c.Pattern,
		Settle: timeutil.Scale(c.Settle, time.Second), Known: w.known,
		Report: func(change watch.Change) error { return w.accept(ctx, change) },
		Status: w.show,
	})
}

func (w *watcher) accept(ctx context.Context, change watch.Change) error {
	entry := watchEntry{Name: []byte(change.Name), Version: change.Version, Size: change.Size, IsDir: change.IsDir}
	key := watch.Key(change.Name)
	if path, err := w.store.Resolve(change.Name); err == nil && w.node.LeadsToFile() {
		entry.Content, entry.Rewritten = w.contents[key].next(path, change.Size)
	}
	data, err := json.Marshal(entry)
	if err == nil {
		err = w.node.Accept(ctx, flow.Delivery{Data: data, RetryWrite: true}, func(error) {})
	}
	switch {
	case err != nil:
	case entry.Content == "":
		delete(w.contents, key)
	default:
		w.contents[key] = entry.Content
	}
	return err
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

// Unpack sends a change on, unless it is known already.
func (w *watcher) Unpack(m *flow.Msg, data []byte) error {
	var change watchEntry
	if err := json.Unmarshal(data, &change); err != nil {
		return err
	}
	name, seen := string(change.Name), w.node.Context(flow.ScopeNode)
	before, _, _ := strings.Cut(seen.Read().Text(watch.Key(name)), " ")
	if before == change.Version {
		return nil
	}
	if before != "" && !change.Rewritten {
		m.MarkRestating()
	}
	event, kind := "update", "file"
	if change.Version == "" {
		event, kind = "remove", "none"
		seen.Write().Delete(watch.Key(name))
	} else {
		seen.Write().Set(watch.Key(name), strings.TrimSpace(change.Version+" "+string(change.Content)))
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
	w.node.Send(m)
	return nil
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
