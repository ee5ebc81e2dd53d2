package store

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/schema"
)

// target is a write's name, parsed.
type target struct {
	*place
	// path is the absolute path, cut at its placeholders.
	path []piece
	// spread says that the name alone makes the file one of several.
	spread bool
}

// piece is text or a placeholder.
type piece struct {
	text string
	// name is a column, or now, part or copy. format is a strftime pattern.
	name, format string
	// byMinute says that the format shows nothing finer.
	byMinute bool
}

type targetKey struct {
	name     string
	template bool
}

var placeholder = regexp.MustCompile(`\{([^{}:]+)(?::([^{}]*))?\}`)

// targetOf parses a name, or recalls it. The caller holds the lock.
func (s *Store) targetOf(name string, template bool) (*target, error) {
	const remembered = 4096
	key := targetKey{name, template}
	if t := s.targets[key]; t != nil {
		return t, nil
	}
	t, err := s.parseTarget(name, template)
	if err != nil {
		return nil, err
	}
	if len(s.targets) >= remembered {
		clear(s.targets)
	}
	s.targets[key] = t
	return t, nil
}

func (s *Store) parseTarget(name string, template bool) (*target, error) {
	if strings.Contains(name, "*") {
		return nil, schema.Errorf(schema.ErrUnusable, "%s: a file to write cannot have * in its name", name)
	}
	pattern := name
	var holders []piece
	if template {
		pattern = placeholder.ReplaceAllStringFunc(name, func(text string) string {
			match := placeholder.FindStringSubmatch(text)
			// A format with slashes makes one folder of each of its parts.
			formats := strings.Split(match[2], "/")
			for _, format := range formats {
				holders = append(holders, piece{name: match[1], format: format})
			}
			return strings.Repeat("/*", len(formats))[1:]
		})
	}
	path, root, err := s.locate(pattern)
	if err != nil {
		return nil, err
	}
	inside, _ := within(root, path)
	texts := strings.Split(inside, "*")
	if inside == "." || strings.HasSuffix(name, "/") || len(texts) != len(holders)+1 {
		return nil, schema.Errorf(schema.ErrUnusable, "%s names a folder; name a file in it, such as readings.parquet", name)
	}
	t := &target{place: s.placeOf(root, path)}
	t.spread = len(holders) > 0 || t.plain() != path
	texts[0] = strings.TrimSuffix(path, inside) + texts[0]
	for i, text := range texts {
		if t.path = append(t.path, piece{text: text}); i < len(holders) {
			t.path = append(t.path, holders[i])
		}
	}
	return t, nil
}

// partMark stands in a path for the number that [Create] picks when it publishes.
const partMark = "\x00"

// numbered returns the name of a part. A path with no mark for it takes the number before its extension.
func numbered(path string, part int) string {
	number := fmt.Sprintf("%04d", part)
	if strings.Contains(path, partMark) {
		return strings.ReplaceAll(path, partMark, number)
	}
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + "-" + number + extension
}

// hiveNames lists the names of the name=value folders in a path under the dataset's root.
func (p *place) hiveNames(path string) []string {
	inside, _ := within(p.root, filepath.Dir(path))
	names := slices.DeleteFunc(split(inside), func(folder string) bool { return !isHive(folder) })
	for i, folder := range names {
		names[i], _, _ = strings.Cut(folder, "=")
	}
	return names
}
