package paths

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/disk"
)

// Dataset is where a dataset lies. Files that differ only in their name=value folders or placeholders share one.
type Dataset struct {
	// Root is the folder above the first part that varies.
	Root string
	// Parts are the rest of the path without its name=value folders, with * for each placeholder.
	Parts []string
	// Name is how users and other packages name the dataset.
	Name string
}

// IsHive reports whether a folder is of the form name=value.
func IsHive(folder string) bool { return strings.Index(folder, "=") > 0 }

func isPattern(part string) bool { return strings.Contains(part, "*") }

// DatasetOf finds the dataset of an absolute path inside root. The path may have * for placeholders.
func (r *Roots) DatasetOf(root, pattern string) *Dataset {
	inside, _ := Within(root, pattern)
	parts := Split(inside)
	d := &Dataset{Root: root}
	for len(parts) > 1 && !IsHive(parts[0]) && !isPattern(parts[0]) {
		d.Root, parts = filepath.Join(d.Root, parts[0]), parts[1:]
	}
	d.Parts = withoutHive(parts)
	d.Name = r.Name(d.Plain())
	return d
}

func withoutHive(parts []string) []string {
	last := len(parts) - 1
	return append(slices.DeleteFunc(slices.Clone(parts[:last]), IsHive), parts[last])
}

// Plain is the dataset's path with no name=value folder.
func (d *Dataset) Plain() string { return filepath.Join(d.Root, filepath.Join(d.Parts...)) }

var ownName = strings.NewReplacer("/", "%2F", "*", "%2A")

// HiddenFile returns the path of one of the dataset's hidden files.
func (d *Dataset) HiddenFile(suffix string) string {
	base := ownName.Replace(strings.Join(d.Parts, "/"))
	return filepath.Join(d.Root, disk.TempDir, base[max(0, len(base)-longestPart):]+suffix)
}

// Lock returns the lock file that the dataset's commits take.
func (d *Dataset) Lock() string { return d.HiddenFile(disk.LockSuffix) }

// Pattern is the form of the dataset's names below its root.
func (d *Dataset) Pattern() string { return strings.Join(d.Parts, "/") }

// DatasetOfHiddenFile undoes [Dataset.HiddenFile] for a path whose suffix has been cut off.
func (r *Roots) DatasetOfHiddenFile(path string) *Dataset {
	pattern := strings.NewReplacer("%2F", "/", "%2A", "*").Replace(filepath.Base(path))
	d := &Dataset{Root: filepath.Dir(filepath.Dir(path)), Parts: Split(pattern)}
	d.Name = r.Name(d.Plain())
	return d
}

// Matcher returns an expression for one part. A file's name may also carry the number that the create action gives it.
func Matcher(part string, isFile bool) *regexp.Regexp {
	quote := func(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") }
	expression := quote(part)
	if extension := path.Ext(part); isFile {
		expression = quote(strings.TrimSuffix(part, extension)) + `(-\d{4,})?` + quote(extension)
	}
	return regexp.MustCompile("^" + strings.ToValidUTF8(expression, ".") + "$")
}

// Belongs reports whether a file's name has the form of the names in a dataset. Both are as [Roots.Name] gives them.
func Belongs(dataset, file string) bool {
	wanted, parts := withoutHive(Split(dataset)), withoutHive(Split(file))
	if len(wanted) != len(parts) {
		return false
	}
	for i, part := range parts {
		if part != wanted[i] && !Matcher(wanted[i], i == len(parts)-1).MatchString(part) {
			return false
		}
	}
	return true
}

// HiveNames lists the names of the name=value folders in a path under the dataset's root.
func (d *Dataset) HiveNames(path string) []string {
	inside, _ := Within(d.Root, filepath.Dir(path))
	names := slices.DeleteFunc(Split(inside), func(folder string) bool { return !IsHive(folder) })
	for i, folder := range names {
		names[i], _, _ = strings.Cut(folder, "=")
	}
	return names
}

// PatternOf puts the parts of a dataset's pattern in the place of the parts of a path that they stand for.
func PatternOf(path, dataset string) string {
	parts, wanted := Split(path), Split(dataset)
	for i := len(parts) - 1; i >= 0 && len(wanted) > 0 && dataset != ""; i-- {
		if isFile := i == len(parts)-1; isFile || !IsHive(parts[i]) {
			last := wanted[len(wanted)-1]
			if parts[i] != last && !Matcher(last, isFile).MatchString(parts[i]) {
				return path
			}
			parts[i], wanted = last, wanted[:len(wanted)-1]
		}
	}
	return filepath.FromSlash(strings.Join(parts, "/"))
}
