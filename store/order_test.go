package store_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/store"
)

func TestCommitWaitsForTheLockOfEachOfItsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Config{})
		const name = "p/k=1/f.parquet"
		post(t, s, "p/f.parquet?partition=k", `{"k":1,"v":1}`)
		before, unlock := bytesOf(s, name), must(store.LockFile(s, context.Background(), name))
		done := make(chan error)
		go func() {
			_, err := try(s, "p/f.parquet?partition=k", `{"k":1,"v":2}`)
			done <- err
		}()
		time.Sleep(100 * time.Millisecond)
		changed := string(bytesOf(s, name)) != string(before)
		unlock()
		expect(t, <-done, nil)
		expect(t, changed, false)
	})
}

func TestPacedWriteThatFailedUndoesNoLaterOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Config{})
		const target = "p/f.parquet?partition=k&key=k"
		post(t, s, target, `[{"k":1,"v":"first"},{"k":2,"v":"first"}]`)
		damaged := filepath.Join(s.Dir(), "p", "k=1", "f.parquet")
		expect(t, os.WriteFile(damaged, []byte("damaged"), 0o666), nil)
		paced, done := must(request(target, `[{"k":1,"v":"old"},{"k":2,"v":"old"}]`)), make(chan error, 1)
		paced.Paced = true
		s.Submit(paced, func(_ store.Result, err error) { done <- err })
		time.Sleep(time.Second)
		post(t, s, target, `{"k":2,"v":"new"}`)
		expect(t, os.Remove(damaged), nil)
		expect(t, <-done, nil)
		expect(t, must(readAll(s, "p/f.parquet", store.Query{Columns: []string{"v"}})), "v\nold\nnew")
	})
}

func TestEvictLeavesAFileThatItsCallerNoLongerAgreesTo(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, "f.parquet", `{"v":1}`)
	expect(t, must(s.Evict(context.Background(), "f.parquet", func() (bool, error) { return false, nil })), false)
	expect(t, must(readAll(s, "f.parquet", store.Query{})), "v\n1")
}
