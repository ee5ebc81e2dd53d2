package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// kills ends each round with kill -9.
func (r *run) kills(rounds int) error {
	return r.crashes(rounds, "", func() error { return nil })
}

// powerCuts ends each round with kill -9, and then takes from the disk all that was not synced.
func (r *run) powerCuts(rounds int) error {
	return r.onLoopDisk(func(data string, cutPower func() error) error { return r.crashes(rounds, data, cutPower) })
}

// onLoopDisk gives work a data folder on a disk whose power it can cut.
func (r *run) onLoopDisk(work func(data string, cutPower func() error) error) (err error) {
	disk, err := testbed.NewLoopDisk(filepath.Join(r.home, "disk"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disk.Unmount()) }()
	return work(filepath.Join(disk.Folder, "data"), disk.CutPower)
}

func (r *run) crashes(rounds int, data string, afterKill func() error) error {
	p, err := r.open(testbed.Config{Flow: flows, Data: data})
	if err != nil {
		return err
	}
	defer p.close()
	p.load(r.ctx, false)
	for round := 1; round <= rounds; round++ {
		time.Sleep(r.roundLength())
		p.server.Kill()
		err := errors.Join(r.ctx.Err(), afterKill(), p.failure())
		if err == nil {
			err = eachFile(p.server.Data, func(*parquet.File) error { return nil })
		}
		if err == nil {
			err = p.server.Restart()
		}
		if err != nil {
			return fmt.Errorf("round %d: %w", round, err)
		}
	}
	p.awaitEveryDoor()
	return p.settle(r.out)
}

// roundLength is mostly short, to end a replay or a first commit, and now and then long enough
// for paced files to be published and inbox entries retired.
func (r *run) roundLength() time.Duration {
	longest := 400 * time.Millisecond
	if r.random.IntN(4) == 0 {
		longest = 2 * time.Second
	}
	return time.Duration(r.random.Int64N(int64(longest)))
}
