package explore

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// What the page shows at most.
const (
	maxRows   = 200
	maxLatest = 500
	maxValues = 200
)

// Rows gives a page of a selection's answer, by offset and limit: newest first, unless order is asc.
func (a *API) Rows(r *http.Request) (*Table, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return nil, err
	}
	offset, limit, order := number(r, "offset", 0, math.MaxInt/2), number(r, "limit", 1, maxRows), cmp.Or(r.URL.Query().Get("order"), "desc")
	table := NewTable(chosen.Zone)
	if chosen.Every > 0 {
		buckets, err := chosen.Buckets(r.Context(), a.Query)
		addPage(table, buckets, offset, limit, order == "desc")
		return table, err
	}
	asked := chosen.Parameters()
	asked.Set("offset", strconv.Itoa(offset))
	asked.Set("limit", strconv.Itoa(limit))
	if chosen.NoTime == nil {
		asked.Set("order", order)
	}
	return table, chosen.Read(r.Context(), a.Query, asked, table.Add)
}

// addPage adds some rows of an answer that is in memory, counting from its end if it is to be reversed.
func addPage(table *Table, batches []*schema.Batch, offset, limit int, reversed bool) {
	if reversed {
		offset = rowsIn(batches) - offset - limit
		defer func() { slices.Reverse(table.Rows) }()
	}
	for _, batch := range batches {
		place := func(row int) int { return min(max(row, 0), batch.Len) }
		table.Add(batch.Slice(place(offset), place(offset+limit)))
		offset -= batch.Len
	}
}

func rowsIn(batches []*schema.Batch) (rows int) {
	for _, batch := range batches {
		rows += batch.Len
	}
	return rows
}

// Count counts the rows of a selection's answer.
func (a *API) Count(r *http.Request) (rows int64, err error) {
	chosen, err := a.selected(r)
	if err != nil {
		return 0, err
	}
	if chosen.IsWhole() {
		rows, _, _ = chosen.Extent()
		return rows, nil
	}
	if chosen.Every > 0 {
		buckets, err := chosen.Buckets(r.Context(), a.Query)
		return int64(rowsIn(buckets)), err
	}
	if len(chosen.Columns) == 0 {
		return 0, nil
	}
	asked := chosen.Scope()
	asked.Set("columns", selection.List([]string{cmp.Or(chosen.TimeColumn, chosen.Columns[0].Name)}))
	err = chosen.Read(r.Context(), a.Query, asked, func(batch *schema.Batch) { rows += int64(batch.Len) })
	return rows, err
}

// Latest is the newest row of each series.
type Latest struct {
	*Table
	// Ages has the age of each row in seconds.
	Ages []float64 `json:"ages"`
	// Series counts them all. Where the table has fewer, it has those that have been silent the longest.
	Series int `json:"series"`
}

// Latest finds the newest row of each series that meets a selection's filters. Its range of time plays no part,
// since that would hide the series that have fallen silent.
func (a *API) Latest(r *http.Request) (*Latest, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return nil, err
	}
	return a.latest(r.Context(), chosen)
}

func (a *API) latest(ctx context.Context, chosen *selection.Selection) (*Latest, error) {
	if chosen.NoTime != nil {
		return nil, schema.Errorf(schema.ErrUnusable, "no row is the latest, since %w", chosen.NoTime)
	}
	chosen.Every = 0
	columns := append(slices.Clone(chosen.By), chosen.TimeColumn)
	for _, f := range chosen.Readings() {
		columns = append(columns, f.Name)
	}
	asked := url.Values{
		"where": {chosen.Where()}, "latest": {"true"}, "by": {selection.List(chosen.By)}, "columns": {selection.List(columns)}, "order": {"asc"},
	}
	latest := &Latest{Table: NewTable(chosen.Zone), Ages: []float64{}}
	return latest, chosen.Read(ctx, a.Query, asked, func(batch *schema.Batch) {
		latest.Series += batch.Len
		batch = batch.Slice(0, min(batch.Len, maxLatest-len(latest.Rows)))
		latest.Add(batch)
		for row := range batch.Len {
			at, _ := batch.Columns[len(chosen.By)].Time(row)
			latest.Ages = append(latest.Ages, float64(chosen.Now.UnixMilli()-at.UnixMilli())/1e3)
		}
	})
}

// Values suggests values for a filter on the column of, among those that hold the text of search.
func (a *API) Values(r *http.Request) ([]string, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return nil, err
	}
	column, search := selection.List([]string{r.URL.Query().Get("of")}), strings.ToLower(r.URL.Query().Get("search"))
	values := []string{}
	err = chosen.Read(r.Context(), a.Query, url.Values{"latest": {"true"}, "by": {column}, "columns": {column}}, func(batch *schema.Batch) {
		for row := range batch.Len {
			if value := string(batch.Columns[0].AppendText(nil, row)); value != "" && strings.Contains(strings.ToLower(value), search) {
				values = append(values, value)
			}
		}
	})
	slices.Sort(values)
	return values[:min(len(values), maxValues)], err
}
