package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/parquet-go/parquet-go"
)

// ledger says, for each id that was sent, whether it was acknowledged.
type ledger struct {
	mu           sync.Mutex
	acknowledged []bool
}

// note adds the next count ids.
func (l *ledger) note(count int, acknowledged bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range count {
		l.acknowledged = append(l.acknowledged, acknowledged)
	}
}

// isBlank reports whether nothing has been acknowledged yet.
func (l *ledger) isBlank() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !slices.Contains(l.acknowledged, true)
}

// account is a folder of files, and what must be in them.
type account struct {
	folder    string
	ledger    *ledger
	mayDouble bool // it has no key
	bySlot    bool // a row may have given way to a later one of its slot
}

// balance is how the files of an account compare with its ledger.
type balance struct {
	acknowledged, stored, doubled, unknown int
	lost                                   []int
}

func (a account) balance(ids []int) (b balance) {
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	found := make([]bool, len(a.ledger.acknowledged))
	b.stored = len(ids)
	for _, id := range ids {
		if id < 0 || id >= len(found) {
			b.unknown++
			continue
		}
		first := id
		if a.bySlot {
			first -= id % slotSize
		}
		if found[first] {
			b.doubled++
		}
		for i := first; i <= id; i++ {
			found[i] = true
		}
	}
	for id, acknowledged := range a.ledger.acknowledged {
		if acknowledged {
			b.acknowledged++
		}
		if acknowledged && !found[id] {
			b.lost = append(b.lost, id)
		}
	}
	return b
}

func (a account) fault(b balance) error {
	switch {
	case len(b.lost) > 0:
		return fmt.Errorf("%s: %d acknowledged rows are lost, the first being %v", a.folder, len(b.lost), b.lost[:min(len(b.lost), 10)])
	case b.doubled > 0 && !a.mayDouble:
		return fmt.Errorf("%s: %d rows are doubled although it has a key", a.folder, b.doubled)
	case b.unknown > 0:
		return fmt.Errorf("%s: %d rows were never sent", a.folder, b.unknown)
	case b.acknowledged == 0:
		return fmt.Errorf("%s: nothing was acknowledged, so nothing is shown", a.folder)
	}
	return nil
}

// eachFile visits the published Parquet files under a folder, which need not exist yet.
func eachFile(folder string, visit func(*parquet.File) error) error {
	return filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !strings.HasSuffix(path, ".parquet") {
			return err
		}
		if err := visitFile(path, visit); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}

func visitFile(path string, visit func(*parquet.File) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	opened, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return err
	}
	return visit(opened)
}

// storedIDs reads a folder's id column with parquet-go's own reader, not the store's.
func storedIDs(folder string) (ids []int, err error) {
	type row struct {
		ID int64 `parquet:"id,optional"`
	}
	err = eachFile(folder, func(file *parquet.File) error {
		reader := parquet.NewGenericReader[row](file)
		defer reader.Close()
		rows := make([]row, 4096)
		for {
			n, err := reader.Read(rows)
			for _, r := range rows[:n] {
				ids = append(ids, int(r.ID))
			}
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
	return ids, err
}

// audit compares every account with its files, and prints a table of them.
func audit(data string, accounts []account, out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "files\tacknowledged\tstored\tlost\tdoubled\t")
	var faults []error
	for _, a := range accounts {
		ids, err := storedIDs(filepath.Join(data, a.folder))
		b := a.balance(ids)
		faults = append(faults, err, a.fault(b))
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t\n", a.folder, b.acknowledged, b.stored, len(b.lost), b.doubled)
	}
	return errors.Join(append(faults, table.Flush())...)
}

// settle stops the load, gives the server time to catch up and publish, stops it, and audits.
func (p *plant) settle(out io.Writer) error {
	p.stopLoad()
	p.senders.Wait()
	const longestPace = time.Minute
	for deadline := time.Now().Add(longestPace + waitLimit/2); audit(p.server.Data, p.accounts, io.Discard) != nil && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
	}
	return errors.Join(p.server.Stop(), audit(p.server.Data, p.accounts, out), p.failure())
}
