package rejected

import (
	"github.com/parqflow/parqflow/internal/errkind"
	"github.com/parqflow/parqflow/schema"
)

var errThroughGone = schema.Errorf(errkind.ErrConflict, "these rows have been retried or discarded meanwhile, so nothing was done; look again")

// cutoff applies a whole selection to rejections that it is shown oldest first.
type cutoff struct {
	matches func(*Rejection) bool
	through string
	passed  bool
}

func cutoffOf(chosen Selection) *cutoff {
	return &cutoff{matches: chosen.Matcher(), through: chosen.Through}
}

func (c *cutoff) chooses(r *Rejection) bool {
	if c.passed {
		return false
	}
	c.passed = c.through != "" && r.ID == c.through
	return c.matches(r)
}

// err is for after the last rejection.
func (c *cutoff) err() error {
	if c.through != "" && !c.passed {
		return errThroughGone
	}
	return nil
}
