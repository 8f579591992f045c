package repoconfig

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

const (
	maxAliases = 16
	fixYAML    = "Write each setting as key: value, indent with spaces, and quote text that holds punctuation."
)

// parseHeader parses frontmatter as YAML. If that fails, it quotes the broken values that can only be text, and tries
// again. repaired lists their lines. Line numbers count from the first line of the frontmatter.
func parseHeader(lines []string) (values map[string]any, repaired []int, p *problem) {
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "<<<<<<<") }); i >= 0 {
		return nil, nil, &problem{i + 1, "the frontmatter holds a merge conflict", "Resolve it."}
	}
	values, p = parseYAML(lines)
	if p == nil {
		return values, nil, nil
	}
	lines = slices.Clone(lines)
	for start, end := 0, 0; start < len(lines); start = end {
		for end = start + 1; end < len(lines); end++ {
			if key, _ := keyOf(lines[end]); key != "" {
				break
			}
		}
		if quoteText(lines[start:end]) {
			repaired = append(repaired, start+1)
		}
	}
	if repaired == nil {
		return nil, nil, p
	}
	values, p = parseYAML(lines)
	return values, repaired, p
}

// quoteText rewrites a broken entry in place as a quoted string, and reports whether it did. It refuses if the string
// could absorb a list of tools, which would then limit nothing.
func quoteText(entry []string) bool {
	key, first := keyOf(entry[0])
	isGlobs := key == "applyTo"
	isStar := strings.TrimSpace(first) == "*" && key == "allowed-tools"
	if !isGlobs && !isStar &&
		!slices.Contains([]string{"name", "description", "argument-hint", "compatibility", "license"}, key) {
		return false
	}
	if _, p := parseYAML(entry); p == nil {
		return false
	}
	var parts []string
	for i, line := range append([]string{first}, entry[1:]...) {
		line = strings.TrimSpace(line)
		word := line[:strings.IndexAny(line+" ", " \t:=[")]
		switch {
		case line == "" || line[0] == '#':
		case isGlobs:
			for _, glob := range splitOutsideBrackets(trimPair(strings.TrimPrefix(line, "- "), "[]")) {
				parts = append(parts, trimPair(glob, `""`, `''`)+",")
			}
		case i > 0 && resemblesTools(word), strings.Contains(line, "tools: ["):
			return false
		default:
			parts = append(parts, line)
		}
	}
	clear(entry)
	entry[0] = key + ": " + strconv.Quote(trimPair(strings.Join(parts, " "), `""`, `''`))
	return true
}

func trimPair(text string, pairs ...string) string {
	for _, pair := range pairs {
		if len(text) >= 2 && text[0] == pair[0] && text[len(text)-1] == pair[1] {
			return text[1 : len(text)-1]
		}
	}
	return text
}

func parseYAML(lines []string) (values map[string]any, p *problem) {
	defer func() {
		// The YAML parser panics on some odd input, and one file must not crash the process.
		if recover() != nil {
			values = nil
			p = &problem{1, "the frontmatter is not valid YAML", fixYAML}
		}
	}()
	source := strings.Join(lines, "\n") + "\n"
	if p := exceedsYAMLLimits(lexer.Tokenize(source)); p != nil {
		return nil, p
	}
	err := yaml.Unmarshal([]byte(source), &values)
	if err == nil {
		return values, nil
	}
	line := 1
	message := err.Error()
	if located, ok := errors.AsType[yaml.Error](err); ok {
		line = min(located.GetToken().Position.Line, len(lines))
		message = located.GetMessage()
	}
	return nil, &problem{line, fmt.Sprintf("the frontmatter is not valid YAML: %.200s", message), fixYAML}
}

// exceedsYAMLLimits refuses YAML with too many aliases or too deep nesting, before the parser spends time on it.
func exceedsYAMLLimits(tokens token.Tokens) *problem {
	var aliases, brackets int
	var columns []int // The column at which each open block starts.
	for _, t := range tokens {
		switch t.Type {
		case token.AliasType:
			aliases++
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			start := t
			if t.Type == token.MappingValueType && t.Prev != nil {
				start = t.Prev
			}
			if brackets == 0 {
				outer, _ := slices.BinarySearch(columns, start.Position.Column)
				columns = append(columns[:outer], start.Position.Column)
			}
		}
		if aliases > maxAliases {
			return &problem{
				t.Position.Line,
				fmt.Sprintf("the frontmatter has more than %d YAML aliases", maxAliases),
				"Write the values out, and quote those that start with *.",
			}
		}
		if brackets+len(columns) > maxNesting {
			return &problem{
				t.Position.Line,
				fmt.Sprintf("the frontmatter is nested more than %d deep", maxNesting),
				"Flatten it.",
			}
		}
	}
	return nil
}
