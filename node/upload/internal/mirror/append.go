package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Append does a store's write at the URL in w.Name. It downloads the files that the rows fall in, writes to them in
// a temporary folder, and puts each back unless another writer came first; then it starts over.
// It calls open for each pass over the rows, and closes a source that is an [io.Closer].
func Append(ctx context.Context, w store.Write, options remote.Options, open func() (schema.Source, error)) (store.Result, error) {
	folder, name, err := splitTarget(w.Name)
	if err != nil {
		return store.Result{}, err
	}
	options.ObjectVersion = ""
	client, err := remote.Dial(ctx, folder, options)
	if err != nil {
		return store.Result{}, err
	}
	defer client.Close()
	w.Name, w.Received = name, cmp.Or(w.Received, time.Now()) // so that {now} is the same in each pass
	w.Options = cmp.Or(w.Options, new(store.Options))
	a := &appender{client: client, folder: folder, write: w, open: open, done: map[string]bool{}}
	result, err := retryOnConflict(ctx, func() (store.Result, error) {
		if w.Action == store.Create && len(a.done) > 0 {
			return store.Result{}, errors.New("another writer took the name of one of the parts")
		}
		return a.attempt(ctx)
	})
	if err != nil && len(a.done) > 0 {
		err = fmt.Errorf("%w; %d files were already written", err, len(a.done))
	}
	for i, name := range result.Files {
		result.Files[i] = folder.Join(name).String()
	}
	return result, err
}

// splitTarget cuts a URL before its file's name, or before the first folder with a placeholder, whose % signs are no escapes.
func splitTarget(target string) (folder remote.Location, name string, err error) {
	address, query, _ := strings.Cut(target, "?")
	fixed, _, hasPlaceholder := strings.Cut(address, "{")
	cut := strings.LastIndex(fixed, "/")
	name = address[cut+1:]
	if name == "" || strings.HasSuffix(address[:cut+1], "://") {
		return folder, "", fmt.Errorf("%s names no file; add one, such as readings.parquet", address)
	}
	if !hasPlaceholder {
		name, err = url.PathUnescape(name)
		if err != nil {
			return folder, "", fmt.Errorf("%s: %w", address, err)
		}
	}
	folder, err = remote.Parse(strings.TrimSuffix(address[:cut]+"?"+query, "?"))
	if err == nil {
		err = folder.CheckWritable()
	}
	return folder, name, err
}

type appender struct {
	client *remote.Client
	folder remote.Location
	write  store.Write
	open   func() (schema.Source, error)
	// done holds the files that have taken their rows, and must not take them twice.
	done map[string]bool

	scratch *scratchStore
	fetched map[string]*original
}

// original is an object as it was before the write.
type original struct {
	remote.Object
	sum    string
	fields []schema.Field
	from   origins
}

func (a *appender) attempt(ctx context.Context) (store.Result, error) {
	defer func() { a.scratch.close() }()
	members, err := a.members(ctx)
	if err != nil {
		return store.Result{}, err
	}
	// One file tells the dataset's types and key. The first pass tells which others are needed.
	var wanted []string
	if len(members) > 0 && (a.isDataset() || a.write.Action != store.Create) {
		wanted = []string{members[len(members)-1]}
	}
	for {
		result, err := a.pass(ctx, members, wanted)
		if errors.Is(err, store.ErrSetAside) {
			err = errors.Join(err, a.keepRejected(ctx))
		}
		if err != nil {
			return result, err
		}
		had := len(wanted)
		for _, name := range result.Files {
			if _, exists := slices.BinarySearch(members, name); exists && a.fetched[name] == nil {
				wanted = append(wanted, name)
			}
		}
		if len(wanted) == had {
			return result, a.publish(ctx, result, members)
		}
	}
}

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// isDataset reports whether the rows may fall in several files of one dataset.
func (a *appender) isDataset() bool {
	return len(a.write.Options.Partition) > 0 || placeholder.MatchString(a.write.Name)
}

// members returns the sorted names of the dataset's objects.
func (a *appender) members(ctx context.Context) ([]string, error) {
	pattern := placeholder.ReplaceAllStringFunc(a.write.Name, func(text string) string {
		return "*" + strings.Repeat("/*", strings.Count(text, "/"))
	})
	if !a.isDataset() && a.write.Action != store.Create {
		_, err := a.client.Stat(ctx, a.folder.Join(pattern))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return []string{pattern}, err
	}
	names, err := a.client.List(ctx, a.folder)
	names = slices.DeleteFunc(names, func(name string) bool {
		return !filepath.IsLocal(name) || strings.Contains("/"+name, "/.") || !paths.Belongs(pattern, name)
	})
	slices.Sort(names)
	return names, err
}

// pass does the write in a new scratch store that holds the wanted objects.
func (a *appender) pass(ctx context.Context, members, wanted []string) (result store.Result, err error) {
	a.scratch.close()
	a.scratch, err = openScratch("", a.client)
	if err != nil {
		return result, err
	}
	a.fetched = map[string]*original{}
	for _, name := range members {
		if slices.Contains(wanted, name) {
			err = a.fetch(ctx, name)
		} else if a.write.Action == store.Create {
			err = a.reserve(name)
		}
		if err != nil {
			return result, err
		}
	}
	w := a.write
	w.Source, err = a.open()
	if err != nil {
		return result, err
	}
	if closer, ok := w.Source.(io.Closer); ok {
		defer closer.Close()
	}
	return a.scratch.Write(ctx, w)
}

func (a *appender) fetch(ctx context.Context, name string) error {
	object, err := a.client.Stat(ctx, a.folder.Join(name))
	if err != nil {
		return err
	}
	defer a.scratch.release()
	file, err := a.scratch.fetch(ctx, object, name)
	if err != nil {
		return err
	}
	before := &original{Object: object, sum: file.sum}
	a.fetched[name] = before
	if file.table != nil {
		before.fields = file.table.Fields
		before.from, _, err = originsOf(file)
	}
	return err
}

// reserve keeps the store from giving a new file the name of an object.
func (a *appender) reserve(name string) error {
	a.fetched[name] = &original{sum: emptySum}
	if err := os.MkdirAll(a.scratch.path(path.Dir(name)), 0o777); err != nil {
		return err
	}
	return os.WriteFile(a.scratch.path(name), nil, 0o666)
}

// emptySum is the MD5 of no bytes.
const emptySum = "d41d8cd98f00b204e9800998ecf8427e"

func (a *appender) publish(ctx context.Context, result store.Result, members []string) error {
	if err := a.widenOthers(ctx, result.Dataset, members); err != nil {
		return err
	}
	// A widening changes downloaded files that no row falls in.
	for _, name := range slices.AppendSeq(slices.Clone(result.Files), maps.Keys(a.fetched)) {
		if err := a.put(ctx, name); err != nil {
			return err
		}
	}
	return a.keepRejected(ctx)
}

// widenOthers gives the objects that were not downloaded the types that the write has led to.
func (a *appender) widenOthers(ctx context.Context, dataset string, members []string) error {
	layout, _ := a.scratch.Layout(dataset) // there is none after a write of no rows
	types := layout.Fields
	if len(members) == 0 || !needsWidening(a.fetched[members[len(members)-1]].fields, types) {
		return nil
	}
	for _, name := range members {
		if before := a.fetched[name]; before == nil || before.fields == nil {
			t := &transfer{client: a.client, at: a.folder.Join(name), types: types}
			if err := t.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *appender) put(ctx context.Context, name string) error {
	defer a.scratch.release()
	body, err := a.scratch.open(name)
	before, when := a.fetched[name], remote.Condition{Absent: true}
	if err != nil || a.done[name] || before != nil && before.sum == body.sum {
		return err
	}
	if before != nil {
		when = remote.Condition{Version: before.Version}
		// A gateway that shipped the object must still be able to tell which of the rows are its own.
		if a.write.Action != store.Overwrite && before.from != nil {
			body, err = a.scratch.finish(name, before.from)
			if err != nil {
				return err
			}
		}
	}
	at := a.folder.Join(name)
	if err := a.client.Put(ctx, at, body.reader(), when); err != nil && !wasStored(ctx, a.client, at, body.sum) {
		return err
	}
	a.done[name] = true
	return nil
}

// wasStored reports whether a write that seemed to fail was stored after all, as when only its answer was lost.
func wasStored(ctx context.Context, client *remote.Client, at remote.Location, sum string) bool {
	intact, _ := hasChecksum(ctx, client, at, sum)
	return intact
}

// keepRejected puts the rows that were set aside beside the target, as JSON Lines under a name that no other run has.
func (a *appender) keepRejected(ctx context.Context) error {
	if count, err := a.scratch.Rejections().Count(); count == 0 {
		return err
	}
	file, err := os.Create(a.scratch.path(".rejected.jsonl"))
	if err == nil {
		defer file.Close()
		err = a.printRejected(file)
	}
	if err == nil {
		name := ".parqflow/rejected/" + a.write.Received.UTC().Format("20060102-150405-") + rand.Text()[:8] + ".jsonl"
		err = a.client.Put(ctx, a.folder.Join(name), file, remote.Condition{})
	}
	if err != nil {
		return fmt.Errorf("keeping the rejected rows: %w", err)
	}
	return nil
}

// printRejected leaves the file at its start.
func (a *appender) printRejected(file *os.File) error {
	out := json.NewEncoder(file)
	out.SetEscapeHTML(false)
	for rejection, err := range a.scratch.Rejected() {
		if err == nil {
			err = out.Encode(rejection)
		}
		if err != nil {
			return err
		}
	}
	_, err := file.Seek(0, io.SeekStart)
	return err
}
