package evidence

import "strings"

// syntax describes just enough of a language to tell its code from its comments and strings.
type syntax struct {
	// line starts a line comment. block means that /* */ comments exist. words means that a line comment can start only
	// at the start of a word, as in a shell.
	line         string
	block, words bool
	// These list the characters that open strings. A string opened by one of quotes ends with its line at the latest,
	// so a misread quote does little harm. long and raw strings may span lines, and raw strings have no escapes.
	quotes, long, raw string
	triple            bool
	// characters means that an apostrophe starts a character literal or no literal at all, as in Rust.
	characters bool
}

// source holds two copies of a file with the same byte offsets. In text, comments are replaced by spaces. In code,
// strings are blanked too.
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
		} else if rest[0] == '\\' {
			i += 2
		} else {
			i++
		}
	}
	return source{string(text), string(code)}
}

// commentAt returns the length of the comment that rest starts with, or 0.
func (s syntax) commentAt(rest string, startsWord bool) int {
	switch {
	case strings.HasPrefix(rest, s.line) && (startsWord || !s.words):
		return lengthTo(rest, 1, "\n", false, false)
	case s.block && strings.HasPrefix(rest, "/*"):
		return lengthTo(rest, 2, "*/", false, false)
	}
	return 0
}

// stringAt returns the length of the string literal that rest starts with, or 0.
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

// lengthTo returns the length of text up to and including the first occurrence of end at or after the offset from. With
// oneLine it stops at the end of the line.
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

// extent widens the declaration between from and to so that it includes its annotations and its body, which it finds by
// their indentation. It does not go back beyond the offset floor.
func (s source) extent(floor, from, to int) (start, end int) {
	indent := indentOf(s.code[from:])
	for start = from; start > floor; start = s.lineStart(start - 1) {
		line := s.code[s.lineStart(start-1):start]
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || indentOf(line) <= indent && !strings.ContainsAny(trimmed[:1], "@#[])") {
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
