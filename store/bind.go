package store

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

// streamBytes is how much of a long input a commit holds decoded, over all its files.
const streamBytes = 32 << 20

// intake is one job's rows on their way into a commit.
type intake struct {
	c *commit
	j *job
	// seen counts the rows of the chunks so far, and valid those of them that have a file.
	seen, valid  int
	firstProblem error
	files        map[*edit]*share
}

// take binds a job's rows and hands them to their files. A job of one chunk that fails does so alone.
func (c *commit) take(j *job) error {
	in := &intake{c: c, j: j}
	if j.streams {
		if err := in.stream(); err != nil {
			return err
		}
	} else if len(j.chunks) > 0 {
		if _, err := in.add(j.chunks[0]); err != nil {
			j.err = c.place.explain(err)
			c.rejects.drop(j)
			return nil
		}
	}
	switch {
	case in.valid == 0 && in.firstProblem != nil:
		j.err = schema.Errorf(ErrSetAside, "%s: %w", c.place.name, in.firstProblem)
	case in.valid == 0 && j.Action == Overwrite && !c.spread:
		// Overwriting with no rows empties the file, and keeps its columns.
		if e := c.edit(c.place.plain()); e.stored != nil {
			c.Fields, c.Key = e.stored.Fields, e.stored.Key
			e.shares = append(e.shares, &share{job: j})
		}
	}
	return nil
}

// stream merges a long input chunk by chunk, reading one ahead.
func (in *intake) stream() error {
	type read struct {
		rows *schema.Rows
		err  error
	}
	ahead, early := make(chan read, 1), in.j.chunks
	in.j.chunks = nil
	next := func() {
		if len(early) > 0 {
			rows := early[0]
			early[0], early = nil, early[1:]
			ahead <- read{rows: rows}
			return
		}
		rows, err := in.j.Source.Next()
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

func (in *intake) feed(rows *schema.Rows) error {
	c := in.c
	edits, err := in.add(rows)
	if err != nil {
		return err
	}
	if err := c.each(edits, c.feed); err != nil {
		return err
	}
	if err := c.rejects.spill(&c.scratch); err != nil {
		return err
	}
	held := 0
	var holding []*edit
	for _, e := range c.edits {
		if e.held > 0 {
			held, holding = held+e.held, append(holding, e)
		}
	}
	if held <= streamBytes {
		return c.ctx.Err()
	}
	return c.each(holding, c.spill)
}

// add binds one chunk, and returns the files that got rows. After an error the dataset's fields are as they were.
func (in *intake) add(rows *schema.Rows) ([]*edit, error) {
	c, j := in.c, in.j
	defer func() { in.seen += rows.Len() }()
	bound, err := rows.Bind(c.Fields, c.bindOptions(j.Options))
	var invalid *schema.AllInvalidError
	if errors.As(err, &invalid) {
		bound = &schema.Bound{Batch: &schema.Batch{}, Rejected: invalid.Rejected, Warnings: invalid.Warnings}
	} else if err != nil {
		return nil, err
	}
	for _, warning := range bound.Warnings {
		j.warn("%s", warning)
	}
	var shares []*share
	rejected := bound.Rejected
	if bound.Batch.Len > 0 {
		if shares, rejected, err = in.route(bound); err != nil {
			return nil, err
		}
	}
	if len(rejected) > 0 && in.firstProblem == nil {
		in.firstProblem = &schema.AllInvalidError{Rejected: rejected}
	}
	for i, row := range rejected {
		if i >= len(bound.Rejected) {
			j.warn("skipped %v", row)
		}
		c.rejects.add(j, row.Field, row.Reason, row.Row)
	}
	if j.result.RowsSkipped += len(rejected); len(shares) == 0 {
		return nil, nil
	}
	c.Fields, c.Time = bound.Fields, cmp.Or(j.Options.TimeColumn, c.Time)
	return in.hand(shares, len(bound.Unsure) > 0)
}

// route finds the files of bound rows. It returns the rejected rows with those added that have no file.
func (in *intake) route(bound *schema.Bound) (shares []*share, rejected []schema.Rejected, err error) {
	c, j := in.c, in.j
	if j.Action != Create && !j.target.spread && len(j.Options.Partition) == 0 {
		shares = []*share{{path: j.target.path[0].text, batch: bound.Batch}}
		return shares, bound.Rejected, c.checkFolders(shares[0].path, bound.Batch)
	}
	r, err := c.routerFor(j, bound.Fields)
	if err != nil {
		return nil, nil, err
	}
	rejected = bound.Rejected
	before := 0 // the rows that Bind left out ahead of the present one
	shares, err = r.route(bound.Batch, c.s.config.MaxFiles, func(row int, field, reason string) {
		for before < len(bound.Rejected) && bound.Rejected[before].Index <= in.seen+row+before {
			before++
		}
		rejected = append(rejected, schema.Rejected{Index: in.seen + row + before, Field: field, Reason: reason, Row: bound.Batch.AppendJSON(nil, row)})
	})
	if err == nil && len(rejected) > len(bound.Rejected) && j.Options.OnInvalid == schema.FailBatch {
		err = schema.Errorf(schema.ErrUnusable, "%v", rejected[len(bound.Rejected)])
	}
	if err == nil && len(shares) > 0 && j.Action != Create && len(j.Options.Partition) > 0 {
		err = c.checkFolders(shares[0].path, bound.Batch)
	}
	return shares, rejected, err
}

func (in *intake) hand(shares []*share, unsure bool) (edits []*edit, err error) {
	for _, s := range shares {
		e := in.c.edit(s.path)
		in.valid, edits = in.valid+s.batch.Len, append(edits, e)
		// A stream has one share of each file, which each chunk fills anew.
		if known := in.files[e]; known != nil {
			known.batch, known.unsure = s.batch, unsure
			continue
		}
		s.job, s.unsure = in.j, unsure
		if e.shares = append(e.shares, s); !in.j.streams {
			continue
		}
		if in.files == nil {
			in.files = map[*edit]*share{}
		}
		if in.files[e] = s; len(in.files) > in.c.s.config.MaxFiles {
			return nil, tooManyFiles(in.c.s.config.MaxFiles)
		}
	}
	return edits, nil
}

// bindOptions gives a job that names no key the dataset's.
func (c *commit) bindOptions(o *Options) *schema.Options {
	if len(o.Key) > 0 || len(c.Key) == 0 {
		return &o.Options
	}
	if c.keyed[o] == nil {
		keyed := o.Options
		keyed.Key = c.Key
		c.keyed = map[*Options]*schema.Options{o: &keyed}
	}
	return c.keyed[o]
}

// identifiedBy reports whether each of the job's rows has a key of its own.
func (j *job) identifiedBy(key []string) bool {
	if j.streams || len(j.chunks) == 0 || j.chunks[0].Len() == 0 {
		return !j.streams
	}
	o := j.Options.Options
	o.Key = key
	bound, err := j.chunks[0].Bind(nil, &o)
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
