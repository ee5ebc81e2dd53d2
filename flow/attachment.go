package flow

import (
	"runtime"
	"sync"
	"weak"
)

// attachments has a value by the weak pointer to an outcome, for as long as that outcome is in memory.
var attachments sync.Map

// Attach gives this run of the source message a value that later nodes find, whatever becomes of the properties.
// The value must not refer to a message or a node. Call it in Unpack.
func (m *Msg) Attach(v any) {
	key := weak.Make(m.roots[0])
	attachments.Store(key, v)
	runtime.AddCleanup(m.roots[0], attachments.Delete, any(key))
}

// Attachment returns what [Msg.Attach] gave m's source message. It is nil if m derives from several.
func (m *Msg) Attachment() any {
	if len(m.roots) != 1 {
		return nil
	}
	v, _ := attachments.Load(weak.Make(m.roots[0]))
	return v
}
