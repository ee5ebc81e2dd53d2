package serial

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	device "go.bug.st/serial"

	"github.com/parqflow/parqflow/node/internal/feed"
)

// maxMessage is the length at which a message ends in any case, unless its count is higher.
const maxMessage = 32 << 10

// noByte stands for a start or end character that is not set.
const noByte = -1

// framing says where the messages on a line begin and end.
type framing struct {
	start, end int
	length     int
	// wait ends a message that long after its first byte, or with afterSilence after its latest. 0 means never.
	wait         time.Duration
	afterSilence bool
}

func parseFraming(c *portConfig) (framing, error) {
	f := framing{start: noByte, end: noByte, length: maxMessage, afterSilence: c.Until == "interbyte"}
	if c.Start != "" {
		start, err := feed.Character(c.Start)
		if err != nil {
			return f, fmt.Errorf(`property "waitfor": %w`, err)
		}
		f.start = int(start)
	}
	switch number, err := strconv.Atoi(strings.TrimSpace(c.Limit)); {
	case c.Limit == "":
		f.length = 1
	case c.Until == "char":
		end, err := feed.Character(c.Limit)
		if err != nil {
			return f, fmt.Errorf(`property "newline": %w`, err)
		}
		f.end = int(end)
	case err != nil || number < 0 || number > 1<<20:
		return f, fmt.Errorf(`property "newline": %q is not a whole number from 0 to %d`, c.Limit, 1<<20)
	case c.Until == "count":
		f.length = max(number, 1)
	default:
		f.wait = time.Duration(max(number, 1)) * time.Millisecond
	}
	return f, nil
}

// line is a serial port. A Read that times out returns 0 and no error.
type line interface {
	io.Reader
	SetReadTimeout(time.Duration) error
}

// quiet is longer than any pause within a message: a character at 300 baud, or the latency of a USB adapter.
const quiet = 100 * time.Millisecond

// skipPartial discards the rest of a message that was under way when the port was opened, so that 71.25 is not read as 1.25.
// A line that never pauses and has no end character shows no boundary, and is taken as it is after a second.
func (f framing) skipPartial(from line) error {
	if f.start != noByte || f.length == 1 {
		return nil
	}
	pause := quiet
	if f.afterSilence {
		pause = min(pause, f.wait)
	}
	err := from.SetReadTimeout(pause)
	one, began := make([]byte, 1), time.Now()
	for skipped := 0; err == nil && skipped < maxMessage && (f.end != noByte || time.Since(began) < time.Second); skipped++ {
		var n int
		n, err = from.Read(one)
		if n == 0 || int(one[0]) == f.end {
			break
		}
	}
	return err
}

// read calls emit with each message, in memory that is then reused, until that or the line fails.
// An unfinished message is then dropped.
func (f framing) read(from line, emit func([]byte) error) error {
	var message []byte
	var due time.Time
	flush := func() error {
		whole := message
		message = message[:0]
		return emit(whole)
	}
	for buffer := make([]byte, 4096); ; {
		timeout := device.NoTimeout
		if f.wait > 0 && len(message) > 0 {
			timeout = max(time.Until(due), 0)
		}
		if err := from.SetReadTimeout(timeout); err != nil {
			return err
		}
		n, err := from.Read(buffer)
		if err != nil {
			return err
		}
		now := time.Now()
		for _, b := range buffer[:n] {
			if len(message) == 0 && f.start != noByte && int(b) != f.start {
				continue
			}
			if len(message) == 0 || f.afterSilence {
				due = now.Add(f.wait)
			}
			message = append(message, b)
			if int(b) == f.end || len(message) == f.length {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if f.wait > 0 && len(message) > 0 && !now.Before(due) {
			if err := flush(); err != nil {
				return err
			}
		}
	}
}
