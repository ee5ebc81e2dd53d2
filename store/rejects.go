package store

import (
	"bytes"
	"io"
	"slices"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// rejects are the rows that a commit sets aside, until it saves them.
type rejects struct {
	lines   []rejectLine
	spilled []io.Reader
}

type rejectLine struct {
	job  *job
	text []byte
}

func (r *rejects) add(j *job, field, reason string, row []byte) {
	r.lines = append(r.lines, rejectLine{j, Rejection{
		Time: j.Received, Reason: reason, Field: field, Topic: j.Topic, Row: row,
		Target: j.Name, Template: j.Template, Options: j.Options.Spelled(),
	}.line()})
}

// addAll returns the number of rows.
func (r *rejects) addAll(j *job, batches []*schema.Batch, reason string) (rows int) {
	for _, batch := range batches {
		for row := range batch.Len {
			r.add(j, "", reason, batch.AppendJSON(nil, row))
		}
		rows += batch.Len
	}
	return rows
}

// drop forgets a job's rows.
func (r *rejects) drop(j *job) {
	r.lines = slices.DeleteFunc(r.lines, func(line rejectLine) bool { return line.job == j })
}

// spill moves the lines out of memory.
func (r *rejects) spill(scratch *table.Scratch) error {
	if len(r.lines) == 0 {
		return nil
	}
	section, err := scratch.Append(r.text())
	r.lines, r.spilled = nil, append(r.spilled, section)
	return err
}

func (r *rejects) text() (text []byte) {
	for _, line := range r.lines {
		text = append(text, line.text...)
	}
	return text
}

func (r *rejects) reader() io.Reader {
	return io.MultiReader(append(r.spilled, bytes.NewReader(r.text()))...)
}
