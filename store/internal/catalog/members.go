package catalog

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/parqflow/parqflow/internal/store/paths"
)

// Members lists the dataset's files in the order in which a glob gives them.
func (c *Catalog) Members(p *paths.Dataset) ([]string, error) { return c.list(&listing{dataset: p}) }

// MembersWhere lists those of them that lie in the folders for which enter, which is asked before each is read, is true.
// It has the damaged files whose names fit, too: a read that left them out would give a wrong answer.
func (c *Catalog) MembersWhere(p *paths.Dataset, enter func(dir string) bool) ([]string, error) {
	return c.MembersByBranch(p, func(dir string, _ Branch) bool { return enter(dir) })
}

// MembersByBranch is [Catalog.MembersWhere] for a caller that lists some folders later, or on other goroutines.
func (c *Catalog) MembersByBranch(p *paths.Dataset, enter Enter) ([]string, error) {
	return c.list(&listing{dataset: p, enter: enter, damagedToo: true})
}

// Enter says whether to read a folder now.
type Enter func(dir string, branch Branch) bool

// Branch lists the files that a listing would have found in and below one folder.
type Branch func(Enter) ([]string, error)

// MembersAndEvicted also lists the files that were shipped and deleted.
func (c *Catalog) MembersAndEvicted(p *paths.Dataset) ([]string, error) {
	return c.list(&listing{dataset: p, evicted: true})
}

type listing struct {
	dataset    *paths.Dataset
	evicted    bool
	damagedToo bool
	// enter may be nil.
	enter Enter
	files []string
}

func (c *Catalog) list(l *listing) ([]string, error) {
	p := l.dataset
	matchers := make([]*regexp.Regexp, len(p.Parts))
	for i, part := range p.Parts {
		matchers[i] = paths.Matcher(part, i == len(p.Parts)-1)
	}
	return c.listFrom(l, p.Root, matchers, true)
}

func (c *Catalog) listFrom(l *listing, dir string, matchers []*regexp.Regexp, exact bool) ([]string, error) {
	if err := c.gather(l, dir, matchers, exact); err != nil {
		return nil, err
	}
	slices.Sort(l.files)
	return slices.Compact(l.files), nil
}

// gather adds the files under dir that match. A name that only fits a pattern might be anybody's, so its footer must agree.
func (c *Catalog) gather(l *listing, dir string, matchers []*regexp.Regexp, exact bool) error {
	branch := func(enter Enter) ([]string, error) {
		return c.listFrom(&listing{dataset: l.dataset, evicted: l.evicted, damagedToo: l.damagedToo, enter: enter}, dir, matchers, exact)
	}
	if l.enter != nil && !l.enter(dir, branch) {
		return nil
	}
	entries, err := c.FS.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	p := l.dataset
	wanted := p.Parts[len(p.Parts)-len(matchers)]
	if path := filepath.Join(dir, wanted); l.evicted && len(matchers) == 1 && c.WasEvicted(path) {
		l.files = append(l.files, path)
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			if _, err := c.Roots.Guard(path, false); err != nil {
				continue
			}
		}
		switch matches := matchers[0].MatchString(name); {
		case paths.IsHidden(name) && name != wanted:
		case entry.IsDir() && paths.IsHive(name):
			err = c.gather(l, path, matchers, exact)
		case matches && len(matchers) > 1:
			err = c.gather(l, path, matchers[1:], exact && name == wanted)
		case matches && !entry.IsDir() && (exact && name == wanted || c.claims(path, l)):
			l.files = append(l.files, path)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (c *Catalog) claims(path string, l *listing) bool {
	file, err := c.Summarize(path)
	return err == nil && file.Notes.Dataset == l.dataset.Pattern() || l.damagedToo && errors.Is(err, ErrDamaged)
}
