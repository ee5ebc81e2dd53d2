package catalog

import (
	"maps"
	"slices"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
)

// addFolders makes a tag of each name=value folder that is no stored column. Without it, the rows of site=north and
// site=south would be one series.
func (t *Table) addFolders() {
	for _, file := range t.Files {
		for _, folder := range file.Folders {
			if !slices.Contains(t.Folders, folder.Name) && !t.Tags[folder.Name] && columnar.IndexOf(t.Fields, folder.Name) < 0 {
				t.Folders = append(t.Folders, folder.Name)
			}
		}
	}
	if t.Folders == nil {
		return
	}
	t.Fields, t.Files = slices.Clone(t.Fields), slices.Clone(t.Files)
	for _, name := range t.Folders {
		t.Fields, t.Tags[name] = append(t.Fields, schema.Field{Name: name, Type: schema.String}), true
	}
	for i, file := range t.Files {
		t.Files[i] = withFolders(file, t.Folders)
	}
}

// withFolders returns a copy of a file that has the values of the named folders as columns.
func withFolders(stored *block.File, names []string) *block.File {
	file, values := *stored, map[string]string{}
	file.Presence = map[string]block.Presence{}
	maps.Copy(file.Presence, stored.Presence)
	for _, folder := range stored.Folders {
		if slices.Contains(names, folder.Name) {
			values[folder.Name], file.Presence[folder.Name] = folder.Value, block.Complete
		}
	}
	file.Open = func() ([]block.Block, func(), error) {
		blocks, release, err := stored.Open()
		wrapped := make([]block.Block, len(blocks))
		for i, b := range blocks {
			wrapped[i] = folderBlock{b, values}
			if paged, ok := b.(block.Paged); ok {
				wrapped[i] = pagedFolderBlock{folderBlock{b, values}, paged}
			}
		}
		return wrapped, release, err
	}
	return &file
}

// folderBlock adds columns of text that have one value in all rows.
type folderBlock struct {
	block.Block
	values map[string]string
}

func (b folderBlock) Stats(field schema.Field) block.Stats {
	if value, ok := b.values[field.Name]; ok {
		return block.Stats{Presence: block.Complete, Bounds: schema.Column{Field: field, Texts: []string{value, value}}}
	}
	return b.Block.Stats(field)
}

func (b folderBlock) Read(field schema.Field, memory *arena.Arena) (block.Vector, error) {
	value, ok := b.values[field.Name]
	if !ok {
		return b.Block.Read(field, memory)
	}
	v := block.Nulls(field, b.Len(), memory)
	v.Values = schema.Column{Field: field, Texts: []string{value}}
	return v, nil
}

type pagedFolderBlock struct {
	folderBlock
	stored block.Paged
}

func (b pagedFolderBlock) Narrow(wanted func(block.Block) bool) block.Block {
	narrow := b.stored.Narrow(func(part block.Block) bool { return wanted(folderBlock{part, b.values}) })
	if narrow == nil {
		return nil
	}
	return folderBlock{narrow, b.values}
}
