package selection

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
)

func sqlName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// sqlText spells the characters that a clipboard or a terminal would change as calls.
func sqlText(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if spelled := unsafeInSQL.Replace(quoted); spelled != quoted {
		return "(" + spelled + ")"
	}
	return quoted
}

var unsafeInSQL = strings.NewReplacer("\x00", "' || chr(0) || '", "\n", "' || chr(10) || '", "\r", "' || chr(13) || '")

// SQL is a query for DuckDB that gives the selection's rows from the published files in the data folder dir.
func (s *Selection) SQL(dir string) (string, error) {
	if err := s.checkNamesForSQL(); err != nil {
		return "", err
	}
	outputs, conditions, order := s.plainSQL(), s.conditionsSQL(), ""
	if s.Every > 0 {
		outputs, conditions = s.bucketsSQL(), append(conditions, s.hasReadingSQL())
		order = "\nGROUP BY ALL\nORDER BY ALL"
	} else if s.NoTime == nil {
		order = "\nORDER BY " + sqlName(s.TimeColumn)
	}
	sql := "SELECT " + strings.Join(outputs, ",\n  ") + "\nFROM " + s.sourceSQL(dir)
	if conditions != nil {
		sql += "\nWHERE " + strings.Join(conditions, "\n  AND ")
	}
	return sql + order + ";", nil
}

func (s *Selection) checkNamesForSQL() error {
	seen := map[string]string{}
	for _, f := range s.Columns {
		if other, found := seen[strings.ToLower(f.Name)]; found {
			return schema.Errorf(schema.ErrUnusable, "DuckDB ignores letter case, so it cannot tell the columns %q and %q apart; rename one of them", other, f.Name)
		}
		seen[strings.ToLower(f.Name)] = f.Name
	}
	if len(s.Files) == 0 {
		return schema.Errorf(schema.ErrUnusable, "%s has no file for DuckDB to read", s.Name)
	}
	return nil
}

func (s *Selection) plainSQL() []string {
	names := s.plainColumns()
	if names == nil {
		return []string{"*"}
	}
	for i, name := range names {
		names[i] = sqlName(name)
	}
	return []string{strings.Join(names, ", ")}
}

func (s *Selection) conditionsSQL() (conditions []string) {
	bound := func(operator string, at time.Time) {
		literal := at.UTC().Format("TIMESTAMPTZ '2006-01-02 15:04:05.999999Z'")
		if s.HasWallClock() {
			literal = at.UTC().Format("TIMESTAMP '2006-01-02 15:04:05.999999'")
		}
		if !at.IsZero() {
			conditions = append(conditions, sqlName(s.TimeColumn)+" "+operator+" "+literal)
		}
	}
	bound(">=", s.From)
	bound("<", s.To)
	for _, f := range s.filters {
		conditions = append(conditions, f.sql())
	}
	return conditions
}

func (s *Selection) bucketsSQL() []string {
	width, zone, when := fmt.Sprintf("%d seconds", s.Every/time.Second), "", sqlName(s.TimeColumn)
	if s.Every >= day {
		width = fmt.Sprintf("%d days", s.Every/day)
	}
	if !s.HasWallClock() {
		zone = ", " + sqlText(s.Zone.String())
	}
	outputs := []string{fmt.Sprintf("time_bucket(INTERVAL '%s', %s%s) AS %[2]s", width, when, zone)}
	for _, name := range s.By {
		outputs = append(outputs, sqlName(name))
	}
	for _, f := range s.Readings() {
		outputs = append(outputs, s.functionSQL(f)+" AS "+sqlName(s.ResultName(f.Name)))
	}
	return outputs
}

// readingSQL is a column with null for NaN, which the functions of a query pass over.
func readingSQL(f schema.Field) string {
	if isFloat(f.Type) {
		return "nullif(" + sqlName(f.Name) + ", 'NaN')"
	}
	return sqlName(f.Name)
}

func (s *Selection) functionSQL(f schema.Field) string {
	value := readingSQL(f)
	switch s.function {
	case "count":
		return "nullif(count(" + value + "), 0)"
	case "median":
		return "median(" + value + "::DOUBLE)"
	// Of readings with the same time, the greatest counts.
	case "first":
		return fmt.Sprintf("any_value(%s ORDER BY %s, %[1]s DESC)", value, "readings."+sqlName(s.TimeColumn))
	case "last":
		return fmt.Sprintf("any_value(%s ORDER BY %s DESC, %[1]s DESC)", value, "readings."+sqlName(s.TimeColumn))
	}
	return s.function + "(" + value + ")"
}

// hasReadingSQL leaves out the buckets with no reading, as a query does.
func (s *Selection) hasReadingSQL() string {
	var tests []string
	for _, f := range s.Readings() {
		tests = append(tests, readingSQL(f)+" IS NOT NULL")
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}

// sourceSQL reads the folders' values from the files' names. DuckDB's own reading of them would add the columns
// date and hour, and put a folder's value in the place of a stored column.
func (s *Selection) sourceSQL(dir string) string {
	read := "read_parquet([" + strings.Join(s.globsSQL(dir), ", ") + "], union_by_name = true, hive_partitioning = false"
	folders := s.Columns[len(s.Fields):]
	if len(folders) == 0 {
		return read + ") AS readings"
	}
	columns := "* EXCLUDE (parqflow_file)"
	for _, f := range folders {
		folder := sqlText(`.*[/\\]` + regexp.QuoteMeta(paths.Escape(f.Name)) + `=([^/\\]*)[/\\]`)
		columns += fmt.Sprintf(",\n    nullif(nullif(url_decode(regexp_extract(parqflow_file, %s, 1)), ''), '__HIVE_DEFAULT_PARTITION__') AS %s", folder, sqlName(f.Name))
	}
	return "(SELECT " + columns + "\n  FROM " + read + ", filename = 'parqflow_file')) AS readings"
}

var inGlob = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// globsSQL has a pattern for each form of the files' names, so the query finds later partitions and no other dataset.
func (s *Selection) globsSQL(dir string) (globs []string) {
	asked, root := strings.Split(s.Name, "/"), inGlob.Replace(filepath.ToSlash(dir))
	for _, file := range s.Files {
		parts := strings.Split(file.Name, "/")
		for i, part := range parts {
			name, _, isFolder := strings.Cut(part, "=")
			parts[i] = inGlob.Replace(part)
			if isFolder && i < len(parts)-1 && !slices.Contains(asked, part) {
				parts[i] = inGlob.Replace(name) + "=*"
			}
		}
		glob := strings.Join(parts, "/")
		if !filepath.IsAbs(file.Name) {
			glob = path.Join(root, glob)
		}
		globs = append(globs, sqlText(glob))
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}
