package jsonrows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/parqflow/parqflow/internal/schema/cell"
)

// pack holds the base fields of a SenML pack (RFC 8428), by the label of the field that each applies to.
// They are JSON text, and hold for all later records until they are given again.
type pack map[string]string

// senmlLabels are the fields of a record that have a base field, named with a b before them.
var senmlLabels = [...]string{"n", "u", "t", "v", "s"}

// firstAbsoluteTime is where times stop counting from now.
const firstAbsoluteTime = 1 << 28

func isBaseField(name string) bool {
	return name == "bver" || len(name) == 2 && name[0] == 'b' && slices.Contains(senmlLabels[:], name[1:])
}

// outline is what the names of a record's fields say about it.
type outline struct {
	based, baseName, baseTime, name, value bool
	// own marks any field that is no base field, and foreign one that SenML lacks.
	own, foreign bool
}

// outlineOf reads ahead in the record that opens at i. End is negative where it is no whole object, or cannot be SenML.
func (d *decoder) outlineOf(i int) (o outline, end int) {
	ahead := scanner{s: d.s, maxDepth: 1}
	if d.at(i) != '{' {
		return o, -1
	}
	end = ahead.members(i, 1, func(name string, i int) int {
		isBase := isBaseField(name)
		o.based, o.own = o.based || isBase, o.own || !isBase
		end := ahead.skipValue(i, 2)
		switch name {
		case "bt":
			seconds, _ := cell.ParseDecimal(d.s[i:max(i, end)])
			o.baseTime = seconds >= firstAbsoluteTime
		case "bn", "n":
			if d.at(i) != '"' {
				return -1
			}
			o.baseName, o.name = o.baseName || isBase, o.name || !isBase
		case "v", "vs", "vb", "vd", "s":
			o.value = true
		case "u", "t", "ut", "ct":
		default:
			o.foreign = o.foreign || !isBase
		}
		return end
	})
	return o, end
}

// openPack decides by the record at i whether its array is SenML, in which each reading has a name and a value.
// Without those, bt and bv are more likely a battery's. While records could be SenML but have no base field, it asks to see the next.
func (d *decoder) openPack(i int) (p pack, undecided bool) {
	o, end := d.outlineOf(i)
	isReading := (o.name || o.baseName) && o.value && (!o.foreign || o.name && o.baseName)
	switch {
	case end < 0:
		return nil, false
	case o.based && isReading, !o.own && (o.baseName || o.baseTime):
		return pack{}, false
	}
	return nil, isReading
}

// record reads one record of a pack as a row, with the base fields applied. One that only sets those is no row.
func (d *decoder) record(i, depth int) int {
	own, others := map[string]string{}, []outerField(nil)
	end := d.members(i, depth, func(name string, i int) int {
		name = strings.Clone(name)
		end := d.skipValue(i, depth+1)
		switch {
		case end < 0:
		case isBaseField(name):
			d.pack[name[1:]] = strings.Clone(d.s[i:end])
		case slices.Contains(senmlLabels[:], name):
			own[name] = d.s[i:end]
		default:
			others = append(others, outerField{key: d.child(d.root, name, ""), at: i})
		}
		return end
	})
	if end < 0 || len(own)+len(others) == 0 {
		return end
	}
	for _, label := range senmlLabels {
		// A record that has a value of another kind takes no base value.
		if text := d.resolve(label, own[label]); text != "" && (own[label] != "" || label != "v" && label != "s") && !d.put(label, text) {
			return -1
		}
	}
	for _, field := range others {
		if field.key == nil || d.value(field.key, field.at, depth) < 0 {
			return -1
		}
	}
	return d.endRow(end)
}

// resolve returns the JSON text of a field once its base is applied.
func (d *decoder) resolve(label, own string) string {
	base := d.pack[label]
	text := cmp.Or(own, base)
	switch {
	case own == "" || base == "" || label == "u":
	case label == "n" && base[0] == '"' && own[0] == '"':
		text = base[:len(base)-1] + own[1:]
	default:
		text = addNumbers(base, own)
	}
	if seconds, ok := cell.ParseDecimal(text); label == "t" && ok && seconds < firstAbsoluteTime {
		now := cmp.Or(d.received, time.Now())
		return addNumbers(decimal.New(now.UnixMilli(), -3).String(), text)
	}
	return text
}

// addNumbers adds in decimal, so that 0.1 and 0.2 make 0.3. It returns b where either is no number.
func addNumbers(a, b string) string {
	x, isNumber := cell.ParseDecimal(a)
	y, too := cell.ParseDecimal(b)
	if !isNumber || !too {
		return b
	}
	return decimal.NewFromFloat(x).Add(decimal.NewFromFloat(y)).String()
}

// put sets a field to a value that is not part of the text being read.
func (d *decoder) put(name, value string) bool {
	key, text := d.child(d.root, name, ""), d.s
	d.s = value
	ok := key != nil && d.value(key, 0, 1) >= 0
	d.s = text
	return ok
}
