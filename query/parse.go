package query

import (
	"errors"
	"strings"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/schema"
)

// The parser and the planner recurse, so these bound their stacks.
const (
	// MaxText is the longest query or condition, in bytes.
	MaxText     = 256 << 10
	mostBracket = 1000
	mostSelects = 100
)

func malformed(format string, args ...any) error {
	return schema.Errorf(schema.ErrMalformed, format, args...)
}

func newParser(text string) (*influxql.Parser, error) {
	if len(text) > MaxText || strings.Count(text, "(") > mostBracket {
		return nil, schema.Errorf(schema.ErrTooLarge, "a query may have %d bytes and %d brackets", MaxText, mostBracket)
	}
	return influxql.NewParser(strings.NewReader(text)), nil
}

// safely turns the panics of the parser's package into errors. It has some for operands that it does not expect.
func safely[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = malformed("the query cannot be understood: %v", fault)
		}
	}()
	return work()
}

// parseCondition reads a condition and nothing after it.
func parseCondition(text string) (influxql.Expr, error) {
	parser, err := newParser(text)
	if err != nil {
		return nil, err
	}
	return safely(func() (influxql.Expr, error) {
		e, err := parser.ParseExpr()
		if syntax, ok := errors.AsType[*influxql.ParseError](withPosition(err, text)); ok {
			return nil, withHint(syntax, text)
		} else if err != nil {
			return nil, malformed("%v", err)
		}
		if token, place, literal := parser.ScanIgnoreWhitespace(); token != influxql.EOF {
			if literal == "" {
				literal = token.String()
			}
			return nil, withHint(&influxql.ParseError{Found: literal, Expected: []string{"AND", "OR"}, Pos: place}, text)
		}
		return influxql.CloneExpr(balanced(e)), nil
	})
}

// parseFields reads what follows SELECT.
func parseFields(text string) (influxql.Fields, error) {
	const before, after = "SELECT ", "\nFROM the_dataset"
	statements, err := parseQuery(before+text+after, nil)
	if syntax, ok := errors.AsType[*influxql.ParseError](err); ok {
		if syntax.Pos.Line > strings.Count(text, "\n") {
			return nil, malformed("it ends too soon")
		}
		if syntax.Pos.Line == 0 {
			syntax.Pos.Char -= len(before)
		}
		syntax.Expected = strings.Fields(strings.Replace(strings.Join(syntax.Expected, " "), "FROM", "comma AS", 1))
		return nil, withHint(syntax, text)
	}
	if err != nil {
		return nil, err
	}
	if s, ok := statements[0].(*influxql.SelectStatement); ok && len(statements) == 1 && s.Target == nil && s.Sources.String() == "the_dataset" {
		return s.Fields, nil
	}
	return nil, malformed("it takes only expressions, such as mean(TempPV) AS m, max(pH)")
}

func parseQuery(text string, parameters map[string]any) (influxql.Statements, error) {
	parser, err := newParser(text)
	if err != nil {
		return nil, err
	}
	parser.SetParams(parameters)
	return safely(func() (influxql.Statements, error) {
		query, err := parser.ParseQuery()
		if err != nil {
			return nil, schema.Errorf(schema.ErrMalformed, "%w", withPosition(err, text))
		}
		for _, statement := range query.Statements {
			balanceConditions(statement)
			if err := checkStatement(statement); err != nil {
				return nil, err
			}
		}
		return query.Statements, nil
	})
}

// checkStatement bounds the subqueries. It copies the statement too, which panics now rather than later if it cannot be done.
func checkStatement(statement influxql.Statement) error {
	s, ok := statement.(*influxql.SelectStatement)
	if !ok {
		return nil
	}
	selects := 0
	influxql.WalkFunc(s.Clone(), func(n influxql.Node) {
		if _, ok := n.(*influxql.SelectStatement); ok {
			selects++
		}
	})
	if selects > mostSelects {
		return schema.Errorf(schema.ErrTooLarge, "a statement may have %d subqueries", mostSelects)
	}
	return nil
}
