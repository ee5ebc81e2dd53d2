package jsonrows

import (
	"strings"

	"github.com/parqflow/parqflow/internal/schema/fault"
)

// envelope is an object that holds rows, and what one pass over it found.
type envelope struct {
	rowsAt, rowsDepth int
	outer             []outerField
	// arrays names the fields that the rows option might have meant.
	arrays []string
}

type outerField struct {
	key       *jsonKey
	at, depth int
	// cost is what one copy counts towards the limit on cells that take no input.
	cost int
}

// envelope reads the rows that the rows option points to.
func (d *decoder) envelope(i, depth int) int {
	e := envelope{rowsAt: -1}
	end := d.unpack(&e, d.root, i, depth)
	switch {
	case end < 0:
		return end
	case e.rowsAt < 0:
		hint := "it has no array"
		if len(e.arrays) > 0 {
			hint = "its arrays: " + fault.ListNames(e.arrays)
		}
		return d.fail(fault.ErrUnusable, i, "this object has no field "+fault.Quote(d.options.Rows)+", which the rows option names; "+hint)
	case d.at(e.rowsAt) == '[':
		i = d.elements(e.rowsAt, e.rowsDepth, func(i int) int { return d.innerRow(&e, i, e.rowsDepth+1) })
	case d.at(e.rowsAt) != 'n':
		i = d.innerRow(&e, e.rowsAt, e.rowsDepth)
	}
	if i < 0 {
		return i
	}
	return end
}

// unpack finds the rows and the other fields in the object that opens at i.
func (d *decoder) unpack(e *envelope, parent *jsonKey, i, depth int) int {
	return d.members(i, depth, func(name string, i int) int {
		key := d.child(parent, name, "")
		switch {
		case key == nil:
			return -1
		case key.cell.Name == strings.TrimPrefix(d.options.Rows, "$."):
			e.rowsAt, e.rowsDepth = i, depth+1
		case d.at(i) == '{' && d.options.Declared(key.cell.Name) == 0 && !isWrapped(d.s[i:]):
			return d.unpack(e, key, i, depth+1)
		case d.at(i) == '[':
			e.arrays = append(e.arrays, key.cell.Name)
		default:
			end := d.skipValue(i, depth+1)
			e.outer = append(e.outer, outerField{key, i, depth, 1 + (end-i)/32})
			return end
		}
		return d.skipValue(i, depth+1)
	})
}

// innerRow reads a row, which takes the envelope's fields where it lacks its own.
func (d *decoder) innerRow(e *envelope, i, depth int) int {
	if end := d.keepAlive(i, depth); end != 0 {
		return end
	}
	i = d.row(i, depth)
	if i < 0 {
		return i
	}
	for _, field := range e.outer {
		c := field.key.cell
		if c.IsSet() {
			c.Outer = false
			continue
		}
		c.Outer = c.Outer || !c.IsListed()
		d.copied += field.cost
		if d.value(field.key, field.at, field.depth) < 0 {
			return -1
		}
	}
	if d.copied > d.Limits.EmptyCells {
		return d.fail(fault.ErrTooLarge, i, "the envelope's fields are too many or too long to repeat for each of its rows; send fewer rows at a time")
	}
	return d.endRow(i)
}

// keepAlive passes a message by which an OPC UA publisher says that it has nothing to say. It returns 0 for any other row.
func (d *decoder) keepAlive(i, depth int) int {
	if d.at(i) != '{' || !strings.HasSuffix(d.options.Rows, "Messages") {
		return 0
	}
	found := false
	end := d.members(i, depth, func(name string, i int) int {
		found = found || name == "MessageType" && strings.HasPrefix(d.s[i:], `"ua-keepalive"`)
		return d.skipValue(i, depth+1)
	})
	if !found {
		return 0
	}
	d.Warn("OPC UA keep-alive messages hold no readings and are not stored")
	return end
}
