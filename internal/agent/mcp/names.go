package mcp

import (
	"strconv"

	"golang.org/x/net/idna"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const maxToolName = 64

var notInToolName = lazyregexp.New(`[^A-Za-z0-9_-]`)

// nameForModel replaces the characters that providers do not accept in a tool's name.
func nameForModel(name string) string {
	if encoded, err := idna.Punycode.ToASCII(name); err == nil {
		name = encoded
	}
	return notInToolName.ReplaceAllString(name, "-")
}

// Prefix returns the start of the names of a server's tools.
func Prefix(server string) string {
	// Leave four characters for the numeric suffix that UniqueName may add.
	const longest = maxToolName - 4
	prefix := nameForModel(server) + "-"
	return prefix[:min(len(prefix), longest)]
}

// UniqueName shortens a name to the length that providers accept. If the name is taken, it adds a number,
// starting from 2.
func UniqueName(name string, taken func(string) bool) string {
	unique := name[:min(len(name), maxToolName)]
	for n := 2; taken(unique); n++ {
		suffix := strconv.Itoa(n)
		unique = name[:min(len(name), maxToolName-len(suffix))] + suffix
	}
	return unique
}
