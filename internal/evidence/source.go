package evidence

import "strings"

// syntax is enough of a language to tell its code from its comments and strings.
type syntax struct {
	// line starts a comment. With words it does so only at the start of a word.
	line         string
	block, words bool
	// A string in quotes ends with its line at the latest, so that a misread one spoils little. Those in
	// long and raw may span lines, and raw ones have no escapes.
	quotes, long, raw string
	triple            bool
	// characters means that an apostrophe starts a character, or else nothing.
	characters bool
}

// source is a file twice, byte for byte in step: text has spaces for its comments, and code has its strings blanked too.
type source struct{ text, code string }

func (s syntax) read(content string) source {
	content = strings.ReplaceAll(content, "\r\n", "\n")
	text := []byte(content)
	code := []byte(content)
	for i := 0; i < len(content); {
		rest := content[i:]
		startsWord := i == 0 || strings.IndexByte(" \t\n;", content[i-1]) >= 0
		if n := s.commentAt(rest, startsWord); n > 0 {
			for end := i + n; i < end; i++ {
				if text[i] != '\n' {
					text[i] = ' '
					code[i] = ' '
				}
			}
		} else if n := s.stringAt(rest); n > 0 {
			copy(code[i+1:], strings.Repeat(inString, n-1))
			i += n
		} else if i++; rest[0] == '\\' {
			i++
		}
	}
	return source{string(text), string(code)}
}

func (s syntax) commentAt(rest string, startsWord bool) int {
	switch {
	case strings.HasPrefix(rest, s.line) && (startsWord || !s.words):
		return lengthTo(rest, 1, "\n", false, false)
	case s.block && strings.HasPrefix(rest, "/*"):
		return lengthTo(rest, 2, "*/", false, false)
	}
	return 0
}

func (s syntax) stringAt(rest string) int {
	switch quote := rest[:1]; {
	case quote != `"` && quote != "'" && quote != "`":
	case s.triple && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")):
		return lengthTo(rest, 3, rest[:3], true, false)
	case strings.Contains(s.quotes, quote),
		s.characters && (strings.HasPrefix(rest, `'"'`) || strings.HasPrefix(rest, `'\`)):
		return lengthTo(rest, 1, quote, true, true)
	case strings.Contains(s.long+s.raw, quote):
		return lengthTo(rest, 1, quote, quote != s.raw, false)
	}
	return 0
}

// lengthTo measures text up to and including the first end from an offset.
func lengthTo(text string, from int, end string, escapes, oneLine bool) int {
	for i := from; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], end):
			return i + len(end)
		case oneLine && text[i] == '\n':
			return i
		case escapes && text[i] == '\\':
			i++
		}
	}
	return len(text)
}

func (s source) slice(from, to int) source { return source{s.text[from:to], s.code[from:to]} }

func (s source) lineStart(at int) int { return strings.LastIndexByte(s.code[:at], '\n') + 1 }

func (s source) lineEnd(at int) int { return at + lengthTo(s.code[at:], 0, "\n", false, false) }

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// extent finds a declaration's annotations and its body by their indentation. It looks back no further than floor.
func (s source) extent(floor, from, to int) (start, end int) {
	indent := indentOf(s.code[from:])
	for start = from; start > floor; start = s.lineStart(start - 1) {
		line := s.code[s.lineStart(start-1):start]
		if trimmed := strings.TrimSpace(line); trimmed == "" ||
			indentOf(line) <= indent && !strings.ContainsAny(trimmed[:1], "@#[])") {
			break
		}
	}
	for end = s.lineEnd(to); end < len(s.code); end = s.lineEnd(end) {
		line := s.code[end:s.lineEnd(end)]
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "", indentOf(line) > indent, trimmed == "{", trimmed[0] == '#':
			if strings.HasPrefix(trimmed, "#[") && indentOf(line) <= indent {
				return start, end
			}
		case strings.ContainsAny(trimmed[:1], "})]") && strings.ContainsAny(trimmed[len(trimmed)-1:], "{:("):
		case indentOf(line) == indent && (strings.ContainsAny(trimmed[:1], "})") || trimmed == "end"):
			return start, s.lineEnd(end)
		default:
			return start, end
		}
	}
	return start, end
}
