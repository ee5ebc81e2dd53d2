package file

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/watch"
	"github.com/parqflow/parqflow/node/internal/loaded"
)

// movedPrefix starts the key of a content that may turn up under another name. No [watch.Key] starts so.
const movedPrefix = "\x00\x00"

// reports is a watch node's context. It has each file's last report by [watch.Key], and that of a file of rows which
// was since removed or replaced by movedPrefix, its id and that key, so that a crash does not make a renamed file new.
type reports struct{ *value.Object }

// savedReport is VERSION CONTENT ID, of which the last two may be absent.
type savedReport struct {
	version string
	content fingerprint
	id      loaded.FileID
}

func (r reports) at(key string) (saved savedReport) {
	_, _ = fmt.Sscan(r.Text(key), &saved.version, &saved.content, &saved.id) // what is absent stays empty
	return saved
}

func (r reports) note(key string, change *watchEntry) {
	if before := r.at(key); before.id != "" && (change.Version == "" || change.Rewritten) {
		r.Set(movedPrefix+string(before.id)+" "+key, r.Text(key))
	}
	if change.Version == "" {
		r.Delete(key)
	} else {
		r.Set(key, strings.TrimSpace(fmt.Sprintf("%s %s %s", change.Version, change.Content, change.ID)))
	}
}

func (r reports) forgetMoved() {
	for _, key := range slices.Backward(slices.Clone(r.Keys())) {
		if strings.HasPrefix(key, movedPrefix) {
			r.Delete(key)
		}
	}
}

// each gives every report with its file's name.
func (r reports) each(do func(name string, saved savedReport, moved bool)) {
	for _, key := range r.Keys() {
		fileKey, moved := strings.CutPrefix(key, movedPrefix)
		if moved {
			_, fileKey, _ = strings.Cut(fileKey, " ")
		}
		do(watch.NameOf(fileKey), r.at(key), moved)
	}
}
