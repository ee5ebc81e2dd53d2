//go:build unix

package query_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parqflow/parqflow/query"
)

func TestAPipeInPlaceOfAListedFileDoesNotBlock(t *testing.T) {
	b, _, _ := hourly(t)
	answer, err := b.Prepare(t.Context(), "m.parquet", query.Request{})
	if err := errors.Join(err, os.Remove(hourlyFile(b, 5)), unix.Mkfifo(hourlyFile(b, 5), 0o666)); err != nil {
		t.Fatal(err)
	}
	if _, err := text(answer.Rows(t.Context())); err == nil || !strings.Contains(err.Error(), "special file") {
		t.Errorf("got %v", err)
	}
}
