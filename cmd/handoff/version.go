package main

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker. If it is not, as with `go install`, it comes from the module's build information.
var version string

func init() {
	if version != "" {
		return
	}
	version = "dev"
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		version = build.Main.Version[1:]
	}
}
