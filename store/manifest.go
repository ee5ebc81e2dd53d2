package store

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
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
)

const (
	manifestSuffix  = ".dataset"
	unsettledSuffix = ".unsettled"
	manifestVersion = 1
)

// manifest is what holds for all of a dataset's files. It spares a write from opening them,
// and [Store.survey] rebuilds it from them. A dataset of one plain file keeps none on disk.
type manifest struct {
	Version int      `json:"version"`
	Fields  columns  `json:"columns"`
	Key     []string `json:"key,omitempty"`
	Time    string   `json:"time,omitempty"`
	// Folders are the names of the name=value folders.
	Folders []string `json:"folders,omitempty"`
	// OthersUntil, unless it is 0, is the last Unix second in the files that have other folders.
	OthersUntil int64 `json:"othersUntil,omitempty"`
	// Zone is the time zone of the times in the names of files with a key.
	Zone string `json:"zone,omitempty"`
	// Each file has the first so many columns, at least Narrowest of them. First is the file that a glob lists first.
	Narrowest int    `json:"narrowest"`
	First     string `json:"first,omitempty"`
	// Unsettled says that some files may not have these types or this key yet.
	Unsettled bool `json:"unsettled,omitempty"`

	marker string
}

type columns []schema.Field

type columnJSON struct {
	Name      string `json:"name"`
	Type      string `json:"type,omitempty"`
	Foreign   []byte `json:"foreign,omitempty"`
	Local     bool   `json:"local,omitempty"`
	Undecided bool   `json:"undecided,omitempty"`
	Declared  bool   `json:"declared,omitempty"`
	Pinned    bool   `json:"pinned,omitempty"`
}

func (c columns) MarshalJSON() ([]byte, error) {
	list := make([]columnJSON, len(c))
	for i, f := range c {
		list[i] = columnJSON{Name: f.Name, Type: f.Type.String(), Local: f.Local, Undecided: f.Undecided, Declared: f.Declared, Pinned: f.Pinned}
		if foreign, ok := f.Codec.(*chunk.Foreign); ok {
			list[i].Foreign = []byte(foreign.Description)
		}
	}
	return json.Marshal(list)
}

func (c *columns) UnmarshalJSON(text []byte) error {
	var list []columnJSON
	if err := json.Unmarshal(text, &list); err != nil {
		return err
	}
	for _, j := range list {
		f := schema.Field{Name: j.Name, Local: j.Local, Undecided: j.Undecided, Declared: j.Declared, Pinned: j.Pinned}
		var known bool
		if f.Type, known = schema.TypeNamed(j.Type); !known {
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

// readManifest returns nil where there is none. One whose text is missing or out of date comes back with Version 0.
func (s *Store) readManifest(p *place) (*manifest, error) {
	markers, err := s.config.FS.ReadDir(p.own(manifestSuffix))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil || len(markers) != 1 {
		return &manifest{Unsettled: true}, err
	}
	marker := markers[0].Name()
	if known, ok := s.manifests.Load(p.name); ok && known.(*manifest).marker == marker {
		return new(*known.(*manifest)), nil
	}
	m := &manifest{}
	text, err := disk.ReadFile(s.config.FS, s.manifestPath(p))
	if err != nil || json.Unmarshal(text, m) != nil || m.Version != manifestVersion || m.markerFor(text) != marker {
		return &manifest{Unsettled: strings.HasSuffix(marker, unsettledSuffix)}, nil
	}
	m.marker = marker
	s.manifests.Store(p.name, new(*m))
	return m, nil
}

func (s *Store) writeManifest(p *place, m *manifest) error {
	fsys, dir := s.config.FS, p.own(manifestSuffix)
	m.Version = manifestVersion
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// A command line's state folder is beside its target, so it keeps no text, and reads the footers instead.
	if m.marker = m.markerFor(text); !s.config.Unconfined {
		if err := disk.WriteFile(fsys, s.manifestPath(p), text); err != nil {
			return err
		}
	}
	if _, err := s.guard(dir, true); err != nil {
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
	s.manifests.Store(p.name, new(*m))
	return errors.Join(file.Close(), fsys.SyncDir(dir))
}

func (s *Store) manifestPath(p *place) string {
	return filepath.Join(s.config.StateDir, "datasets", shortHash([]byte(p.name))+".json")
}

func (m *manifest) markerFor(text []byte) string {
	if m.Unsettled {
		return shortHash(text) + unsettledSuffix
	}
	return shortHash(text)
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

func (m *manifest) equal(other *manifest) bool {
	return slices.Equal(m.Fields, other.Fields) && slices.Equal(m.Key, other.Key) && slices.Equal(m.Folders, other.Folders) &&
		m.Time == other.Time && m.Zone == other.Zone && m.OthersUntil == other.OthersUntil &&
		m.Narrowest == other.Narrowest && m.First == other.First && m.Unsettled == other.Unsettled
}
