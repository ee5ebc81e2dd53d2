package commit

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/rejected"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

// streamBytes is how much of a long input a commit holds decoded, over all its files.
const streamBytes = 32 << 20

// input is one operation's rows on their way into a commit.
type input struct {
	t  *transaction
	op *operation.Operation
	// seen counts the rows of the chunks so far, and valid those of them that have a file.
	seen, valid  int
	firstProblem error
	files        map[*edit]*portion
	recycler     recycler
}

// take binds an operation's rows and hands them to their files. An operation of one chunk that fails does so alone.
func (t *transaction) take(op *operation.Operation) error {
	in := &input{t: t, op: op}
	if op.Streams {
		if err := in.stream(); err != nil {
			return err
		}
	} else if len(op.Chunks) > 0 {
		if _, err := in.add(op.Chunks[0]); err != nil {
			op.Err = explain(t.dataset, err)
			t.rejects.drop(func(other *operation.Operation) bool { return other == op })
			return nil
		}
	}
	switch {
	case in.valid == 0 && in.firstProblem != nil:
		op.Err = schema.Errorf(operation.ErrSetAside, "%s: %w", t.dataset.Name, in.firstProblem)
	case in.valid == 0 && op.Kind == operation.Replace && len(op.Target.Pieces) == 1 && len(op.Options.Partition) == 0:
		return t.empty(op)
	}
	return nil
}

// empty is an overwrite with no rows, of the one file that it names. The file keeps its columns.
func (t *transaction) empty(op *operation.Operation) error {
	e := t.edit(op.Target.Pieces[0].Text)
	if err := t.each([]*edit{e}, t.open); err != nil || e.stored == nil {
		return err
	}
	if !t.multiFile {
		t.Fields, t.Key = e.stored.Fields, e.stored.Key
	}
	e.portions = append(e.portions, &portion{op: op})
	return nil
}

// stream merges a long input chunk by chunk, reading one ahead.
func (in *input) stream() error {
	type read struct {
		rows *schema.Rows
		err  error
	}
	ahead, early := make(chan read, 1), in.op.Chunks
	in.op.Chunks = nil
	next := func() {
		if len(early) > 0 {
			rows := early[0]
			early[0], early = nil, early[1:]
			ahead <- read{rows: rows}
			return
		}
		rows, err := in.op.Source.Next()
		ahead <- read{rows, err}
	}
	for next(); ; {
		chunk := <-ahead
		if errors.Is(chunk.err, io.EOF) {
			return nil
		} else if chunk.err != nil {
			return chunk.err
		}
		go next()
		if err := in.feed(chunk.rows); err != nil {
			<-ahead
			return err
		}
	}
}

func (in *input) feed(rows *schema.Rows) error {
	t := in.t
	edits, err := in.add(rows)
	if err != nil {
		return err
	}
	if err := t.each(edits, func(e *edit) error { return t.feed(e, in.recycler.count+1) }); err != nil {
		return err
	}
	// Another source may give rows that it means to use again.
	if _, own := in.op.Source.(*schema.Stream); own {
		in.recycler.add(rows, t.edits)
	}
	if err := t.rejects.spill(&t.scratch); err != nil {
		return err
	}
	held := 0
	var holding []*edit
	for _, e := range t.edits {
		if e.held > 0 {
			held, holding = held+e.held, append(holding, e)
		}
	}
	if held <= streamBytes {
		return t.ctx.Err()
	}
	return t.each(holding, t.spill)
}

// add binds one chunk, and returns the files that got rows. After an error the dataset's fields are as they were.
func (in *input) add(rows *schema.Rows) ([]*edit, error) {
	edits, err := in.bind(rows)
	if errors.Is(err, errMoreColumns) {
		edits, err = in.bind(rows)
	}
	in.seen += rows.Len()
	return edits, err
}

func (in *input) bind(rows *schema.Rows) ([]*edit, error) {
	t, op := in.t, in.op
	altered, err := t.rowsAfterChanges(op, rows)
	if err != nil {
		return nil, err
	}
	bound, err := altered.Bind(t.Fields, t.bindOptions(op.Options))
	var invalid *schema.AllInvalidError
	if errors.As(err, &invalid) {
		bound = &schema.Bound{Batch: &schema.Batch{}, Rejected: invalid.Rejected, Warnings: invalid.Warnings}
	} else if err != nil {
		return nil, err
	}
	for _, warning := range bound.Warnings {
		op.Warn("%s", warning)
	}
	if bound.NumbersAsText != nil {
		op.Result.NumbersAsText = bound.NumbersAsText
	}
	var portions []*portion
	left := bound.Rejected
	if bound.Batch.Len > 0 {
		if err := checkNewColumns(t.Fields, bound, op.Options); err != nil {
			return nil, err
		}
		// A copy of one of a dataset's files notes that dataset's retention, which neither acts on it nor bars a write.
		if err := (catalog.Settings{}).With(op.Options).CheckRetention(t.multiFile); err != nil {
			return nil, err
		}
		portions, left, err = in.route(bound)
		if err != nil {
			return nil, err
		}
		if err := t.addUnlistedFiles(op, portions); err != nil {
			return nil, err
		}
	}
	if len(left) > 0 && in.firstProblem == nil {
		in.firstProblem = &schema.AllInvalidError{Rejected: left}
	}
	for i, row := range left {
		if i >= len(bound.Rejected) {
			op.Warn("skipped %v", row)
		}
		t.reject(op, rejected.Rejection{Field: row.Field, Reason: row.Reason, Row: row.Row})
	}
	op.Result.RowsSkipped += len(left)
	if len(portions) == 0 {
		return nil, nil
	}
	t.Fields = t.withFormerTypes(bound.Fields)
	if !t.dividedByTime() {
		t.Time = cmp.Or(op.Options.TimeColumn, t.Time)
	}
	t.Settings = t.Settings.With(op.Options)
	if len(op.Options.Partition) > 0 {
		t.Partition = op.Options.Partition
	}
	return in.hand(portions, len(bound.Unsure) > 0)
}

// route finds the files of bound rows. It returns the rejected rows with those added that have no file.
func (in *input) route(bound *schema.Bound) (portions []*portion, left []schema.Rejected, err error) {
	t, op := in.t, in.op
	if op.Kind != operation.Create && !op.Target.MultiFile && len(op.Options.Partition) == 0 {
		portions = []*portion{{path: op.Target.Pieces[0].Text, batch: bound.Batch}}
		return portions, bound.Rejected, t.checkFolders(portions[0].path, bound.Batch)
	}
	r, err := t.routerFor(op, bound.Fields)
	if err != nil {
		return nil, nil, err
	}
	left = bound.Rejected
	before := 0 // the rows that Bind left out ahead of the present one
	portions, err = r.route(bound.Batch, t.MaxFiles, func(row int, field, reason string) {
		for before < len(bound.Rejected) && bound.Rejected[before].Index <= in.seen+row+before {
			before++
		}
		left = append(left, schema.Rejected{Index: in.seen + row + before, Field: field, Reason: reason, Row: bound.Batch.AppendJSON(nil, row)})
	})
	if err == nil && len(left) > len(bound.Rejected) && op.Options.OnInvalid == schema.FailBatch {
		err = schema.Errorf(schema.ErrUnusable, "%v", left[len(bound.Rejected)])
	}
	if err == nil && len(portions) > 0 && op.Kind != operation.Create && len(op.Options.Partition) > 0 {
		err = t.checkFolders(portions[0].path, bound.Batch)
	}
	if err == nil && op.Kind != operation.Create && len(op.Options.Partition) == 0 {
		err = t.checkSpelledFolders(op, bound.Fields, portions)
	}
	return portions, left, err
}

func (in *input) hand(portions []*portion, unsure bool) (edits []*edit, err error) {
	for _, s := range portions {
		e := in.t.edit(s.path)
		in.valid, edits = in.valid+s.batch.Len, append(edits, e)
		// A stream has one share of each file, which each chunk fills anew.
		if known := in.files[e]; known != nil {
			known.batch, known.unsure = s.batch, unsure
			continue
		}
		s.op, s.unsure = in.op, unsure
		e.portions = append(e.portions, s)
		if !in.op.Streams {
			continue
		}
		if in.files == nil {
			in.files = map[*edit]*portion{}
		}
		in.files[e] = s
		if len(in.files) > in.t.MaxFiles {
			return nil, tooManyFiles(in.t.MaxFiles)
		}
	}
	return edits, nil
}

// bindOptions gives an operation that names no key the dataset's.
func (t *transaction) bindOptions(o *operation.Options) *schema.Options {
	if len(o.Key) > 0 || len(t.Key) == 0 {
		return &o.Options
	}
	if t.keyed[o] == nil {
		keyed := o.Options
		keyed.Key = t.Key
		t.keyed = map[*operation.Options]*schema.Options{o: &keyed}
	}
	return t.keyed[o]
}

// identifies reports whether each of an operation's rows has a key of its own.
func identifies(key []string, op *operation.Operation) bool {
	if op.Streams || len(op.Chunks) == 0 || op.Chunks[0].Len() == 0 {
		return !op.Streams
	}
	o := op.Options.Options
	o.Key = key
	bound, err := op.Chunks[0].Bind(nil, &o)
	if err != nil || slices.ContainsFunc(bound.Rejected, func(r schema.Rejected) bool { return slices.Contains(key, r.Field) }) {
		return false
	}
	parts := make([]*schema.Column, len(key))
	for i, name := range key {
		parts[i] = bound.Batch.Column(name)
	}
	keys, seen := rowkey.Of(parts, bound.Batch.Len), map[string]bool{}
	for row := range keys.Len() {
		seen[string(keys.At(row))] = true
	}
	return len(seen) == keys.Len()
}
