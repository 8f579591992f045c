package repoconfig

import (
	"fmt"
	"strings"
	"unicode"
)

// letters returns only the letters of a key, in lower case, so that allowed-tools, allowedTools and Allowed_Tools
// compare equal.
func letters(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
}

// withinEdits reports whether at most n insertions, deletions, changes or swaps turn a into b.
func withinEdits(n int, a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	if a == "" || b == "" || n == 0 {
		return len(a)+len(b) <= n
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(n-1, a[1:], b) || withinEdits(n-1, a, b[1:]) || withinEdits(n-1, a[1:], b[1:]) ||
		swapped && withinEdits(n-1, a[2:], b[2:])
}

// splitOutsideBrackets splits text at commas and line ends, and drops empty parts. It keeps "*.{c,h}" and "Bash(git
// add:*)" whole.
func splitOutsideBrackets(text string) []string {
	var parts []string
	depth := 0
	start := 0
	for i, r := range text + "\n" {
		switch {
		case r == '{' || r == '(':
			depth++
		case r == '}' || r == ')':
			depth = max(depth-1, 0)
		case r == '\n' || depth == 0 && r == ',':
			if part := strings.TrimSpace(text[start:i]); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		}
	}
	return parts
}

// quoted lists the first few names for a message.
func quoted(names ...string) string {
	const shown = 8
	var parts []string
	for _, name := range names[:min(len(names), shown)] {
		parts = append(parts, fmt.Sprintf("%.80q", name))
	}
	if len(names) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(parts, ", ")
}
