// Package version says which build of parqflow this is.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// A release build sets these with -ldflags -X.
var version, buildTime, source string

// Build describes the program.
type Build struct {
	Version   string
	BuildTime string `json:",omitempty"`
	Source    string `json:",omitempty"`
}

// Current returns what the release build set, or else what Go recorded of the module and its last commit.
func Current() Build {
	var module, committed string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.time" {
				committed = setting.Value
			}
		}
	}
	return Build{cmp.Or(version, module, "(devel)"), cmp.Or(buildTime, committed, "unknown"), cmp.Or(source, "source")}
}

// CreatedBy names the program in a Parquet footer. Java's reader distrusts statistics unless it has this form.
func CreatedBy() string {
	number, isVersion := strings.CutPrefix(Current().Version, "v")
	if !isVersion {
		number = "0.0.0"
	}
	return "parqflow version " + number + " (build toolbox)"
}
