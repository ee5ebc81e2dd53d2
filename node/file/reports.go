package file

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/watch"
)

// movedPrefix starts the key of a content that may turn up under another name. No [watch.Key] starts so.
const movedPrefix = "\x00\x00"

// reports is a watch node's context. It has each file's last report by [watch.Key], and that of a file of rows which
// was since removed or replaced by movedPrefix, its content and that key, so that a crash does not make a renamed file new.
type reports struct{ *value.Object }

// savedReport is VERSION CONTENT, of which the last may be absent.
type savedReport struct {
	version string
	content fingerprint
}

func (r reports) at(key string) (saved savedReport) {
	_, _ = fmt.Sscan(r.Text(key), &saved.version, &saved.content) // what is absent stays empty
	return saved
}

// noteMoved keeps a file's last report under a key that no later file of its name takes.
func (r reports) noteMoved(key string) {
	r.Set(movedPrefix+string(r.at(key).content)+" "+key, r.Text(key))
}

func (r reports) note(key string, change *watchEntry) {
	if change.Version == "" {
		r.Delete(key)
	} else {
		r.Set(key, strings.TrimSpace(change.Version+" "+string(change.Content)))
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
