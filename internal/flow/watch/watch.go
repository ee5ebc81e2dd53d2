// Package watch says what a catch, status or complete node hears about other nodes.
package watch

// Kind is what a node can hear about other nodes.
type Kind int

const (
	// Failures gets a copy of each failed message, with msg.error.
	Failures Kind = iota
	// Statuses gets a message with msg.status for each status that is set.
	Statuses
	// Completions gets a copy of each message that has finished without an error.
	Completions
	// Kinds counts the kinds.
	Kinds
)

// Filter says which nodes of its own flow a node hears about.
type Filter struct {
	Kind Kind
	// Only lists their ids. Nil means all.
	Only []string
	// Group narrows them to the watcher's group.
	Group bool
	// Fallback narrows them to those that no other node hears about.
	Fallback bool
}
