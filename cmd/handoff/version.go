package main

import (
	"runtime/debug"
	"strings"
)

// version is set when linking. Without that, as under `go install`, it is what Go derives from the commit.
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
