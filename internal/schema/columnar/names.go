package columnar

import "strings"

// LooseNames finds column names without regard to letter case and padding. The zero value is empty.
type LooseNames struct{ byFolded map[string][]string }

func folded(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// Add makes a name known.
func (n *LooseNames) Add(name string) {
	if n.byFolded == nil {
		n.byFolded = map[string][]string{}
	}
	n.byFolded[folded(name)] = append(n.byFolded[folded(name)], name)
}

// Match returns the known name that is like name, if there is just one.
func (n *LooseNames) Match(name string) (string, bool) {
	if like := n.byFolded[folded(name)]; len(like) == 1 {
		return like[0], true
	}
	return "", false
}
