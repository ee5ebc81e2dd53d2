// Package upkeep reads deletes and alterations as HTTP and the commands spell them, and lists datasets for both.
package upkeep

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/query/timeparam"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

var deleteParameters = []string{"from", "to", "where", "timezone", "all", "dryRun"}

func malformed(format string, args ...any) error {
	return schema.Errorf(schema.ErrMalformed, format, args...)
}

// ParseDelete reads the parameters of a delete. One that is unknown, repeated or empty is refused,
// since leaving it out would delete more than was meant.
func ParseDelete(name string, given url.Values, now time.Time) (d store.Delete, err error) {
	for _, parameter := range slices.Sorted(maps.Keys(given)) {
		switch isSwitch := parameter == "all" || parameter == "dryRun"; {
		case !slices.Contains(deleteParameters, parameter):
			return d, malformed("unknown parameter %q; a delete takes %s", parameter, strings.Join(deleteParameters, ", "))
		case len(given[parameter]) > 1:
			return d, malformed("%s is given twice; join conditions with AND in one where", parameter)
		case !isSwitch && strings.TrimSpace(given.Get(parameter)) == "":
			return d, malformed("%s is empty; give it a value, or leave it out", parameter)
		}
	}
	d = store.Delete{Name: name, Where: given.Get("where")}
	d.Timezone, err = timeparam.ParseZone(given.Get("timezone"))
	if err != nil {
		return d, malformed("timezone: %v", err)
	}
	for parameter, bound := range map[string]*time.Time{"from": &d.From, "to": &d.To} {
		if given.Has(parameter) {
			*bound, err = timeparam.Parse(given.Get(parameter), now, cmp.Or(d.Timezone, time.UTC))
		}
		if err != nil {
			return d, malformed("%s: %v", parameter, err)
		}
	}
	d.All, err = isOn(given, "all")
	if err == nil {
		d.DryRun, err = isOn(given, "dryRun")
	}
	return d, err
}

// isOn reads a switch, whose name alone turns it on.
func isOn(given url.Values, name string) (bool, error) {
	if !given.Has(name) {
		return false, nil
	}
	on, err := strconv.ParseBool(cmp.Or(given.Get(name), "true"))
	if err != nil {
		return false, malformed("%s is true or false, not %q", name, given.Get(name))
	}
	return on, nil
}

// ParseAlter reads the parameters of an alteration. One that is repeated adds to its list.
func ParseAlter(name string, given url.Values) (a store.Alter, err error) {
	a = store.Alter{Name: name, Options: map[string]string{}}
	for _, parameter := range slices.Sorted(maps.Keys(given)) {
		switch list := strings.Join(given[parameter], ","); parameter {
		case "dryRun":
			a.DryRun, err = isOn(given, parameter)
		case "drop":
			a.Drop, err = option.ParseList(list)
		case "rename":
			a.Rename, err = parseRenames(list)
		default:
			a.Options[parameter] = list
		}
		if err != nil {
			return a, malformed("%s: %v", parameter, err)
		}
	}
	return a, nil
}

// parseRenames reads OLD:NEW pairs. The last colon divides them, since names from PLCs often hold one.
func parseRenames(list string) (map[string]string, error) {
	pairs, err := option.ParseList(list)
	renames := map[string]string{}
	for _, pair := range pairs {
		at := strings.LastIndexByte(pair, ':')
		if at < 1 || at == len(pair)-1 {
			return nil, malformed("%q is not OLD:NEW", pair)
		}
		if _, twice := renames[pair[:at]]; twice {
			return nil, malformed("%q is renamed twice", pair[:at])
		}
		renames[pair[:at]] = pair[at+1:]
	}
	return renames, err
}
