package tabular

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/workbook"
)

// ReadWorkbook reads one sheet. Budget bounds the size of the workbook once it is unpacked.
func (r *Reader) ReadWorkbook(source io.ReaderAt, size, budget int64) error {
	book, err := workbook.Open(source, size, uint64(budget))
	if err == nil {
		err = r.readSheet(book)
	}
	_, aboutData := errors.AsType[*fault.DataError](err)
	_, aboutFile := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil, aboutData, aboutFile, errors.Is(err, ErrReadAgain), errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, workbook.ErrTooLarge):
		return fault.Errorf(fault.ErrTooLarge, "the workbook expands past the limit of %d bytes; save the sheet as CSV, or raise the limit", budget)
	}
	return fault.Errorf(fault.ErrMalformed, "the input is not an XLSX workbook, or is damaged: %v", err)
}

// readSheet reads the sheet that the options name, or else the first visible one with a table. Failing that, it reads the first with any text.
func (r *Reader) readSheet(book *workbook.Book) error {
	var names []string
	for _, sheet := range book.Sheets {
		names = append(names, fmt.Sprintf("%q", sheet.Name))
	}
	var chosen *sheetReader
	wanted := r.Options.Sheet
	for i, sheet := range book.Sheets {
		if wanted == "" && sheet.State != "" && sheet.State != "visible" || wanted != "" && !strings.EqualFold(wanted, sheet.Name) {
			continue
		}
		s := &sheetReader{reader: r, from1904: book.From1904, builder: rowset.NewBuilder(r.Options), known: r.sheets[sheet.Name]}
		if others := slices.Delete(slices.Clone(names), i, i+1); len(others) > 0 {
			s.builder.Warn("sheet %s was read, and not %s; the sheet option chooses another", names[i], fault.ListNames(others))
		}
		if err := book.Rows(sheet, s.row, s.found.merge); err != nil {
			return fmt.Errorf("sheet %s: %w", names[i], err)
		}
		if s.known == nil && s.found.changeRows(s.reading) {
			r.learn(sheet.Name, &s.found)
			return ErrReadAgain
		}
		if wanted != "" || s.reading != nil || !s.sample.IsProse() {
			return s.close()
		}
		if chosen == nil && len(s.held) > 0 {
			chosen = s
		}
	}
	switch {
	case chosen != nil:
		return chosen.close()
	case wanted != "":
		return fault.Errorf(fault.ErrUnusable, "the workbook has no sheet %q. Sheets: %s", wanted, fault.ListNames(names))
	}
	r.Note("no visible sheet has any cells; the sheet option chooses among " + fault.ListNames(names))
	return nil
}
