package option

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/internal/charset"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
)

// Setting is one option as users spell it: a node property, a query parameter and a flag.
type Setting struct {
	Name, Help, Default string
	Choices             []string
	// Set parses text into the option. Empty text restores the default.
	Set func(text string) error
}

// Settings lists the options. Their Set functions write to o.
func (o *Options) Settings() []Setting {
	onInvalid := []string{SkipRow: "skip", NullCell: "null", FailBatch: "fail"}
	formats, words := FormatNames, []string{"sort", "keep"}
	return []Setting{
		{Name: "key", Help: "Dedupe on: the columns that identify a row.", Set: into(&o.Key, parseNames)},
		{Name: "schema", Help: "name:type,... Fixes names, order and types; other incoming fields are dropped.", Set: into(&o.Schema, parseFields)},
		{Name: "types", Help: "name:type,... for some columns; the rest are inferred.", Set: into(&o.Types, parseFields)},
		{Name: "fields", Help: "The incoming fields to keep, in order, with inferred types.", Set: into(&o.Fields, parseNames)},
		{Name: "onInvalid", Help: "For a row with an invalid value: skip it, keep it with that cell null, or fail the batch.", Default: "skip", Choices: onInvalid,
			Set: into(&o.OnInvalid, func(text string) (OnInvalid, error) {
				i, err := choose(text, onInvalid)
				return OnInvalid(i), err
			})},
		{Name: "nullValues", Help: "Values that mean no reading, such as unavailable,-7999.", Set: into(&o.NullValues, ParseList)},
		{Name: "timeColumn", Help: "The column with the row's time. Naming a column of epoch numbers makes it a timestamp.", Set: into(&o.TimeColumn, verbatim)},
		{Name: "timeFrom", Help: "Columns to join into the new column that timeColumn names, such as Date,Time.", Set: into(&o.TimeFrom, parseNames)},
		{Name: "timezone", Help: "The zone of times that state none, such as Europe/Berlin or +01:00.", Set: o.setTimezone},
		{Name: "timeFormat", Help: "How times are spelled: a pattern such as %d/%m/%Y %H:%M, or " + strings.Join(clock.FormatNames(), ", ") + ".", Set: into(&o.TimeFormat, checked(clock.NewFormat))},
		{Name: "rows", Help: "The path to the array of rows inside a JSON envelope, such as values.", Set: into(&o.Rows, verbatim)},
		{Name: "splitValue", Help: "A column whose type varies by tag: numbers stay in it, the rest go to NAME_text. * does so wherever a value does not fit.", Set: into(&o.SplitValue, checked(parseNames))},
		{Name: "topicColumn", Help: "Add the message's topic under this name.", Set: into(&o.TopicColumn, verbatim)},
		{Name: "receivedColumn", Help: "Add the time of arrival under this name.", Set: into(&o.ReceivedColumn, verbatim)},
		{Name: "inputFormat", Help: "The input's format, where it should not be guessed.", Default: formats[0], Choices: formats,
			Set: into(&o.InputFormat, func(text string) (string, error) {
				i, err := choose(text, formats)
				return formats[i], err
			})},
		{Name: "encoding", Help: "The character set of text, such as utf-8, utf-16le or windows-1250.", Set: into(&o.Encoding, parseEncoding)},
		{Name: "delimiter", Help: "CSV: the character between fields, or comma, semicolon, tab, pipe or space.", Set: into(&o.Delimiter, parseDelimiter)},
		{Name: "decimal", Help: "CSV: the decimal mark, point or comma.", Set: into(&o.Decimal, parseDecimal)},
		{Name: "headerRow", Help: "CSV and XLSX: the row with the column names, counted from 1, or none.", Set: into(&o.HeaderRow, parseRowOrNone)},
		{Name: "dataRow", Help: "CSV and XLSX: the first row of data, counted from 1.", Set: into(&o.DataRow, parseRowNumber)},
		{Name: "footerRows", Help: "CSV and XLSX: how many rows at the end are notes or totals, or none.", Set: into(&o.FooterRows, parseRowOrNone)},
		{Name: "words", Help: "CSV and XLSX: sort words among numbers into nulls and NAME_text, or keep them as values.", Default: words[0], Choices: words,
			Set: into(&o.KeepWords, func(text string) (bool, error) {
				i, err := choose(text, words)
				return i == 1, err
			})},
		{Name: "sheet", Help: "XLSX: the name of the sheet to read instead of the first.", Set: into(&o.Sheet, verbatim)},
	}
}

func (o *Options) setTimezone(text string) error {
	o.order = nil
	if text != "" {
		o.order = &clock.Arrivals{}
	}
	return into(&o.Timezone, clock.Zone)(text)
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		var value T
		if text != "" {
			value, err = parse(text)
			if err != nil {
				return err
			}
		}
		*field = value
		return nil
	}
}

func verbatim(text string) (string, error) { return text, nil }

// checked keeps an option as text once parse has accepted it.
func checked[T any](parse func(string) (T, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		_, err := parse(text)
		return text, err
	}
}

func choose(text string, choices []string) (int, error) {
	if i := slices.Index(choices, strings.ToLower(text)); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%s is not one of %s", fault.Quote(text), strings.Join(choices, ", "))
}

// ParseList splits a list option: items between commas, or a JSON array where an item holds a comma or is empty.
func ParseList(text string) ([]string, error) {
	var items []string
	var array []json.RawMessage
	if json.Unmarshal([]byte(text), &array) != nil || array == nil {
		for item := range strings.SplitSeq(text, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	}
	for _, raw := range array {
		item, err := listItem(raw)
		if err != nil {
			return nil, fmt.Errorf("list item %s: %w", raw, err)
		}
		items = append(items, item)
	}
	return items, nil
}

func listItem(raw json.RawMessage) (item string, err error) {
	switch raw[0] {
	case '"':
		err = json.Unmarshal(raw, &item)
		return item, err
	case '{':
		var field struct{ Name, Type string }
		err = json.Unmarshal(raw, &field)
		return field.Name + ":" + field.Type, err
	}
	return string(raw), nil
}

func parseNames(text string) ([]string, error) {
	names, err := ParseList(text)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("column %q is named twice", name)
		}
	}
	return names, err
}

// parseFields reads a list of name:type.
func parseFields(text string) ([]columnar.Field, error) {
	items, err := ParseList(text)
	var fields []columnar.Field
	for _, item := range items {
		colon := strings.LastIndexByte(item, ':')
		if colon <= 0 {
			return nil, fmt.Errorf(`%s is not name:type; where a name holds a comma, give a JSON array such as ["a, b:double"]`, fault.Quote(item))
		}
		name, typeName := strings.TrimSpace(item[:colon]), strings.TrimSpace(item[colon+1:])
		t, known := columnar.TypeNamed(typeName)
		if !known {
			return nil, fmt.Errorf("column %q has the unknown type %q. Types: %s", name, typeName, strings.Join(columnar.TypeNames[columnar.Boolean:columnar.Foreign], ", "))
		}
		if columnar.IndexOf(fields, name) >= 0 {
			return nil, fmt.Errorf("column %q is named twice", name)
		}
		fields = append(fields, columnar.Field{Name: name, Type: t, Declared: true})
	}
	return fields, err
}

func parseEncoding(text string) (string, error) {
	_, err := charset.Named(nil, text)
	return text, err
}

var markNames = map[string]byte{"comma": ',', "semicolon": ';', "tab": '\t', `\t`: '\t', "pipe": '|', "space": ' ', "point": '.', "dot": '.'}

func parseDelimiter(text string) (byte, error) {
	if mark, named := markNames[strings.ToLower(text)]; named {
		return mark, nil
	}
	if len(text) != 1 || strings.Contains("\"\r\n", text) {
		return 0, fmt.Errorf("%s is not one ASCII character, nor comma, semicolon, tab, pipe or space", fault.Quote(text))
	}
	return text[0], nil
}

func parseDecimal(text string) (byte, error) {
	if mark, _ := parseDelimiter(text); mark == '.' || mark == ',' {
		return mark, nil
	}
	return 0, fmt.Errorf("%s is not point or comma", fault.Quote(text))
}

func parseRowOrNone(text string) (int, error) {
	if text == "0" || strings.EqualFold(text, "none") {
		return None, nil
	}
	return parseRowNumber(text)
}

func parseRowNumber(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s is not a row number, counted from 1", fault.Quote(text))
	}
	return n, nil
}

const (
	FormatAuto = "auto"
	FormatJSON = "json"
	FormatCSV  = "csv"
	FormatXLSX = "xlsx"
)

// FormatNames lists the values of the inputFormat option.
var FormatNames = []string{FormatAuto, FormatJSON, FormatCSV, FormatXLSX}
