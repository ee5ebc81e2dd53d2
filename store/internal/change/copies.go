package change

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
)

// This file tells those who keep copies of a dataset's files what its changes mean for them.

// MayTouch reports whether a change may concern a copy of a file. Spans has the first and last time of
// the copy's timestamp columns, as far as they are known.
func (c *Change) MayTouch(name string, spans map[string][2]time.Time) bool {
	if c.Alter != nil {
		return c.Alter.Rebuilds || c.Alter.Rewrites()
	}
	span, known := spans[c.Delete.TimeColumn]
	return c.Delete.Covers(name) && (!known || c.Delete.Keys[name] != nil || c.Delete.Overlaps(span[0], span[1]))
}

// ForCopyOf returns the change as it applies to an exact copy of any version of the file with a lineage.
func (c Change) ForCopyOf(lineage string) Change {
	if c.Delete != nil && slices.Contains(c.Delete.Emptied, lineage) {
		c.Delete = &Deletion{}
	}
	return c
}

// Rewrites reports whether an alteration changes the columns of a file, or how they are stored.
func (a *Alteration) Rewrites() bool {
	return len(a.Rename)+len(a.Drop)+len(a.Types) > 0 || a.Options["compression"]+a.Options["pageEncoding"] != ""
}

// Replaced returns the lineage of the first file of a name whose rows one of the changes has written into other files.
func (cs Changes) Replaced(name string) (lineage string, found bool) {
	for _, c := range cs {
		if c.Alter == nil {
			continue
		}
		if at, found := slices.BinarySearch(c.Alter.Replaced, name); found && at < len(c.Alter.Lineages) {
			return c.Alter.Lineages[at], true
		}
	}
	return "", false
}

// LastRebuild returns the ID of the last change that has divided the dataset anew, or zero.
func (cs Changes) LastRebuild() (id order.Position) {
	for _, c := range cs {
		if c.Alter != nil && c.Alter.Rebuilds {
			id = c.ID
		}
	}
	return id
}
