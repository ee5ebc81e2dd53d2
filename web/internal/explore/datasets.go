package explore

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// Extent is the size of a file or a dataset, and the times of its first and last row.
type Extent struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	From Moment `json:"from,omitzero"`
	To   Moment `json:"to,omitzero"`
	// WallClock says that the times are in no known zone.
	WallClock bool `json:"wallClock,omitempty"`
	// Fault says why it cannot be read.
	Fault string `json:"fault,omitempty"`
}

func extentOf(name string, d *selection.Dataset) Extent {
	rows, first, last := d.Extent()
	return Extent{Name: name, Rows: rows, From: Moment{first}, To: Moment{last}, WallClock: d.HasWallClock()}
}

// Found is a part of what a search has found.
type Found[T any] struct {
	// All counts what there is, and Matching what has each word of the search in its name.
	All      int `json:"all"`
	Matching int `json:"matching"`
	Items    []T `json:"items"`
}

const maxListed = 1000

// search returns the items that match, within the request's offset and limit.
func search[T any](r *http.Request, items []T, name func(T) string) (page []T, matching int) {
	words := strings.Fields(strings.ToLower(r.URL.Query().Get("search")))
	items = slices.DeleteFunc(items, func(item T) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(name(item)), word) })
	})
	page = items[min(number(r, "offset", 0, math.MaxInt), len(items)):]
	return page[:min(number(r, "limit", 1, maxListed), len(page))], len(items)
}

// Datasets searches the datasets, also those whose first rows still wait. It opens only those that it returns.
func (a *API) Datasets(r *http.Request) (*Found[Extent], error) {
	names, err := a.Store.Names(".")
	if err != nil {
		return nil, err
	}
	found := &Found[Extent]{All: len(names), Items: []Extent{}}
	names, found.Matching = search(r, names, func(name string) string { return name })
	for _, name := range names {
		if dataset, err := selection.Open(r.Context(), a.Store, name); err == nil {
			found.Items = append(found.Items, extentOf(name, dataset))
		} else {
			found.Items = append(found.Items, Extent{Name: name, Fault: err.Error()})
		}
	}
	return found, r.Context().Err()
}

// Dataset is what the page needs to offer a selection.
type Dataset struct {
	Extent
	// Whole names the dataset, where the request named a part of it.
	Whole      string   `json:"whole"`
	Files      int      `json:"files"`
	Key        []string `json:"key"`
	Series     []string `json:"series"`
	TimeColumn string   `json:"timeColumn"`
	Columns    []Column `json:"columns"`
	Version    string   `json:"version"`
	Waiting    bool     `json:"waiting"`
}

// Dataset describes the named file or dataset.
func (a *API) Dataset(r *http.Request) (*Dataset, error) {
	name := r.URL.Query().Get("name")
	d, err := selection.Open(r.Context(), a.Store, name)
	if err != nil {
		return nil, err
	}
	described := &Dataset{
		Extent: extentOf(name, d), Whole: d.Name, Files: len(d.Files), Key: append([]string{}, d.Key...),
		Series: d.Series(), TimeColumn: d.TimeColumn, Columns: ColumnsOf(d.Columns), Version: d.Version(), Waiting: d.HasWaitingRows(),
	}
	for i := range described.Columns {
		described.Columns[i].Folder = d.IsFolder(d.Columns[i].Name)
	}
	return described, nil
}

// File is one published file.
type File struct {
	Extent
	Bytes     int64  `json:"bytes"`
	LastWrite Moment `json:"lastWrite"`
}

// Storage is how a dataset is kept on disk.
type Storage struct {
	Found[File]
	Bytes      int64    `json:"bytes"`
	Partition  []string `json:"partition"`
	Retain     string   `json:"retain"`
	RetainSize string   `json:"retainSize"`
	Downsample string   `json:"downsample"`
}

// Files searches the named dataset's files, newest first.
func (a *API) Files(r *http.Request) (*Storage, error) {
	d, err := a.Store.Describe(r.URL.Query().Get("name"))
	if err != nil {
		return nil, err
	}
	storage := &Storage{
		Found: Found[File]{All: len(d.Files), Items: []File{}}, Bytes: d.Total().Size,
		Partition: append([]string{}, d.Partition...), Retain: d.Retain, RetainSize: d.RetainSize, Downsample: d.Downsample,
	}
	slices.SortFunc(d.Files, func(a, b store.FileInfo) int { return cmp.Or(b.To.Compare(a.To), strings.Compare(b.Name, a.Name)) })
	d.Files, storage.Matching = search(r, d.Files, func(f store.FileInfo) string { return f.Name })
	for _, f := range d.Files {
		storage.Items = append(storage.Items, File{Extent{Name: f.Name, Rows: f.Rows, From: Moment{f.From}, To: Moment{f.To}}, f.Size, Moment{f.Modified}})
	}
	return storage, nil
}
