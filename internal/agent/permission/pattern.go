package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxPatternBytes = 4096

// Pattern is one rule: KIND, or KIND(ARGUMENT).
type Pattern struct {
	written, kind string
	// words are the first words of a shell command. open means that more arguments may follow them.
	words []string
	open  bool

	path         string
	site         site
	server, tool string
}

// String returns the pattern as it was written.
func (p Pattern) String() string { return p.written }

// coversAll reports whether the pattern is the bare name of a kind.
func (p Pattern) coversAll(kind string) bool { return p.kind == kind && p.written == kind }

// Parse reads comma-separated lists of patterns, such as "write, shell(go:*)".
func Parse(lists ...string) ([]Pattern, error) {
	var patterns []Pattern
	for _, list := range lists {
		for _, written := range splitList(list) {
			written = strings.TrimSpace(written)
			if written == "" {
				continue
			}
			pattern, err := parsePattern(written)
			if err != nil {
				return nil, fmt.Errorf("permission pattern %s: %w", quoted(written), err)
			}
			patterns = append(patterns, pattern)
		}
	}
	return patterns, nil
}

// splitList splits at the commas and line breaks that are outside parentheses.
func splitList(list string) (items []string) {
	depth := 0
	start := 0
	for i, c := range list {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case (c == ',' || c == '\n') && depth <= 0:
			items = append(items, list[start:i])
			start = i + 1
		}
	}
	return append(items, list[start:])
}

func parsePattern(written string) (p Pattern, err error) {
	if len(written) > maxPatternBytes {
		return p, fmt.Errorf("it is over %d bytes; shorten it", maxPatternBytes)
	}
	kind, argument, hasArgument := strings.Cut(written, "(")
	argument, closed := strings.CutSuffix(argument, ")")
	kind = strings.TrimSpace(kind)
	argument = strings.TrimSpace(argument)
	meant := kindMeant(kind)
	switch {
	case hasArgument && (!closed || strings.Count(argument, "(") != strings.Count(argument, ")")):
		return p, errors.New("it must end with the parenthesis that closes its argument, as in shell(git:*)")
	case hasArgument && (argument == "" || argument == "*"):
		return p, fmt.Errorf("write %s, with no parentheses, to match the whole kind", kind)
	case meant != MCP && meant != kind:
		return p, fmt.Errorf("%s is not a kind of permission; write %s", kind, meant)
	case kind == "" || strings.ContainsAny(kind, " \t*:/)'\""):
		return p, errors.New("write shell(COMMAND), read(PATH), write(PATH), url(HOST) or SERVER(TOOL), " +
			"with commas between patterns")
	default:
		p = Pattern{written: written, kind: meant}
	}
	switch {
	case p.kind == MCP:
		p.server = kind
		p.tool = argument
		if strings.ContainsAny(argument, "*,() ") {
			err = fmt.Errorf("name one tool in each pattern, or write %s for all of the server's tools", kind)
		}
	case !hasArgument:
	case p.kind == Shell:
		p.words, p.open, err = parseCommandPattern(argument)
	case p.kind == URL:
		p.site, err = parseSitePattern(argument)
	default:
		p.path, err = parsePathPattern(argument)
	}
	return p, err
}

// kindMeant returns the kind of permission that a name probably means. It catches synonyms and typos, which would
// otherwise be taken for an MCP server's name and make a deny rule match nothing.
func kindMeant(name string) string {
	switch strings.ToLower(name) {
	case "shell", "bash", "sh", "powershell", "execute":
		return Shell
	case "read", "view", "grep", "glob":
		return Read
	case "write", "edit", "create", "apply_patch":
		return Write
	case "url", "web_fetch", "webfetch":
		return URL
	}
	// Any name that is not close to a kind is an MCP server's.
	for _, kind := range []string{Shell, Read, Write} {
		if isTypoOf(strings.ToLower(name), kind) {
			return kind
		}
	}
	return MCP
}

// isTypoOf reports whether a word is the kind with one letter added or removed, or with its letters in another order.
func isTypoOf(word, kind string) bool {
	for i := range len(word) + 1 {
		hasExtra := i > 0 && i < len(word) && word[:i]+word[i+1:] == kind
		lacksOne := i < len(kind) && kind[:i]+kind[i+1:] == word
		if hasExtra || lacksOne {
			return true
		}
	}
	return slices.Equal(slices.Sorted(slices.Values([]byte(word))), slices.Sorted(slices.Values([]byte(kind))))
}

func parseCommandPattern(argument string) (words []string, open bool, err error) {
	stem, open := strings.CutSuffix(argument, ":*")
	if !open {
		stem, open = strings.CutSuffix(argument, " *")
	}
	for parsed, err := range syntax.NewParser().WordsSeq(strings.NewReader(stem)) {
		if err != nil {
			return nil, false, errors.New("name one command, with no pipes, lists or redirections; " +
				"give each command its own pattern")
		}
		w := evaluate(parsed.Parts, nil)
		if !w.exact() {
			return nil, false, errors.New("variables and wildcards are not matched; " +
				"end with :* to match any arguments, as in shell(git:*)")
		}
		words = append(words, w.text)
	}
	if len(words) == 0 {
		return nil, false, errors.New("name a command, as in shell(git:*)")
	}
	isSubcommand := len(words) == 2 && (words[0] == "git" || words[0] == "gh")
	return words, open || len(words) == 1 || isSubcommand, nil
}

func parsePathPattern(argument string) (string, error) {
	path := strings.TrimSuffix(strings.TrimSuffix(argument, "/**"), "/*")
	if path == "" || strings.Contains(path, "*") {
		return "", errors.New("paths take no wildcards; name a file, or a directory to cover all that is below it")
	}
	return path, nil
}

// flagWith returns flag=value, quoted so that it can be pasted into a shell, or "" if that is not possible.
func flagWith(flag, value string) string {
	if len(value) > maxPatternBytes {
		return ""
	}
	if safe, err := syntax.Quote(value, syntax.LangBash); err == nil {
		return flag + "=" + safe
	}
	return ""
}
