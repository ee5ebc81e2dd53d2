package store

import (
	"context"

	"github.com/parqflow/parqflow/store/internal/change"
	"github.com/parqflow/parqflow/store/internal/commit"
	"github.com/parqflow/parqflow/store/internal/retention"
)

// Expiring returns the files that a dataset's retention would remove now, after an [Alter] with these options. It changes nothing.
func (s *Store) Expiring(ctx context.Context, name string, options map[string]string) ([]FileInfo, error) {
	dataset, _, err := s.finder.datasetNamed(name)
	if err != nil {
		return nil, err
	}
	altered, err := s.change(ctx, commit.ChangeRequest{Dataset: dataset, Change: change.Change{Alter: &change.Alteration{Options: options}}, DryRun: true})
	if err != nil || !altered.Manifest.Expires() {
		return nil, err
	}
	x := s.retention
	x.busy <- struct{}{}
	defer func() { <-x.busy }()
	now, _ := x.clock.Now()
	files, _, err := x.list(dataset, &altered.Manifest)
	var expired []FileInfo
	for _, file := range retention.PolicyOf(&altered.Manifest.Settings).Expired(files, now) {
		if summary, err := s.catalog.Summarize(file.Path); err == nil {
			expired = append(expired, FileInfo{s.Name(file.Path), summary.Rows, file.Info.Size(), file.First, file.Last, file.Info.ModTime()})
		}
	}
	return expired, err
}
