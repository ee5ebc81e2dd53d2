package parser

import (
	"fmt"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

func (c *csvNode) write(m *flow.Msg, payload any) error {
	rows := csvRowsOf(payload)
	header := c.HeaderOut != "none" && c.HeaderOut != "false" && c.HeaderOut != "" && !c.headerSent
	if err := c.chooseColumns(m, rows, header); err != nil {
		return err
	}
	var lines []string
	if header {
		lines, c.headerSent = append(lines, c.line(c.columns, c.Separator)), c.HeaderOut == "once"
	}
	for _, row := range rows {
		lines = append(lines, c.line(c.cells(row, rows[0]), c.Separator))
	}
	m.Set("payload", strings.Join(lines, c.Newline)+c.Newline)
	m.Set("columns", c.joinNames(c.columns))
	c.node.Send(m)
	return nil
}

func isScalar(v any) bool {
	kind := value.Kind(v)
	return kind == "string" || kind == "number" || kind == "boolean"
}

// csvRowsOf takes an object, or an array of plain values, as one row.
func csvRowsOf(payload any) []any {
	rows, ok := payload.([]any)
	if !ok || (len(rows) > 0 && (value.Kind(rows[0]) == "null" || isScalar(rows[0]))) {
		return []any{payload}
	}
	for i := range rows {
		rows[i] = value.Resolve(rows[i])
	}
	return rows
}

func (c *csvNode) chooseColumns(m *flow.Msg, rows []any, header bool) (err error) {
	if c.configured != nil || csvPositionOf(m).index == 0 {
		c.columns = c.configured
	}
	if c.columns == nil {
		c.columns, err = c.splitNames(m.Text("columns"), ",")
		if err != nil {
			return fmt.Errorf("msg.columns: %w", err)
		}
	}
	if c.columns == nil && len(rows) > 0 && header {
		c.columns = csvKeysOf(rows[0])
	}
	return nil
}

func csvKeysOf(row any) []string {
	if o, ok := row.(*value.Object); ok {
		return o.Keys()
	}
	return nil
}

func (c *csvNode) cells(row, first any) (cells []string) {
	items, isArray := row.([]any)
	switch {
	case isArray && (!c.rfc || c.columns == nil):
		for _, item := range items {
			cells = append(cells, value.Text(item))
		}
	case c.columns == nil:
		return c.unnamedCells(row, first)
	default:
		cells = make([]string, len(c.columns))
		for i, name := range c.columns {
			if isArray && name != "" {
				name = fmt.Sprint(i)
			}
			if v, ok := value.Member(row, name); ok && name != "" {
				cells[i] = value.Text(v)
			}
		}
	}
	return cells
}

// unnamedCells writes the plain values that a row has under the first row's keys.
func (c *csvNode) unnamedCells(row, first any) (cells []string) {
	for _, key := range csvKeysOf(first) {
		v, ok := value.Member(row, key)
		if ok && isScalar(v) {
			cells = append(cells, value.String(v))
		}
	}
	if c.rfc {
		c.columns = csvKeysOf(first)
	}
	return cells
}

func (c *csvNode) line(cells []string, separator string) string {
	quoted := make([]string, len(cells))
	for i, cell := range cells {
		quoted[i] = cell
		if strings.ContainsAny(cell, "\"\r\n") || strings.Contains(cell, separator) {
			quoted[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	return strings.Join(quoted, separator)
}

// joinNames spells msg.columns.
func (c *csvNode) joinNames(names []string) string {
	if c.rfc {
		names = withoutBlanks(names)
	}
	return c.line(names, ",")
}

func withoutBlanks(names []string) (kept []string) {
	for _, name := range names {
		if name != "" {
			kept = append(kept, name)
		}
	}
	return kept
}
