package web

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/query/download"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/chart"
)

// What the page shows at most.
const (
	maxPartitions = 200
	maxPageRows   = 200
	maxCellBytes  = 500
)

// extent is the size of a file or a dataset. Times are milliseconds since 1970.
type extent struct {
	Name      string     `json:"name"`
	Rows      int64      `json:"rows"`
	Bytes     int64      `json:"bytes"`
	From      jsonMoment `json:"from,omitzero"`
	To        jsonMoment `json:"to,omitzero"`
	LastWrite jsonMoment `json:"lastWrite"`
}

// jsonMoment is a time as JavaScript counts it.
type jsonMoment struct{ time.Time }

func (m jsonMoment) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, chart.Milliseconds(m.Time), 'f', -1, 64), nil
}

func extentOf(name string, f store.FileInfo) extent {
	return extent{name, f.Rows, f.Size, jsonMoment{f.From}, jsonMoment{f.To}, jsonMoment{f.Modified}}
}

type column struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	Local      bool   `json:"local"`
	Plottable  bool   `json:"plottable"`
	Splittable bool   `json:"splittable"`
}

func columnsOf(fields []schema.Field, key []string) []column {
	columns := make([]column, len(fields))
	for i, f := range fields {
		columns[i] = column{f.Name, f.Type.String(), f.Local, chart.Plottable(f.Type), f.Type == schema.String || slices.Contains(key, f.Name)}
	}
	return columns
}

func (s *Server) datasets(*http.Request) ([]extent, error) {
	datasets, err := s.Store.Datasets()
	extents := make([]extent, len(datasets))
	for i, dataset := range datasets {
		extents[i] = extentOf(dataset.Name, dataset.Total())
	}
	return extents, err
}

type datasetDetail struct {
	extent
	Files      int      `json:"files"`
	Key        []string `json:"key"`
	TimeColumn string   `json:"timeColumn"`
	Columns    []column `json:"columns"`
	// Partitions are the files that were written last.
	Partitions []extent `json:"partitions"`
}

func (s *Server) dataset(r *http.Request) (*datasetDetail, error) {
	name := r.URL.Query().Get("name")
	d, err := s.Store.Describe(name)
	if err != nil {
		return nil, err
	}
	detail := &datasetDetail{
		extent: extentOf(name, d.Total()), Files: len(d.Files), Key: append([]string{}, d.Key...),
		TimeColumn: d.TimeColumn, Columns: columnsOf(d.Fields, d.Key), Partitions: []extent{},
	}
	newest := slices.SortedFunc(slices.Values(d.Files), func(a, b store.FileInfo) int {
		return cmp.Or(b.To.Compare(a.To), b.Modified.Compare(a.Modified), strings.Compare(a.Name, b.Name))
	})
	for _, file := range newest[:min(len(newest), maxPartitions)] {
		detail.Partitions = append(detail.Partitions, extentOf(file.Name, file))
	}
	return detail, nil
}

// tablePage has its cells as text, which keeps integers past 2^53 exact in a browser.
type tablePage struct {
	Columns []column    `json:"columns"`
	Rows    [][]*string `json:"rows"`
}

func (p *tablePage) add(batch *schema.Batch) {
	p.Columns = columnsOf(batch.Fields(), nil)
	for row := range batch.Len {
		cells := make([]*string, len(batch.Columns))
		for i := range batch.Columns {
			if !batch.Columns[i].IsNull(row) {
				cells[i] = new(clip(batch.Columns[i].AppendText(nil, row), maxCellBytes))
			}
		}
		p.Rows = append(p.Rows, cells)
	}
}

func clip(text []byte, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(string(text[:limit]), "") + "…"
	}
	return string(text)
}

func (s *Server) rows(r *http.Request) (*tablePage, error) {
	asked := r.URL.Query()
	offset, _ := strconv.ParseInt(asked.Get("offset"), 10, 64)
	limit, _ := strconv.Atoi(asked.Get("limit"))
	var request query.Request
	err := errors.Join(request.Set("offset", strconv.FormatInt(max(offset, 0), 10)), request.Set("limit", strconv.Itoa(min(max(limit, 1), maxPageRows))))
	if err != nil {
		return nil, err
	}
	page := &tablePage{Rows: [][]*string{}}
	for batch, err := range s.Query.Read(r.Context(), asked.Get("name"), request) {
		if err != nil {
			return nil, err
		}
		page.add(batch)
	}
	return page, nil
}

func (s *Server) chart(r *http.Request) (*chart.Chart, error) {
	asked := r.URL.Query()
	request := chart.Request{Dataset: asked.Get("name"), Columns: asked["column"], Split: asked.Get("split"), Only: asked["only"]}
	request.Buckets, _ = strconv.Atoi(asked.Get("buckets"))
	request.From, request.To = moment(asked.Get("from")), moment(asked.Get("to"))
	return chart.Draw(r.Context(), s.Query, request)
}

// moment is the zero time for text that is no number.
func moment(milliseconds string) time.Time {
	if n, err := strconv.ParseInt(milliseconds, 10, 64); err == nil {
		return time.UnixMilli(n)
	}
	return time.Time{}
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) error {
	request := download.Request{Name: r.URL.Query().Get("name"), Format: "parquet"}
	if err := request.Set("format", r.URL.Query().Get("format")); err != nil {
		return err
	}
	prepared, err := request.Prepare(r.Context(), s.Query)
	if err != nil {
		return err
	}
	filename := downloadName(request.Name) + "." + request.Format
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
	return prepared.Serve(w, r, http.StatusOK)
}

// downloadName turns plant/date=2026-07-13/vat.parquet into vat_2026-07-13, so that each partition is saved under its own name.
func downloadName(name string) string {
	stem := strings.TrimSuffix(path.Base(name), ".parquet")
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if _, value, ok := strings.Cut(folder, "="); ok {
			stem += "_" + value
		}
	}
	return stem
}
