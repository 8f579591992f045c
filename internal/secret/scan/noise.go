package scan

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// minReadable is the shortest run of text in a binary file that can hold a credential. Random bytes rarely have one.
const minReadable = 16

// readableParts returns the runs of text in a binary file, like strings(1). Each stays on its line.
func readableParts(data string) string {
	var parts strings.Builder
	start := 0
	for end := range len(data) + 1 {
		if end < len(data) && isReadable(data[end]) {
			continue
		}
		if run := data[start:end]; len(run) >= minReadable {
			parts.WriteString(run + " ")
		} else if run != "" {
			parts.WriteString(strings.Repeat("\n", strings.Count(run, "\n")))
		}
		start = end + 1
	}
	return parts.String()
}

func isReadable(b byte) bool { return ' ' <= b && b <= '~' || b == '\n' || b == '\r' || b == '\t' }

// setting matches a line that only gives a name its value, as in a .env file.
var setting = lazyregexp.New(`^\s*(export\s+)?[\w.-]+\s*=\s*\S+\s*$`)

// standsOut reports whether a match is a credential even among hashes and encoded data.
func (r rule) standsOut(c candidate) bool {
	if r.ID == genericRule {
		return setting.MatchString(c.line)
	}
	// Some rules take any hash, once their vendor's name is anywhere in the file.
	match := lowerASCII(c.match)
	return slices.ContainsFunc(r.Keywords, func(word string) bool { return strings.Contains(match, word) })
}
