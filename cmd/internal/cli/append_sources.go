package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// sources are the open inputs of one append.
type sources struct {
	options *schema.Options
	inputs  []schema.Input
	size    int64
	latest  atomic.Pointer[schema.Stream]
	closers []func() error
}

// stream starts a pass over all the rows.
func (s *sources) stream() (schema.Source, error) {
	stream, err := schema.OpenAll(s.inputs, s.options)
	if err != nil {
		return nil, err
	}
	s.latest.Store(stream)
	s.closers = append(s.closers, stream.Close)
	return stream, nil
}

func (s *sources) progress() int64 {
	if stream := s.latest.Load(); stream != nil {
		return stream.Progress()
	}
	return 0
}

func (s *sources) close() {
	for _, closer := range slices.Backward(s.closers) {
		_ = closer() // The inputs were only read, so an error in closing them loses nothing.
	}
}

func (c *appendCommand) openSources(ctx context.Context, s *sources, stdin io.Reader, received time.Time) error {
	names, err := expandGlobs(c.Sources)
	if err != nil {
		return err
	}
	s.inputs = make([]schema.Input, len(names))
	for i, name := range names {
		input := &s.inputs[i]
		if err := s.open(ctx, input, name, stdin, c.Remote); err != nil {
			return err
		}
		input.Origin.Received, input.Origin.Topic = received, c.Topic
		if c.options.TopicColumn != "" {
			input.Origin.Topic = cmp.Or(c.Topic, input.Origin.Name)
		}
		if isParquet(input) {
			file, err := store.OpenFile(input.Reader, input.Size)
			if err != nil {
				return fmt.Errorf("%s: %w", input.Origin.Name, err)
			}
			input.Rows = func() schema.Source { return file.Source(0) }
		}
		s.size += input.Size
	}
	return nil
}

// expandGlobs leaves alone what names a file as it stands. Matches are sorted, since the last row for a key wins.
func expandGlobs(patterns []string) (names []string, err error) {
	for _, pattern := range patterns {
		if _, err := os.Stat(pattern); err == nil || !strings.ContainsAny(pattern, "*?[{") || strings.Contains(pattern, "://") {
			names = append(names, pattern)
			continue
		}
		matches, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		slices.Sort(matches)
		names = append(names, matches...)
	}
	return names, nil
}

func (s *sources) open(ctx context.Context, input *schema.Input, name string, stdin io.Reader, options remote.Options) error {
	if name == "-" {
		input.Origin.Name = "stdin"
		return s.spool(ctx, input, stdin)
	}
	location, err := remote.Parse(name)
	if err != nil {
		return err
	}
	input.Origin.Name = location.String()
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		if info.IsDir() {
			return fmt.Errorf("%s is a folder; name its files, as in '%s/*.csv'", name, strings.TrimRight(name, `/\`))
		}
		pipe, err := os.Open(name)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, pipe.Close)
		return s.spool(ctx, input, pipe)
	}
	file, err := remote.Open(ctx, name, options)
	if err != nil {
		return err
	}
	input.Reader, input.Size, s.closers = file, file.Size(), append(s.closers, file.Close)
	return nil
}

// spool keeps a copy of a pipe, which may have to be read twice: in memory if it is small, else in a temporary file.
func (s *sources) spool(ctx context.Context, input *schema.Input, pipe io.Reader) error {
	const inMemory = 8 << 20
	var head bytes.Buffer
	if err := copyUntilDone(ctx, &head, io.LimitReader(pipe, inMemory)); err != nil {
		return err
	}
	if head.Len() < inMemory {
		input.Reader, input.Size = bytes.NewReader(head.Bytes()), int64(head.Len())
		return nil
	}
	file, err := os.CreateTemp("", "parqflow-*")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	if os.Remove(file.Name()) != nil {
		s.closers = append(s.closers, func() error { return os.Remove(file.Name()) })
	}
	s.closers = append(s.closers, file.Close)
	if err := copyUntilDone(ctx, file, io.MultiReader(&head, pipe)); err != nil {
		return fmt.Errorf("keeping a copy of %s (TMPDIR says where): %w", input.Origin.Name, err)
	}
	input.Reader = file
	input.Size, err = file.Seek(0, io.SeekCurrent)
	return err
}

// copyUntilDone gives up on a pipe that stays silent once ctx has ended.
func copyUntilDone(ctx context.Context, to io.Writer, from io.Reader) error {
	done := make(chan error, 1)
	go func() {
		_, err := io.Copy(to, from)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errInterrupted
	}
}

func isParquet(input *schema.Input) bool {
	const magic = "PAR1"
	var first, last [len(magic)]byte
	_, _ = input.Reader.ReadAt(first[:], 0)
	if string(first[:]) != magic {
		return false
	}
	_, _ = input.Reader.ReadAt(last[:], input.Size-int64(len(magic))) // An error comes again when the input is read.
	return last == first
}
