package paths

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/parqflow/parqflow/schema"
)

// Target is a write's name, parsed.
type Target struct {
	*Dataset
	// Pieces are the absolute path, cut at its placeholders.
	Pieces []Piece
	// MultiFile says that the name alone makes the file one of several.
	MultiFile bool
}

// Piece is text or a placeholder.
type Piece struct {
	Text string
	// Name is a column, or now, part or copy. Format is a strftime pattern.
	Name, Format string
}

type targetKey struct {
	name     string
	template bool
}

var placeholder = regexp.MustCompile(`\{([^{}:]+)(?::([^{}]*))?\}`)

// Target parses a name, or recalls it.
func (r *Roots) Target(name string, template bool) (*Target, error) {
	const remembered = 4096
	r.mu.Lock()
	defer r.mu.Unlock()
	key := targetKey{name, template}
	if t := r.targets[key]; t != nil {
		return t, nil
	}
	t, err := r.parseTarget(name, template)
	if err != nil {
		return nil, err
	}
	if len(r.targets) >= remembered {
		clear(r.targets)
	}
	r.targets[key] = t
	return t, nil
}

func (r *Roots) parseTarget(name string, template bool) (*Target, error) {
	if strings.Contains(name, "*") {
		return nil, schema.Errorf(schema.ErrUnusable, "%s: a file to write cannot have * in its name", name)
	}
	pattern := name
	var holders []Piece
	if template {
		pattern = placeholder.ReplaceAllStringFunc(name, func(text string) string {
			match := placeholder.FindStringSubmatch(text)
			// A format with slashes makes one folder of each of its parts.
			formats := strings.Split(match[2], "/")
			for _, format := range formats {
				holders = append(holders, Piece{Name: match[1], Format: format})
			}
			return strings.Repeat("/*", len(formats))[1:]
		})
	}
	path, root, err := r.Locate(pattern)
	if err != nil {
		return nil, err
	}
	inside, _ := Within(root, path)
	texts := strings.Split(inside, "*")
	if inside == "." || strings.HasSuffix(name, "/") || len(texts) != len(holders)+1 {
		return nil, schema.Errorf(schema.ErrUnusable, "%s names a folder; name a file in it, such as readings.parquet", name)
	}
	t := &Target{Dataset: r.DatasetOf(root, path)}
	t.MultiFile = len(holders) > 0 || t.Plain() != path
	texts[0] = strings.TrimSuffix(path, inside) + texts[0]
	for i, text := range texts {
		t.Pieces = append(t.Pieces, Piece{Text: text})
		if i < len(holders) {
			t.Pieces = append(t.Pieces, holders[i])
		}
	}
	return t, nil
}

// PartMark stands in a path for the number that the create action picks when it publishes.
const PartMark = "\x00"

// Numbered returns the name of a part. A path with no mark for it takes the number before its extension.
func Numbered(path string, part int) string {
	number := fmt.Sprintf("%04d", part)
	if strings.Contains(path, PartMark) {
		return strings.ReplaceAll(path, PartMark, number)
	}
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + "-" + number + extension
}

// PatternOfTemplate returns a name with * for each placeholder, as its dataset is named.
func PatternOfTemplate(name string) string {
	return placeholder.ReplaceAllStringFunc(name, func(text string) string { return strings.Repeat("/*", 1+strings.Count(text, "/"))[1:] })
}
