// Package highlight finds the comments, strings, numbers and keywords in lines of code. It runs in linear time, and
// adds nothing to the program's start-up.
package highlight

import (
	"path"
	"strings"
)

// Kind is what a span of code is. Plain code has none.
type Kind string

// The kinds.
const (
	Comment Kind = "comment"
	String  Kind = "string"
	Literal Kind = "literal"
	Keyword Kind = "keyword"
	// Name is a function that is called or declared, a key, a tag or a shell variable.
	Name Kind = "name"
)

// Span is part of a line. A line's spans add up to all of it.
type Span struct {
	Kind Kind
	Text string
}

// Scanner reads a file's lines in order. A copy continues independently from the same state. The zero Scanner
// highlights nothing.
type Scanner struct {
	language *language
	// open is the comment or string that the last line left unfinished.
	open *region
}

// For returns a scanner for the language that a file's name suggests.
func For(file string) Scanner {
	name := strings.ToLower(path.Base(file))
	if known := languages()[name]; known != nil {
		return Scanner{language: known}
	}
	return Scanner{language: languages()[path.Ext(name)]}
}

// OrScript picks the language from a "#!" first line, if the file's name did not suggest one.
func (s Scanner) OrScript(firstLine string) Scanner {
	if s.language != nil || !strings.HasPrefix(firstLine, "#!") {
		return s
	}
	for _, word := range strings.Fields(firstLine) {
		if known := languages()["#!"+strings.TrimRight(path.Base(word), "0123456789.")]; known != nil {
			return Scanner{language: known}
		}
	}
	return s
}

// Line splits the next line.
func (s *Scanner) Line(line string) (spans []Span) {
	if s.language == nil {
		return []Span{{Text: line}}
	}
	plainFrom := 0
	for at := 0; at < len(line); {
		kind, end := s.next(line, at)
		if kind != "" {
			if plainFrom < at {
				spans = append(spans, Span{Text: line[plainFrom:at]})
			}
			spans = append(spans, Span{kind, line[at:end]})
			plainFrom = end
		}
		at = end
	}
	if plainFrom < len(line) {
		spans = append(spans, Span{Text: line[plainFrom:]})
	}
	return spans
}

// next returns the token that starts at a byte of the line, and where it ends.
func (s *Scanner) next(line string, at int) (Kind, int) {
	if s.open != nil {
		return s.finish(s.open, line, at)
	}
	l := s.language
	for i := range l.regions {
		if r := &l.regions[i]; r.startsAt(line, at) {
			return s.finish(r, line, at+len(r.start))
		}
	}
	end := at
	if strings.IndexByte(l.sigils, line[at]) >= 0 {
		end++
	}
	for end < len(line) && (isWordByte(line[end]) || end > at && strings.IndexByte(l.joiners, line[end]) >= 0) {
		end++
	}
	if end == at {
		return "", at + 1
	}
	return l.kindOf(line, at, end), end
}

func (s *Scanner) finish(r *region, line string, at int) (Kind, int) {
	s.open = nil
	for ; r.end != "" && at < len(line); at++ {
		if strings.HasPrefix(line[at:], r.end) {
			return r.kind, at + len(r.end)
		}
		if r.escapes && line[at] == '\\' {
			at++
		}
	}
	if r.spansLines {
		s.open = r
	}
	return r.kind, len(line)
}

func (r *region) startsAt(line string, at int) bool {
	if !strings.HasPrefix(line[at:], r.start) {
		return false
	}
	switch rest := line[at+len(r.start):]; r.only {
	case afterSpace:
		return at == 0 || line[at-1] == ' ' || line[at-1] == '\t'
	case outsideWords:
		return at == 0 || !isWordByte(line[at-1])
	case atLineStart:
		return at == 0
	case oneCharacter:
		return strings.HasPrefix(rest, `\`) || len(rest) > 1 && rest[1] == '\''
	}
	return true
}

func (l *language) kindOf(line string, start, end int) Kind {
	word := line[start:end]
	before := line[:start]
	after := line[end:]
	if l.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case l.prose:
		return ""
	case l.tags:
		if strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</") {
			return Keyword
		}
		if strings.HasPrefix(after, "=") {
			return Name
		}
		return ""
	case l.keyEnd != "" && strings.HasPrefix(strings.TrimLeft(after, " "), l.keyEnd):
		return Name
	case word[0] >= '0' && word[0] <= '9':
		return Literal
	case l.words[word] != "" && !strings.HasSuffix(before, "."):
		return l.words[word]
	case strings.HasPrefix(after, "("), len(word) > 1 && !isWordByte(word[0]):
		return Name
	}
	return ""
}

// isWordByte counts every non-ASCII byte as part of a word, so that no span ends inside a character.
func isWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}
