package stream

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parqflow/parqflow/node/opcua/internal/client"
)

const (
	stateVersion = 1
	// The state is saved every saveEvery, or less often if it is large, so as to spare flash.
	saveEvery, savePerTag = 10 * time.Second, 100 * time.Millisecond
	// unsavedHandles is more than a process gives out between two saves.
	unsavedHandles = 1 << 20
)

// state is what a stream needs to go on after a stop or a kill: its session and subscription, if the server
// still has them, and else how far back to read history. It is saved only behind the changes that
// it counts, so an old state repeats changes and loses none.
type state struct {
	Version      int             `json:"version"`
	Ticket       client.Ticket   `json:"session"`
	Subscription subscription    `json:"subscription"`
	Tags         map[string]*tag `json:"tags"`
	Gaps         []*gap          `json:"gaps"`
}

func (s *Stream) stateFile() string {
	sum := sha256.Sum256([]byte(s.config.Name + " " + s.config.URL))
	return filepath.Join(client.Folder(s.config.StateDir), "subscriptions", fmt.Sprintf("%x.json", sum[:8]))
}

func (s *Stream) load() {
	data, err := os.ReadFile(s.stateFile())
	if s.config.Name == "" || err != nil {
		return
	}
	var saved state
	if json.Unmarshal(data, &saved) != nil || !saved.isSound() {
		s.sink.Lost(fmt.Errorf("%s is damaged or from a newer parqflow, so the time before this start is not filled from history", s.stateFile()))
		return
	}
	saved.Subscription.Handles += unsavedHandles
	saved.Subscription.byHandle = map[uint32]*tag{}
	for path, t := range saved.Tags {
		t.Path, t.stamp, t.interrupted = path, t.Source, true
		if t.Handle != 0 {
			saved.Subscription.byHandle[t.Handle] = t
		}
	}
	s.state = saved
	s.Client.Resume(saved.Ticket)
}

func (st *state) isSound() bool {
	return st.Version == stateVersion && st.Tags != nil && !slices.Contains(st.Gaps, nil) && !slices.Contains(slices.Collect(maps.Values(st.Tags)), nil)
}

// saveSoon is for a change without which the session could not be resumed, or an outage filled.
func (s *Stream) saveSoon() { s.unsaved, s.savedAt = true, time.Time{} }

func (s *Stream) saveIsDue() bool {
	return s.config.Name != "" && s.unsaved && time.Since(s.savedAt) > max(saveEvery, savePerTag*time.Duration(len(s.Tags)))
}

func (s *Stream) save(ctx context.Context) work {
	s.Version, s.unsaved, s.savedAt = stateVersion, false, time.Now()
	data, err := json.Marshal(s.state)
	stored := s.stored
	return func() func() error {
		select {
		case <-stored:
		case <-ctx.Done():
			return nothing
		}
		if err == nil {
			err = client.WritePrivate(s.config.StateDir, s.stateFile(), data)
		}
		return func() error {
			s.unsaved = s.unsaved || err != nil // it is tried again, and the inbox tells of a disk that fails
			return nil
		}
	}
}

// saveAtEnd saves the state of a stream that has stopped.
func (s *Stream) saveAtEnd() {
	if s.config.Name == "" || len(s.Tags) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	s.save(ctx)()
}
