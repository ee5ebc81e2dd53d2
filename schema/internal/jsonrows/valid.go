package jsonrows

// Valid reports whether text has the syntax that [Decode] takes: any number of objects and arrays of objects. It builds nothing.
func Valid(text string, maxDepth int) bool {
	j := scanner{s: text, maxDepth: maxDepth}
	row := func(i, depth int) int {
		if j.at(i) != '{' {
			return -1
		}
		return j.skipValue(i, depth)
	}
	for i := j.skipSpace(0); i < len(text); i = j.skipSpace(i) {
		switch text[i] {
		case 0:
			i++
		case '[':
			i = j.elements(i, 1, func(i int) int { return row(i, 2) })
		default:
			i = row(i, 1)
		}
		if i < 0 {
			return false
		}
	}
	return true
}
