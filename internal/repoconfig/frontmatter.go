package repoconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const maxFrontmatterSize = 32 << 10

// sections is a Markdown file, split into its frontmatter and its body. Line numbers start at 1.
type sections struct {
	hasHeader            bool
	unopened             bool // The first --- is missing.
	header               []string
	body                 string
	headerLine, bodyLine int
}

var keyPattern = lazyregexp.New(`^["']?([\w$][\w$-]*)["']?[ \t]*:`)

// keyOf returns the key that starts a line, if one does, and what follows its colon.
func keyOf(line string) (key, value string) {
	match := keyPattern.FindStringSubmatch(line)
	if match == nil {
		return "", ""
	}
	return match[1], line[len(match[0]):]
}

func isDelimiter(line string) bool {
	line = strings.TrimRight(line, " \t\u00a0")
	return len(line) >= 3 && strings.Trim(line, "-") == ""
}

func isFence(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

func hasText(line string) bool { return strings.TrimSpace(line) != "" }

// inFence reports for each line whether it belongs to a code block.
func inFence(lines []string) []bool {
	inside := make([]bool, len(lines))
	opener := ""
	for i, line := range lines {
		line = strings.TrimSpace(line)
		inside[i] = opener != "" || isFence(line)
		switch {
		case opener == "" && isFence(line):
			opener = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
		case opener != "" && strings.HasPrefix(line, opener) && strings.Trim(line, opener[:1]) == "":
			opener = ""
		}
	}
	return inside
}

// unfenced removes a code fence around a whole file, which pasting from a chat often leaves. It blanks the two lines,
// so that the other lines keep their numbers.
func unfenced(text string) string {
	lines := strings.Split(strings.TrimRight(text, " \t\r\n"), "\n")
	first := slices.IndexFunc(lines, hasText)
	if first < 0 || !isFence(lines[first]) {
		return text
	}
	lines[first] = ""
	if last := len(lines) - 1; isFence(lines[last]) {
		lines[last] = ""
	}
	return strings.Join(lines, "\n")
}

// splitFrontmatter splits text into frontmatter and body. The lines of text must end in line feeds.
func splitFrontmatter(text string) (sections, *problem) {
	plain := sections{body: text, bodyLine: 1}
	lines := strings.Split(unfenced(text), "\n")
	start := slices.IndexFunc(lines, hasText)
	if start < 0 {
		return plain, nil
	}
	firstKey, _ := keyOf(lines[start])
	unopened := slices.Contains([]string{"name", "description", "tools", "model", "applyTo", "excludeAgent"}, firstKey)
	if !unopened {
		if !isDelimiter(strings.TrimSpace(lines[start])) {
			return plain, nil
		}
		start++
	}
	length := slices.IndexFunc(lines[start:], func(line string) bool { return isDelimiter(line) || line == "..." })
	if length < 0 {
		return sections{}, &problem{start, "the frontmatter is never closed", "Put a line of --- before and after it."}
	}
	end := start + length
	if len(strings.Join(lines[start:end], "\n")) > maxFrontmatterSize {
		return sections{}, &problem{
			start,
			fmt.Sprintf("the frontmatter is larger than %d KiB", maxFrontmatterSize>>10),
			"Move text into the body.",
		}
	}
	return sections{
		hasHeader: true, unopened: unopened,
		header: lines[start:end], headerLine: start + 1,
		body: strings.Join(lines[end+1:], "\n"), bodyLine: end + 2,
	}, nil
}
