package cli

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/store"
)

// optionFlag is the text of one write option.
type optionFlag string

// Decode takes values that start with a dash, such as -7999. A repeated flag adds to its list,
// since dropping the first of two --key flags would silently merge rows.
func (f *optionFlag) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	text := token.String()
	if token.IsEOL() || token.Type != kong.FlagValueToken && strings.HasPrefix(text, "--") {
		return fmt.Errorf("expected a value")
	}
	if *f != "" {
		text = string(*f) + "," + text
	}
	*f = optionFlag(text)
	return nil
}

// newOptionFlags returns a pointer to a struct with one flag for each of some write options.
func newOptionFlags(settings []option.Setting) any {
	var fields []reflect.StructField
	for _, setting := range settings {
		placeholder := "VALUE"
		if len(setting.Choices) > 0 {
			placeholder = strings.Join(setting.Choices, "|")
		}
		fields = append(fields, reflect.StructField{
			Name: strings.ToUpper(setting.Name[:1]) + setting.Name[1:],
			Type: reflect.TypeFor[optionFlag](),
			Tag:  reflect.StructTag(fmt.Sprintf(`option:%q group:"Write options" placeholder:%q help:%q`, setting.Name, placeholder, setting.Help)),
		})
	}
	return reflect.New(reflect.StructOf(fields)).Interface()
}

// givenOptions returns the text of the flags that were set, by the names of their options.
func givenOptions(flags any) map[string]string {
	given := map[string]string{}
	for field, text := range reflect.ValueOf(flags).Elem().Fields() {
		if text.String() != "" {
			given[field.Tag.Get("option")] = text.String()
		}
	}
	return given
}

func applyOptionFlags(flags any, options *store.Options) error {
	given := givenOptions(flags)
	for _, setting := range options.Settings() {
		if text := given[setting.Name]; text != "" {
			if err := setting.Set(text); err != nil {
				return fmt.Errorf("option %s: %w", setting.Name, err)
			}
		}
	}
	return nil
}

// withFlagNames adds the flags for the options that an error advises, where they are spelled otherwise.
func withFlagNames(err error) error {
	var flags []string
	capitals := regexp.MustCompile("[A-Z]")
	for _, setting := range new(store.Options).Settings() {
		if capitals.MatchString(setting.Name) && strings.Contains(err.Error(), setting.Name) {
			flags = append(flags, setting.Name+" is --"+strings.ToLower(capitals.ReplaceAllString(setting.Name, "-$0")))
		}
	}
	if len(flags) == 0 {
		return err
	}
	return fmt.Errorf("%w (%s)", err, strings.Join(flags, ", "))
}
