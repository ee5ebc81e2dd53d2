package option_test

import (
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/option"
)

func TestLists(t *testing.T) {
	for text, want := range map[string][]string{
		"a, b,":                         {"a", "b"},
		`["a, b", "", -7999]`:           {"a, b", "", "-7999"},
		"[W/m^2],x":                     {"[W/m^2]", "x"},
		"null":                          {"null"},
		`[{"name":"a","type":"INT64"}]`: {"a:INT64"},
	} {
		if got, err := option.ParseList(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestBadSettingsSayWhatIsAllowed(t *testing.T) {
	for pair, says := range map[string]string{
		"key=a,a": "twice", "schema=a": "name:type", "types=a:integer": "int64", "types=a:int64,a:double": "twice", "onInvalid=drop": "skip, null, fail",
		"timezone=Berlin": "Europe/Berlin", "timeFormat=dd.MM.yyyy": "%d", "timeFormat=%H:%M": "year", "inputFormat=xml": "csv", "encoding=ebcdic": "utf-8",
		"delimiter=;;": "one ASCII character", "decimal=;": "point or comma", "headerRow=-2": "from 1", "dataRow=x": "from 1",
	} {
		name, text, _ := strings.Cut(pair, "=")
		settings := new(option.Options).Settings()
		err := settings[slices.IndexFunc(settings, func(s option.Setting) bool { return s.Name == name })].Set(text)
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", pair, err)
		}
	}
}

func TestEmptyTextRestoresEveryDefault(t *testing.T) {
	texts, _ := url.ParseQuery("key=a&schema=a:json&types=b:date&fields=a&onInvalid=fail&nullValues=x&timeColumn=t&timeFrom=a&timezone=UTC&timeFormat=dmy&rows=r&splitValue=v" +
		"&topicColumn=c&receivedColumn=d&inputFormat=csv&encoding=utf-8&delimiter=tab&decimal=comma&headerRow=none&dataRow=2&sheet=s&footerRows=1&words=keep")
	o := &option.Options{}
	for _, setting := range o.Settings() {
		if err := setting.Set(texts.Get(setting.Name)); err != nil {
			t.Fatalf("%s: %v", setting.Name, err)
		}
	}
	value := reflect.ValueOf(o).Elem()
	for i := range value.NumField() {
		if name := value.Type().Field(i).Name; value.Field(i).IsZero() && name != "Limits" {
			t.Errorf("no setting reaches %s", name)
		}
	}
	for _, setting := range o.Settings() {
		if err := setting.Set(""); err != nil {
			t.Errorf("%s: %v", setting.Name, err)
		}
	}
	if !value.IsZero() {
		t.Errorf("got %+v", o)
	}
}
