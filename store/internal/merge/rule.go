// Package merge sorts new rows by their key and merges them into stored ones, all in memory and a column at a time.
package merge

import (
	"slices"

	"github.com/parqflow/parqflow/schema"
)

// Rule says what a writer's row does to the row that has its key, and counts what happened.
type Rule struct {
	// Merge keeps the stored value where the new one is null.
	Merge bool
	// Partial keeps the stored values of the columns that the writer's batches lack.
	Partial bool
	// IfAbsent keeps the stored row. Where the new one differs, it is withheld.
	IfAbsent bool
	// OnlyStored limits IfAbsent to the rows that the file had: one that came in with this one is replaced.
	OnlyStored bool
	// KeepOwnDisplaced asks for the writer's rows that lost a value to another of its rows.
	KeepOwnDisplaced bool
	// FollowsOwn says that the rows which its rows replace are the writer's own too.
	FollowsOwn bool
	// KeepDisplaced asks for the rows that lost a value to a new one.
	KeepDisplaced bool
	// KeepAdded asks for the rows whose key was new.
	KeepAdded bool

	Inserted, Replaced, Unchanged int
	Withheld, Displaced, Added    []*schema.Batch
	// OwnDisplaced are not among Displaced. Differing names the columns in which they lost a value.
	OwnDisplaced []*schema.Batch
	Differing    []string

	// hasColumn says, for a Partial rule, which columns its batches have.
	hasColumn []bool
	// selves has the rule's address many times over, which the chunks of a long input share.
	selves []*Rule
}

// repeated returns the rule n times.
func (r *Rule) repeated(n int) []*Rule {
	if len(r.selves) < n || n > 0 && r.selves[0] != r {
		r.selves = slices.Repeat([]*Rule{r}, n+n/16)
	}
	return r.selves[:n:n]
}

// Part is one writer's rows. Its columns are among the file's, in their types or narrower ones.
type Part struct {
	Batch *schema.Batch
	Rule  *Rule
}

// keepsStored reports whether a row's rule leaves the row before it in place. First is the stored row with its key.
func (r *Rule) keepsStored(first int) bool { return r.IfAbsent && (!r.OnlyStored || first != nothing) }

// brings reports whether the writer's rows set a column.
func (r *Rule) brings(column int) bool {
	return !r.Partial || column < len(r.hasColumn) && r.hasColumn[column]
}
