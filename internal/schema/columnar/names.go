package columnar

import (
	"regexp"
	"strings"
	"sync"
)

// LooseNames finds column names without regard to letter case and padding. The zero value is empty.
type LooseNames struct{ byFolded map[string][]string }

// milli matches the prefix in units such as mW, which in another letter case is a billion times as much.
var milli = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|\PL)m(W|V|Pa|J|N|Hz|Ohm|[\x{3a9}\x{2126}])`) })

func folded(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(milli().ReplaceAllString(name, "${1}m\x00${2}")), " "))
}

// Add makes a name known.
func (n *LooseNames) Add(name string) {
	if n.byFolded == nil {
		n.byFolded = map[string][]string{}
	}
	key := folded(name)
	n.byFolded[key] = append(n.byFolded[key], name)
}

// Match returns the known name that is like name, if there is just one.
func (n *LooseNames) Match(name string) (string, bool) {
	if like := n.byFolded[folded(name)]; len(like) == 1 {
		return like[0], true
	}
	return "", false
}
