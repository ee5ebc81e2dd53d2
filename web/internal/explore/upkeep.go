package explore

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// maxNamed is how many of the files that a change touches are named.
const maxNamed = 100

// catchUpWait is how long a dry run waits for the rows that were acknowledged before it.
const catchUpWait = 10 * time.Second

// Touched is the files of a change, and the names of the first.
type Touched struct {
	Count int      `json:"count"`
	Names []string `json:"names"`
}

func touched(files []string) Touched {
	return Touched{len(files), append([]string{}, files[:min(len(files), maxNamed)]...)}
}

// Deletion says what a delete would do, or did.
type Deletion struct {
	Rows  int64   `json:"rows"`
	Files Touched `json:"files"`
	// Of counts the dataset's rows before it.
	Of int64 `json:"of"`
	// From and To are bounds that choose these rows again later. Neither moves with the clock, and To leaves out newer rows.
	From string `json:"from"`
	To   string `json:"to"`
}

// PlanDelete says what a delete of a selection's stored rows would do.
func (a *API) PlanDelete(r *http.Request) (*Deletion, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return nil, err
	}
	rows, _, last := chosen.Extent()
	if end := last.Add(time.Microsecond); chosen.HasAllTimes() && end.After(chosen.From) && end.Year() < 2262 && (chosen.To.IsZero() || end.Before(chosen.To)) {
		chosen.To = end
	}
	deleted, err := a.delete(r.Context(), chosen, true)
	return &Deletion{deleted.RowsDeleted, touched(deleted.Files), rows, boundOf(chosen.From), boundOf(chosen.To)}, err
}

func boundOf(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// Delete removes a selection's stored rows, if they are as many as the parameter rows says.
func (a *API) Delete(r *http.Request) (*Deletion, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return nil, err
	}
	deleted, err := a.delete(r.Context(), chosen, true)
	if err != nil {
		return nil, err
	}
	if shown := r.URL.Query().Get("rows"); shown != strconv.FormatInt(deleted.RowsDeleted, 10) {
		return nil, httpio.Errorf(http.StatusConflict, "nothing was deleted, since the selection no longer has %s rows", shown)
	}
	deleted, err = a.delete(context.WithoutCancel(r.Context()), chosen, false)
	return &Deletion{Rows: deleted.RowsDeleted, Files: touched(deleted.Files)}, err
}

func (a *API) delete(ctx context.Context, chosen *selection.Selection, dryRun bool) (store.Deleted, error) {
	name, where, err := chosen.ForDelete()
	if err != nil {
		return store.Deleted{}, err
	}
	// A delete takes the rows that are still in the inbox too, so they must be counted.
	waiting, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	if dryRun && a.CatchUp(waiting) != nil {
		return store.Deleted{}, httpio.Errorf(http.StatusServiceUnavailable, "rows are still on their way through the flows, so they cannot be counted; try again in a moment")
	}
	all := where == "" && chosen.From.IsZero() && chosen.To.IsZero()
	return a.Store.Delete(ctx, store.Delete{Name: name, From: chosen.From, To: chosen.To, Where: where, All: all, DryRun: dryRun})
}

// Alteration says what an alteration would do, or did.
type Alteration struct {
	Files        Touched `json:"files"`
	ValuesNulled int64   `json:"valuesNulled"`
	RowsSkipped  int64   `json:"rowsSkipped"`
	// Columns are the dataset's afterwards, as NAME:TYPE.
	Columns []string `json:"columns"`
	// Expiry is set in the dry run of a change to the retention.
	Expiry *Expiry `json:"expiry,omitempty"`
}

// Expiry is what a retention would remove at once.
type Expiry struct {
	Files Touched `json:"files"`
	Rows  int64   `json:"rows"`
	Bytes int64   `json:"bytes"`
	// Until is the time of the newest of those rows.
	Until Moment `json:"until,omitzero"`
}

// Alter takes the name, rename, drop, options and dryRun of a [store.Alter] as JSON, which holds any name as it is.
func (a *API) Alter(r *http.Request) (*Alteration, error) {
	body, err := httpio.ReadBody(r)
	if err != nil {
		return nil, err
	}
	var alter store.Alter
	if err := json.Unmarshal(body, &alter); err != nil {
		return nil, schema.Errorf(schema.ErrMalformed, "the alteration cannot be read: %v", err)
	}
	ctx := r.Context()
	if !alter.DryRun {
		ctx = context.WithoutCancel(ctx)
	}
	altered, err := a.Store.Alter(ctx, alter)
	if err != nil {
		return nil, err
	}
	result := &Alteration{Files: touched(altered.Files), ValuesNulled: altered.ValuesNulled, RowsSkipped: altered.RowsSkipped, Columns: altered.Columns}
	if alter.DryRun && alter.Options["retain"]+alter.Options["retainSize"] != "" {
		result.Expiry, err = a.expiry(ctx, alter)
	}
	return result, err
}

func (a *API) expiry(ctx context.Context, alter store.Alter) (*Expiry, error) {
	files, err := a.Store.Expiring(ctx, alter.Name, alter.Options)
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	total := (&store.Dataset{Files: files}).Total()
	return &Expiry{touched(names), total.Rows, total.Size, Moment{total.To}}, err
}
