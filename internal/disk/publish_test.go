package disk_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/disk/disktest"
)

// survives publishes two versions, cutting the power before each call and after each publish.
// It leaves out the skip-th sync, and reports whether every cut left a version that is allowed.
func survives(t *testing.T, skip int) (ok bool, syncs int) {
	root := t.TempDir()
	fsys, err := disktest.New(root)
	if err != nil {
		t.Fatal(err)
	}
	ok = true
	allowed := []string{"missing"}
	cut := func() {
		for _, loss := range disktest.Losses {
			image := t.TempDir()
			if err := fsys.Crash(image, loss); err != nil {
				t.Fatal(err)
			}
			content, err := os.ReadFile(filepath.Join(image, "a", "b", "file"))
			if err != nil {
				content = []byte("missing")
			}
			ok = ok && slices.Contains(allowed, string(content))
		}
	}
	fsys.Before(func(op disktest.Op) error {
		cut()
		if op.Kind == "sync" || op.Kind == "syncdir" && !op.Idle {
			syncs++
			if syncs == skip {
				return disktest.ErrSkip
			}
		}
		return nil
	})
	for _, version := range []string{"first version", "second version"} {
		allowed = append(allowed, version)
		if err := disk.WriteFile(fsys, filepath.Join(root, "a", "b", "file"), []byte(version)); err != nil {
			t.Fatal(err)
		}
		allowed = []string{version}
		cut()
	}
	return ok, syncs
}

func TestPublishSurvivesPowerCutsAndNeedsEverySync(t *testing.T) {
	ok, syncs := survives(t, 0)
	if !ok {
		t.Fatal("a power cut left a version that is neither the old nor the new one")
	}
	for skip := 1; skip <= syncs; skip++ {
		if ok, _ := survives(t, skip); ok {
			t.Errorf("sync %d of %d can be left out unnoticed", skip, syncs)
		}
	}
}

func TestFileSurvivesInAFolderWhoseMakerWasKilled(t *testing.T) {
	root := t.TempDir()
	fsys, err := disktest.New(root)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(root, "a", "file")
	if err := errors.Join(fsys.Mkdir(filepath.Dir(file)), disk.WriteFile(fsys, file, nil), fsys.Cut(disktest.LoseAll)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(file); err != nil {
		t.Error(err)
	}
}

func TestALargeFileIsWholeAfterEarlySyncs(t *testing.T) {
	dir, block := t.TempDir(), make([]byte, 3<<20+17)
	rand.Read(block)
	if err := disk.WriteFile(disk.OS, filepath.Join(dir, "block"), block); err != nil {
		t.Fatal(err)
	}
	source, err := os.Open(filepath.Join(dir, "block"))
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	pending, err := disk.Create(disk.OS, filepath.Join(dir, "large"))
	if err != nil {
		t.Fatal(err)
	}
	defer pending.Discard()
	for range 2 {
		_, err := pending.Write(block[:5])
		if err := errors.Join(err, pending.CopyRange(source, 5, int64(len(block)-5)), pending.CopyRange(bytes.NewReader(block), 0, int64(len(block)))); err != nil {
			t.Fatal(err)
		}
	}
	if err := pending.Publish(); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(dir, "large")); err != nil || !bytes.Equal(got, bytes.Repeat(block, 4)) {
		t.Errorf("the file has %d bytes, which are not those that were written (%v)", len(got), err)
	}
}
