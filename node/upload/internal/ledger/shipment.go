package ledger

import (
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/store"
)

// Shipment is one version of a local file, and the object that it led to.
type Shipment struct {
	// Stamp and LocalSum identify the local version: cheaply, and exactly.
	Stamp    string `json:"stamp"`
	LocalSum string `json:"localMD5"`
	Lineage  string `json:"lineage,omitempty"`
	// Rows counts those that the file has, and those that were deleted from it.
	Rows   int64          `json:"rows"`
	Latest order.Position `json:"latest,omitzero"`
	// Epoch is that of the dataset's types.
	Epoch int `json:"epoch,omitempty"`
	// Uptime is the ledger's clock when this local version was first shipped.
	Uptime time.Duration `json:"uptime,omitempty"`

	// Version and Sum identify the object. Version is empty when it is not known.
	Version string `json:"version,omitempty"`
	Sum     string `json:"md5"`
	// Shared says that the object holds rows from another writer.
	Shared bool `json:"shared,omitempty"`
	// Change is the last of the dataset's deletes and alterations that the object has had.
	Change order.Position `json:"change,omitzero"`
	// Spans has the first and last time of the object's timestamp columns, so that most deletes need not fetch it.
	Spans map[string][2]time.Time `json:"spans,omitempty"`
	// Empty says that a delete or alteration has removed the object, or left it with no rows.
	Empty bool `json:"empty,omitempty"`
}

// StampOf gives the [Shipment.Stamp] of a file.
func StampOf(info fs.FileInfo) string { return fmt.Sprint(info.Size(), "-", info.ModTime().UnixNano()) }

// IsCopy reports whether the object is the local version, byte for byte.
func (s *Shipment) IsCopy() bool { return s.Sum == s.LocalSum }

// Emptied returns the shipment that leaves none of the object's rows.
func (s *Shipment) Emptied() Shipment { return Shipment{Epoch: s.Epoch, Change: s.Change, Empty: true} }

// Lacks returns those of a dataset's changes that came after the shipment of a file, and may concern its object.
// It may be called on nil.
func (s *Shipment) Lacks(changes store.Changes, name string) (lacked store.Changes) {
	if s == nil || s.Empty {
		return nil
	}
	for _, c := range changes.After(s.Change) {
		spans := s.Spans
		if slices.ContainsFunc(lacked, func(earlier store.Change) bool { return earlier.Alter != nil }) {
			spans = nil // the name may be another column's by then
		}
		if s.IsCopy() && !s.Shared {
			c = c.ForCopyOf(s.Lineage)
		}
		if c.MayTouch(name, spans) {
			lacked = append(lacked, c)
		}
	}
	return lacked
}
