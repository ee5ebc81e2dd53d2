package rejected

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
)

// errEnough ends a walk whose caller wants no more.
var errEnough = errors.New("enough")

// IsEmpty reports whether nothing is set aside.
func (l *Log) IsEmpty() bool {
	paths, err := l.files()
	return err == nil && len(paths) == 0
}

// All yields what is set aside, oldest first.
func (l *Log) All() iter.Seq2[Rejection, error] { return l.Select(Selection{}) }

// Select yields the chosen rejections, oldest first. It holds one block in memory at a time.
func (l *Log) Select(chosen Selection) iter.Seq2[Rejection, error] {
	chosen = l.Resolve(chosen)
	return func(yield func(Rejection, error) bool) {
		cut := cutoffOf(chosen)
		err := l.eachSegment(func(s *segment) error {
			return s.eachRejection(chosen, func(r *Rejection) error {
				if cut.chooses(r) && !yield(*r, nil) {
					return errEnough
				}
				return nil
			})
		})
		if err := cmp.Or(err, cut.err()); err != nil && !errors.Is(err, errEnough) {
			yield(Rejection{}, err)
		}
	}
}

// eachRejection calls use for the rejections of the chosen causes.
func (s *segment) eachRejection(chosen Selection, use func(*Rejection) error) error {
	var p parser
	wanted := func(b *block) bool {
		return slices.ContainsFunc(b.Causes, func(c Cause) bool { return chosen.hasCause(&c) })
	}
	return s.eachLine(wanted, func(b *block, index int, line []byte) error {
		cause := b.causeAt(index)
		if cause == nil || !chosen.hasCause(cause) {
			return nil
		}
		r, ok := p.parse(line)
		if !ok {
			return nil
		}
		r.Cause, r.cause = cause.ID, cause
		return use(&r)
	})
}

// Newest returns at most so many of the chosen rejections, newest first. It decodes no older block than it needs.
func (l *Log) Newest(chosen Selection, most int) (newest []Rejection, err error) {
	chosen = l.Resolve(chosen)
	matches := chosen.Matcher()
	paths, err := l.files()
	for i := len(paths) - 1; i >= 0 && err == nil && len(newest) < most; i-- {
		err = l.withSegment(paths[i], func(s *segment) (err error) {
			for j := len(s.blocks) - 1; j >= 0 && err == nil && len(newest) < most; j-- {
				var found []Rejection
				one := segment{s.file, s.path, s.blocks[j : j+1]}
				err = one.eachRejection(chosen, func(r *Rejection) error {
					if matches(r) {
						found = append(found, *r)
					}
					return nil
				})
				slices.Reverse(found)
				newest = append(newest, found[:min(len(found), most-len(newest))]...)
			}
			return err
		})
	}
	return newest, err
}

// Examples returns the newest rejection of each cause, newest first. It decodes only the blocks that hold one.
func (l *Log) Examples() (examples []Rejection, err error) {
	files, err := l.sums()
	if err != nil {
		return nil, err
	}
	paths, err := l.files()
	seen := map[string]bool{}
	for i := len(paths) - 1; i >= 0 && err == nil; i-- {
		file, known := files[paths[i]]
		if known && !slices.ContainsFunc(slices.Collect(maps.Keys(file.causes)), func(id string) bool { return !seen[id] }) {
			continue
		}
		err = l.withSegment(paths[i], func(s *segment) (err error) {
			for j := len(s.blocks) - 1; j >= 0 && err == nil; j-- {
				examples, err = s.appendExamples(examples, &s.blocks[j], seen)
			}
			return err
		})
	}
	return examples, err
}

func (s *segment) appendExamples(examples []Rejection, b *block, seen map[string]bool) (_ []Rejection, err error) {
	var lines [][]byte
	var p parser
	for index := len(b.marks) - 1; index >= 0; index-- {
		cause := b.causeAt(index)
		if cause == nil || seen[cause.ID] {
			continue
		}
		if lines == nil {
			lines, err = s.lines(b)
		}
		if err != nil {
			return nil, err
		}
		if r, ok := p.parse(lines[index]); ok {
			r.Cause, r.cause, seen[cause.ID] = cause.ID, cause, true
			examples = append(examples, r)
		}
	}
	return examples, nil
}

// Origins yields the source messages with the wanted ids, each once.
func (l *Log) Origins(wanted func(id string) bool) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		seen := map[string]bool{}
		hasOrigin := func(b *block) bool { return slices.Contains(b.marks, markOrigin) }
		// A rejection whose source messages cannot be read is retried without them.
		_ = l.eachSegment(func(s *segment) error {
			return s.eachLine(hasOrigin, func(_ *block, _ int, line []byte) error {
				id := originIDOf(line)
				if id == "" || seen[id] || !wanted(id) {
					return nil
				}
				seen[id] = true
				if messages, ok := messagesOf(line); ok && !yield(id, messages) {
					return errEnough
				}
				return nil
			})
		})
	}
}

// fileSums is what a file held when it looked as info says.
type fileSums struct {
	info   fs.FileInfo
	causes causes
}

func (f fileSums) describes(info fs.FileInfo) bool {
	return f.info != nil && os.SameFile(f.info, info) && f.info.Size() == info.Size() && f.info.ModTime().Equal(info.ModTime())
}

// sums returns what each file holds. It reads only the files that have changed since the last call.
func (l *Log) sums() (map[string]fileSums, error) {
	l.summing.Lock()
	defer l.summing.Unlock()
	paths, err := l.files()
	summed := make(map[string]fileSums, len(paths))
	for _, path := range paths {
		info, err := l.FS.Stat(path)
		if err != nil {
			continue
		}
		known := l.summed[path]
		if !known.describes(info) {
			known = fileSums{info, causes{}}
			err = l.withSegment(path, func(s *segment) error {
				for i := range s.blocks {
					s.blocks[i].addTo(known.causes)
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
		summed[path] = known
	}
	l.summed = summed
	return summed, err
}

// forgetSums covers a change in place that leaves a file's time as it was.
func (l *Log) forgetSums() {
	l.summing.Lock()
	defer l.summing.Unlock()
	l.summed = nil
}

// Count counts what is set aside.
func (l *Log) Count() (count int, err error) {
	files, err := l.sums()
	for _, file := range files {
		for _, c := range file.causes {
			count += c.Count
		}
	}
	return count, err
}

// Summary sums up the causes that have rejections or have lost some, the most frequent first. IDs play no part.
func (l *Log) Summary(chosen Selection) ([]Cause, error) {
	chosen = l.Resolve(chosen)
	files, err := l.sums()
	all := l.dropped()
	for _, file := range files {
		for _, c := range file.causes {
			all.add(c)
		}
	}
	return slices.DeleteFunc(all.sorted(), func(c Cause) bool { return !chosen.hasCause(&c) }), err
}
