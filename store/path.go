package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/parqflow/parqflow/schema"
)

// longestPart leaves room for the suffixes of temporary files within the 255 bytes that file systems allow.
const longestPart = 220

// Resolve returns the real path of a name, or [ErrForbidden] if that is outside the store's folders,
// by any link, or is hidden.
func (s *Store) Resolve(name string) (string, error) {
	path, _, err := s.locate(name)
	if err != nil {
		return "", err
	}
	return s.guard(path, false)
}

// Writable says why no file can be written under a name, as far as that shows without trying.
func (s *Store) Writable(name string) error {
	path, err := s.Resolve(name)
	if err != nil {
		return err
	}
	info, err := s.config.FS.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errNotAFile
	}
	if isBlocked(err) {
		return schema.Errorf(schema.ErrUnusable, "%s: %w", name, err)
	}
	return nil
}

// isBlocked reports whether a folder is where a file should be, or a file where a folder should.
func isBlocked(err error) bool { return errors.Is(err, errNotAFile) || errors.Is(err, syscall.ENOTDIR) }

// Name returns a path with forward slashes, relative to the store's folder if it is inside.
func (s *Store) Name(path string) string {
	for _, root := range []string{s.roots[0], s.realRoots[0]} {
		if inside, ok := within(root, path); ok {
			return filepath.ToSlash(inside)
		}
	}
	return filepath.ToSlash(path)
}

// locate makes a name absolute without asking the file system, and returns the allowed folder that it is in.
func (s *Store) locate(name string) (path, root string, err error) {
	switch {
	case name == "":
		return "", "", schema.Errorf(schema.ErrUnusable, "no file is named: set the filename, or msg.filename")
	case strings.Contains(name, "://"):
		return "", "", schema.Errorf(schema.ErrUnusable, "%s is not a local file: write to one, and ship it with a `parquet upload` node", name)
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }):
		return "", "", schema.Errorf(schema.ErrMalformed, "the file name %q holds a control character", name)
	}
	if path = filepath.Clean(name); !filepath.IsAbs(path) {
		path = filepath.Join(s.config.Dir, path)
	}
	if len(path) > 16*longestPart || slices.ContainsFunc(split(path), func(part string) bool { return len(part) > longestPart }) {
		return "", "", schema.Errorf(schema.ErrUnusable, "the file name is too long: each part of it may have %d bytes", longestPart)
	}
	root, err = s.confine(name, path, slices.Concat(s.roots, s.realRoots), false)
	return path, root, err
}

// guard follows the links in a path, and checks where they lead.
func (s *Store) guard(path string, hiddenToo bool) (string, error) {
	followed, err := follow(path)
	if err == nil {
		_, err = s.confine(s.Name(path), followed, s.realRoots, hiddenToo)
	}
	return followed, err
}

func (s *Store) confine(name, path string, roots []string, hiddenToo bool) (root string, err error) {
	err = schema.Errorf(ErrForbidden, "%s is outside the data folder; `serve --allow DIR` allows another folder", name)
	for _, root := range roots {
		inside, ok := within(root, path)
		if !ok {
			continue
		}
		if s.config.Unconfined || hiddenToo || inside == "." || !slices.ContainsFunc(split(inside), isHidden) {
			return root, nil
		}
		err = schema.Errorf(ErrForbidden, "%s is hidden: names that start with a dot are kept for parqflow's own files", name)
	}
	if s.config.Unconfined {
		return filepath.VolumeName(path) + string(filepath.Separator), nil
	}
	return "", err
}

func isHidden(part string) bool { return strings.HasPrefix(part, ".") }

func split(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

func within(root, path string) (string, bool) {
	inside, err := filepath.Rel(root, path)
	return inside, err == nil && filepath.IsLocal(inside)
}

// follow resolves the links in the part of a path that exists.
func follow(path string) (string, error) {
	followed, err := filepath.EvalSymlinks(path)
	missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if !missing || filepath.Dir(path) == path {
		return followed, err
	}
	parent, err := follow(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	// A link to a file that is not there yet still says where the file goes.
	if to, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(to) {
			to = filepath.Join(parent, to)
		}
		return followOnce(filepath.Clean(to))
	}
	return filepath.Join(parent, filepath.Base(path)), nil
}

// followOnce resolves where a dangling link points, and gives up on a chain of them.
func followOnce(to string) (string, error) {
	parent, err := filepath.EvalSymlinks(filepath.Dir(to))
	if _, statErr := os.Lstat(to); err != nil || statErr == nil {
		return "", fmt.Errorf("a link points to %s, which does not exist", to)
	}
	return filepath.Join(parent, filepath.Base(to)), nil
}

// Escape makes text safe as one part of a path, or as the value of a name=value folder.
// It uses percent signs, as Hive does, so different texts stay different.
func Escape(text string) string {
	var escaped strings.Builder
	for i, r := range text {
		plain := 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r > 0xa0 && r != 0xfffd ||
			r == '.' && i > 0 && i < len(text)-1
		if plain {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(runeAt(text, i)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}

func runeAt(text string, i int) string {
	_, size := utf8.DecodeRuneInString(text[i:])
	return text[i : i+size]
}
