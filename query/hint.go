package query

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/influxdata/influxql"
)

// sqlHints says what to write for the words of SQL that InfluxQL lacks.
var sqlHints = map[string]string{
	"IN":      "for IN, write a = 'x' OR a = 'y', or a =~ /^(x|y)$/",
	"LIKE":    "for LIKE, write a regular expression, as in section =~ /^vat/",
	"BETWEEN": "for BETWEEN, write a >= 1 AND a <= 2",
	"IS":      "to find nulls, write a::tag = '', and for the other rows a::tag != ''",
	"NOT":     "there is no NOT; write !=, !~ or a = false",
}

// withHint adds the likely remedy to an error in the syntax of a parameter.
func withHint(err *influxql.ParseError, text string) error {
	hint := sqlHints[strings.ToUpper(err.Found)]
	first, _ := utf8.DecodeRuneInString(err.Found)
	switch {
	case hint != "":
	case strings.Contains(strings.ToUpper(" "+text), " NOT "):
		hint = sqlHints["NOT"]
	case first >= utf8.RuneSelf, influxql.Lookup(err.Found) == influxql.IDENT && !influxql.IdentNeedsQuotes(err.Found) && err.Found != "EOF" && err.Found != "":
		hint = `text goes in single quotes, and a name with spaces, signs or accents in double quotes, as in "Temp PV"`
	case influxql.Lookup(err.Found) != influxql.IDENT:
		hint = fmt.Sprintf("%s is a keyword, so a column of that name goes in double quotes", err.Found)
	default:
		return malformed("%v", err)
	}
	return malformed("%v; %s", err, hint)
}

// withPosition finds the position of a number such as 1e6 or 5min, for which the parser names none.
func withPosition(err error, text string) error {
	if !errors.Is(err, influxql.ErrInvalidDuration) {
		return err
	}
	for scanner := influxql.NewScanner(strings.NewReader(text)); ; {
		token, place, literal := scanner.Scan()
		if token == influxql.EOF {
			return err
		}
		if token != influxql.DURATIONVAL {
			continue
		}
		if _, invalid := influxql.ParseDuration(literal); invalid != nil {
			const advice = "invalid duration %s (the units are ns, u, ms, s, m, h, d and w; a number takes no exponent, and a time goes in single quotes)"
			return &influxql.ParseError{Message: fmt.Sprintf(advice, literal), Pos: place}
		}
	}
}
