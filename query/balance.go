package query

import "github.com/influxdata/influxql"

// balanceConditions applies [balanced] to the conditions of a statement and its subqueries.
func balanceConditions(statement influxql.Statement) {
	switch s := statement.(type) {
	case *influxql.SelectStatement:
		s.Condition = balanced(s.Condition)
		for _, source := range s.Sources {
			if subquery, ok := source.(*influxql.SubQuery); ok {
				balanceConditions(subquery.Statement)
			}
		}
	case *influxql.ShowMeasurementsStatement:
		s.Condition = balanced(s.Condition)
	case *influxql.ShowSeriesStatement:
		s.Condition = balanced(s.Condition)
	case *influxql.ShowTagKeysStatement:
		s.Condition = balanced(s.Condition)
	case *influxql.ShowTagValuesStatement:
		s.Condition = balanced(s.Condition)
	}
}

// balanced returns a condition, which may be nil, with each chain of AND or OR as a shallow tree of the same terms in the same order.
// The parser nests a chain as deep as it is long, and planning works through all that lies below each level.
// A list of some thousand devices would take many seconds.
func balanced(e influxql.Expr) influxql.Expr {
	switch e := e.(type) {
	case *influxql.ParenExpr:
		e.Expr = balanced(e.Expr)
	case *influxql.BinaryExpr:
		if e.Op == influxql.AND || e.Op == influxql.OR {
			return joined(e.Op, appendTerms(nil, e.Op, e))
		}
	}
	return e
}

func appendTerms(terms []influxql.Expr, op influxql.Token, e influxql.Expr) []influxql.Expr {
	inside := e
	for paren, ok := inside.(*influxql.ParenExpr); ok; paren, ok = inside.(*influxql.ParenExpr) {
		inside = paren.Expr
	}
	if chain, ok := inside.(*influxql.BinaryExpr); ok && chain.Op == op {
		return appendTerms(appendTerms(terms, op, chain.LHS), op, chain.RHS)
	}
	return append(terms, balanced(e))
}

func joined(op influxql.Token, terms []influxql.Expr) influxql.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	half := (len(terms) + 1) / 2
	return &influxql.BinaryExpr{Op: op, LHS: joined(op, terms[:half]), RHS: joined(op, terms[half:])}
}
