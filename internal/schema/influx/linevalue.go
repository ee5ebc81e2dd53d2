package influx

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// value reads one field value and returns what follows it.
func (p *lineParser) value(text []byte) (Value, []byte, error) {
	if f, n := shortDecimal(text); n > 0 && n < len(text) && endsValue[text[n]] {
		return floatValue(f), text[n:], nil
	}
	if len(text) > 0 && text[0] == '"' {
		return p.quoted(text[1:])
	}
	end := scan(text, &endsValue)
	value, err := bareValue(text[:end])
	return value, text[end:], err
}

func (p *lineParser) quoted(text []byte) (Value, []byte, error) {
	escaped := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			content, rest := text[:i], text[i+1:]
			if len(rest) > 0 && !endsValue[rest[0]] {
				return Value{}, nil, errOpenQuote
			}
			p.line += bytes.Count(content, newline)
			if escaped {
				return textValue(unescapeString.Replace(unicodeOf(string(content)))), rest, nil
			}
			return textValue(p.texts.of(content)), rest, nil
		}
	}
	return Value{}, nil, errOpenQuote
}

func bareValue(text []byte) (Value, error) {
	switch string(text) {
	case "":
		return Value{}, errors.New("missing field value")
	case "t", "T", "true", "True", "TRUE":
		return boolValue(true), nil
	case "f", "F", "false", "False", "FALSE":
		return boolValue(false), nil
	}
	digits := text[:len(text)-1]
	switch text[len(digits)] {
	case 'i':
		if n, ok := parseInt(digits); ok {
			return Value{Kind: Int, Bits: n}, nil
		}
	case 'u':
		if n, err := strconv.ParseUint(string(digits), 10, 64); err == nil {
			return Value{Kind: Uint, Bits: int64(n)}, nil
		}
	default:
		// Go would also take NaN, Inf, hexadecimal and a plus sign, which line protocol does not have.
		if len(bytes.Trim(text, "0123456789.eE+-")) == 0 && text[0] != '+' {
			if f, err := parseFloat(text); err == nil {
				return floatValue(f), nil
			}
		}
	}
	if text[0] == '-' || text[0] == '.' || isDigit(text[0]) {
		return Value{}, fmt.Errorf("invalid number %.40q", text)
	}
	return Value{}, fmt.Errorf("invalid value %.40q; text needs double quotes", text)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func parseInt(text []byte) (int64, bool) {
	const safeDigits = 19
	var n uint64
	for _, c := range text {
		if !isDigit(c) || len(text) > safeDigits {
			signed, err := strconv.ParseInt(string(text), 10, 64)
			return signed, err == nil && text[0] != '+'
		}
		n = n*10 + uint64(c-'0')
	}
	return int64(n), len(text) > 0 && int64(n) >= 0
}

func parseFloat(text []byte) (float64, error) {
	if f, n := shortDecimal(text); n > 0 && n == len(text) {
		return f, nil
	}
	return strconv.ParseFloat(string(text), 64)
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// shortDecimal reads a number of up to 15 digits from the start of text, and returns its length, or 0.
// The digits and the power of ten are exact as floats, so one division rounds correctly.
func shortDecimal(text []byte) (f float64, length int) {
	var mantissa int64
	i, sign := 0, 1.0
	if len(text) > 0 && text[0] == '-' {
		i, sign = 1, -1
	}
	start := i
	for ; i < len(text) && isDigit(text[i]); i++ {
		mantissa = mantissa*10 + int64(text[i]-'0')
	}
	digits, decimals := i-start, 0
	if i < len(text) && text[i] == '.' {
		for i++; i < len(text) && isDigit(text[i]); i++ {
			mantissa = mantissa*10 + int64(text[i]-'0')
			decimals++
		}
	}
	if digits == 0 || digits+decimals >= len(powersOfTen) {
		return 0, 0
	}
	return sign * float64(mantissa) / powersOfTen[decimals], i
}
