package mcp

import (
	"regexp"
	"strconv"

	"golang.org/x/net/idna"
)

const maxToolName = 64

var notInToolName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func nameForModel(name string) string {
	if encoded, err := idna.Punycode.ToASCII(name); err == nil {
		name = encoded
	}
	return notInToolName.ReplaceAllString(name, "-")
}

// Prefix returns the start of the names of a server's tools.
func Prefix(server string) string {
	// The rest is room for the suffix that settles a clash.
	const longest = maxToolName - 4
	prefix := nameForModel(server) + "-"
	return prefix[:min(len(prefix), longest)]
}

// UniqueName cuts a name to what providers accept, and numbers it from 2 while it is taken.
func UniqueName(name string, taken func(string) bool) string {
	unique := name[:min(len(name), maxToolName)]
	for n := 2; taken(unique); n++ {
		suffix := strconv.Itoa(n)
		unique = name[:min(len(name), maxToolName-len(suffix))] + suffix
	}
	return unique
}
