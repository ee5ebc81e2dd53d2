package catalog

import (
	"cmp"
	"crypto/rand"
	"encoding/json"

	"github.com/parqflow/parqflow/internal/order"
)

// Notes is what the store keeps in a file's footer.
type Notes struct {
	Lineage Lineage `json:"lineage"`
	// Rule and IfAbsent say how the rows are laid over those of an earlier file of this name.
	Rule     *UpsertRule  `json:"rule,omitempty"`
	IfAbsent IfAbsentRows `json:"tentative,omitempty"`
	// Dataset is the pattern of the dataset's names, below its root.
	Dataset string `json:"dataset,omitempty"`
	Time    string `json:"time,omitempty"`
	Zone    string `json:"zone,omitempty"`
	// Written is in Unix nanoseconds. It decides no order.
	Written int64 `json:"written"`
	Settings
	Order
	// Change is the ID of the last delete or alteration that the dataset had when this version was written.
	Change order.Position `json:"change,omitzero"`
	// Summarized names the files that the last write of a summary took in.
	Summarized []string `json:"summarized,omitempty"`
}

// Order is the part of the notes that places late writes. An evicted file hands it on to the next of its name.
type Order struct {
	// History is the id of the file's last commit in its history, and Latest the latest position that it has taken.
	History uint64         `json:"history,omitempty"`
	Latest  order.Position `json:"latest,omitzero"`

	// Format 1 kept these instead: when the last synchronous write and the last overwrite arrived, in Unix
	// nanoseconds, and the inbox entries that the file holds. They stay while its inbox may be replayed.
	Direct      int64             `json:"direct,omitempty"`
	Overwritten int64             `json:"overwritten,omitempty"`
	Held        map[string][]byte `json:"held,omitempty"`
}

// NotesOf reads a footer's notes. Another writer's file has none.
func NotesOf(text []byte) (n Notes) {
	_ = json.Unmarshal(text, &n)
	return n
}

func (n *Notes) isNewerThan(other *Notes) bool {
	return cmp.Or(n.Change.Compare(other.Change), n.Latest.Compare(other.Latest), cmp.Compare(n.Written, other.Written)) > 0
}

// Lineage tells the versions of one file from those of another file that had the same name.
type Lineage struct {
	// ID is new when a file is first made or overwritten.
	ID string `json:"id"`
	// Overwrote says that the file began with an overwrite, and Adopted that it began as another program's.
	Overwrote bool `json:"overwrote,omitempty"`
	Adopted   bool `json:"adopted,omitempty"`
	// Follows says that it took the name of a file that was evicted, whose rows its writes could not see.
	Follows bool `json:"follows,omitempty"`
	// Deleted counts the rows that the store has taken out of it. So an upload can tell a delete from a file cut short by hand.
	Deleted int64 `json:"deleted,omitempty"`
}

// NewLineageID returns an id that no file has had.
func NewLineageID() string { return rand.Text() }

// UpsertRule is how a file's rows are laid over those of the file before it.
type UpsertRule struct {
	Merge bool `json:"merge,omitempty"`
	// Listed are the columns of the schema option.
	Listed []string `json:"listed,omitempty"`
}

// IfAbsentRows has the rows that were stored only because their key was absent, in a file that follows another.
// That one may have the key, and then its row must win. The map goes from a digest of the key to the columns
// that later writes have merged into the row, which win in any case.
type IfAbsentRows map[string][]string
