package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
)

const (
	manifestSuffix  = ".dataset"
	wideningSuffix  = ".unsettled"
	manifestVersion = 2
)

// Manifest is what holds for all of a dataset's files. It spares a write from opening them,
// and [Catalog.Inspect] rebuilds it from them. A dataset of one plain file keeps none on disk.
type Manifest struct {
	Version int      `json:"version"`
	Fields  Columns  `json:"columns"`
	Key     []string `json:"key,omitempty"`
	Time    string   `json:"time,omitempty"`
	// Folders are the names of the name=value folders.
	Folders []string `json:"folders,omitempty"`
	Settings
	// Name is the dataset's in the state folder.
	Name string `json:"name,omitempty"`
	// The files that have other folders hold no time after the Unix second OthersUntil and before OthersFrom.
	// The first is 0 if there is no such file, and the second if none is that late.
	OthersUntil int64 `json:"othersUntil,omitempty"`
	OthersFrom  int64 `json:"othersFrom,omitempty"`
	// Zone is the time zone of the times in the names of files.
	Zone string `json:"zone,omitempty"`
	// Widest is a file that has all the columns. If a user removes it, they are learnt again.
	Widest string `json:"widest,omitempty"`
	// Former are the columns as they were before that.
	Former Columns `json:"former,omitempty"`
	// Each file has the first so many columns, at least Narrowest of them. First is the file that a glob lists first.
	Narrowest int    `json:"narrowest"`
	First     string `json:"first,omitempty"`
	// Widening says that some files may not have these types or this key yet.
	Widening bool `json:"unsettled,omitempty"`

	marker string
}

// Columns are fields that can be kept as JSON.
type Columns []schema.Field

type columnJSON struct {
	Name      string `json:"name"`
	Type      string `json:"type,omitempty"`
	Foreign   []byte `json:"foreign,omitempty"`
	Local     bool   `json:"local,omitempty"`
	Undecided bool   `json:"undecided,omitempty"`
	Declared  bool   `json:"declared,omitempty"`
	Pinned    bool   `json:"pinned,omitempty"`
}

func (c Columns) MarshalJSON() ([]byte, error) {
	list := make([]columnJSON, len(c))
	for i, f := range c {
		list[i] = columnJSON{Name: f.Name, Type: f.Type.String(), Local: f.Local, Undecided: f.Undecided, Declared: f.Declared, Pinned: f.Pinned}
		if foreign, ok := f.Codec.(*chunk.Foreign); ok {
			list[i].Foreign = []byte(foreign.Description)
		}
	}
	return json.Marshal(list)
}

func (c *Columns) UnmarshalJSON(text []byte) error {
	var list []columnJSON
	if err := json.Unmarshal(text, &list); err != nil {
		return err
	}
	for _, j := range list {
		f := schema.Field{Name: j.Name, Local: j.Local, Undecided: j.Undecided, Declared: j.Declared, Pinned: j.Pinned}
		var known bool
		f.Type, known = columnar.TypeNamed(j.Type)
		if !known {
			foreign, err := chunk.DescribedForeign(string(j.Foreign))
			if err != nil {
				return err
			}
			f.Type, f.Codec = schema.Foreign, foreign
		}
		*c = append(*c, f)
	}
	return nil
}

// The manifest's text lies in the state folder, since Polars refuses a dataset's folder if any other file in it has content.
// The dataset's hidden folder has only an empty marker, named by the text's hash. So a process that changes the
// dataset, and keeps its text elsewhere or nowhere, still tells the others that theirs is out of date.

// ReadManifest returns nil where there is none. One whose text is missing or out of date comes back with Version 0.
func (c *Catalog) ReadManifest(p *paths.Dataset) (*Manifest, error) {
	markers, err := c.FS.ReadDir(p.HiddenFile(manifestSuffix))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil || len(markers) != 1 {
		return &Manifest{Widening: true}, err
	}
	marker := markers[0].Name()
	if known, ok := c.manifests.Load(p.Name); ok && known.(*Manifest).marker == marker {
		return new(*known.(*Manifest)), nil
	}
	m := &Manifest{}
	text, err := disk.ReadFile(c.FS, c.manifestPath(p))
	if err != nil || json.Unmarshal(text, m) != nil || m.Version > manifestVersion || m.markerFor(text) != marker {
		return &Manifest{Widening: strings.HasSuffix(marker, wideningSuffix)}, nil
	}
	m.marker = marker
	c.manifests.Store(p.Name, new(*m))
	return m, nil
}

// LostManifest reports whether a dataset with no manifest has had one, as when its Parquet files alone were copied here.
func (c *Catalog) LostManifest(p *paths.Dataset) bool {
	if _, err := c.FS.Stat(p.Plain()); err == nil {
		return false
	}
	files, _ := c.Members(p) // a write finds the same error
	for _, path := range slices.Backward(files) {
		if file, err := c.Summarize(path); err == nil {
			return len(p.HiveNames(path)) > 0 && file.Notes.Dataset == p.Pattern()
		}
	}
	return false
}

// WriteManifest saves a manifest. The caller holds the dataset's lock.
func (c *Catalog) WriteManifest(p *paths.Dataset, m *Manifest) error {
	fsys, dir := c.FS, p.HiddenFile(manifestSuffix)
	m.Version, m.Name = manifestVersion, c.StateName(p.Plain())
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	m.marker = m.markerFor(text)
	if c.KeepManifests {
		if err := disk.WriteFile(fsys, c.manifestPath(p), text); err != nil {
			return err
		}
	}
	if _, err := c.Roots.Guard(dir, true); err != nil {
		return err
	}
	if err := disk.MkdirAll(fsys, dir); err != nil {
		return err
	}
	outdated, err := fsys.ReadDir(dir)
	for _, marker := range outdated {
		err = errors.Join(err, fsys.Remove(filepath.Join(dir, marker.Name())))
	}
	if err != nil {
		return err
	}
	file, err := fsys.OpenFile(filepath.Join(dir, m.marker), os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	c.manifests.Store(p.Name, new(*m))
	return errors.Join(file.Close(), fsys.SyncDir(dir))
}

func (c *Catalog) manifestPath(p *paths.Dataset) string {
	return filepath.Join(c.StateDir, "datasets", ShortHash(c.StateName(p.Plain()))+".json")
}

func (m *Manifest) markerFor(text []byte) string {
	if m.Widening {
		return ShortHash(string(text)) + wideningSuffix
	}
	return ShortHash(string(text))
}

// ShortHash names a file of the state folder after some text.
func ShortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// Equal reports whether saving m in place of other would change nothing.
func (m *Manifest) Equal(other *Manifest) bool {
	return slices.Equal(m.Fields, other.Fields) && slices.Equal(m.Key, other.Key) && slices.Equal(m.Folders, other.Folders) &&
		m.Time == other.Time && m.Zone == other.Zone && m.OthersUntil == other.OthersUntil && m.OthersFrom == other.OthersFrom &&
		m.Settings.Equal(&other.Settings) && m.Widest == other.Widest && slices.Equal(m.Former, other.Former) &&
		m.Narrowest == other.Narrowest && m.First == other.First && m.Widening == other.Widening
}

// Outdated returns the datasets of a hidden folder that are part-way through a widening, or whose manifest must be made again.
func (c *Catalog) Outdated(dir string) (datasets []*paths.Dataset) {
	entries, _ := c.FS.ReadDir(dir)
	for _, entry := range entries {
		base, isDataset := strings.CutSuffix(entry.Name(), manifestSuffix)
		if !isDataset {
			continue
		}
		dataset := c.Roots.DatasetOfHiddenFile(filepath.Join(dir, base))
		if m, _ := c.ReadManifest(dataset); m != nil && (m.Widening || m.Version == 0) {
			datasets = append(datasets, dataset)
		}
	}
	return datasets
}

// Expiring names the datasets that have a retention, as [Catalog.StateName] does.
func (c *Catalog) Expiring() (names []string) {
	dir := filepath.Join(c.StateDir, "datasets")
	entries, _ := c.FS.ReadDir(dir)
	for _, entry := range entries {
		var m struct {
			Settings
			Name string
		}
		text, _ := disk.ReadFile(c.FS, filepath.Join(dir, entry.Name()))
		if json.Unmarshal(text, &m) == nil && m.Expires() {
			names = append(names, m.Name)
		}
	}
	return names
}
