// Package version says which build of parqflow this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// Number is that of the release. The changelog and testdata/stored have an entry for it.
const Number = "1.1.0"

// A release build sets this with -ldflags -X.
var source string

// Build describes the program.
type Build struct {
	Version   string
	BuildTime string `json:",omitempty"`
	Source    string `json:",omitempty"`
}

// Current returns the version, with what Go recorded of the last commit.
func Current() Build {
	var committed string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.time" {
				committed = setting.Value
			}
		}
	}
	return Build{"v" + Number, cmp.Or(committed, "unknown"), cmp.Or(source, "source")}
}

// CreatedBy names the program, and its part that wrote a file, in a Parquet footer.
// Java's reader distrusts statistics unless it has this form.
func CreatedBy(part string) string {
	return "parqflow version " + Number + " (build " + part + ")"
}
