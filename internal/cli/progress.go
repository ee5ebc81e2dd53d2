package cli

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// showProgress draws a bar of bytes on a terminal, and nothing elsewhere or for quick work. Stop clears it.
func showProgress(out io.Writer, total int64, done func() int64) (stop func()) {
	if file, ok := out.(*os.File); !ok || total == 0 || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(out), progressbar.OptionFullWidth(), progressbar.OptionSetPredictTime(true))
	ticker, stopped := time.NewTicker(100*time.Millisecond), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-ticker.C:
				// A full bar cannot go back, and a second pass over the input may follow.
				_ = bar.Set64(min(done(), total-1))
			case <-stopped:
				_ = bar.Clear()
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		drawing.Wait()
	}
}
