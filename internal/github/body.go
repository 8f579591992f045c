package github

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// GitHub's limits, in characters.
const (
	maxBody  = 65536
	maxTitle = 256
)

// Handoff recognises its own text on GitHub by HTML comments that start with markerPrefix.
const (
	markerPrefix = "<!-- handoff:"
	sectionStart = markerPrefix + "start -->"
	sectionEnd   = markerPrefix + "end -->"
	cutNotice    = "\n\n_The rest did not fit._"
)

// marker is the hidden line by which Handoff finds the comment or issue that it wrote for key.
func marker(key string) string { return markerPrefix + "key " + url.QueryEscape(key) + " -->" }

var lastMarker = lazyregexp.New(markerPrefix + `key (\S+) -->\s*$`)

// keyIn returns the key of the marker that ends a body, or "".
func keyIn(body string) string {
	match := lastMarker.FindStringSubmatch(body)
	if match == nil {
		return ""
	}
	key, _ := url.QueryUnescape(match[1])
	return key
}

// withMarker appends the marker for key to text, and shortens text if both would not fit in a body.
func withMarker(text, key string) string {
	suffix := "\n\n" + marker(key)
	return fit(text, maxBody-len(suffix)) + suffix
}

// withSection replaces Handoff's section of a description with text, and keeps everything around the section. If the
// description has no such section, one is added at its end, provided that it fits.
func withSection(description, text string) string {
	before := description
	after := ""
	if start, end, found := findSection(description); found {
		before = description[:start]
		after = description[end:]
	} else if description != "" {
		before += "\n\n"
	}
	before = before + sectionStart + "\n"
	after = "\n" + sectionEnd + after
	available := maxBody - utf8.RuneCountInString(before+after)
	if available < 0 {
		return description
	}
	return before + fit(text, available) + after
}

// findSection returns the offsets of Handoff's section, including its markers. It uses the last start marker, so that a
// stray marker left higher up by an edit does not pull a person's text into the section.
func findSection(description string) (start, end int, found bool) {
	start = strings.LastIndex(description, sectionStart)
	if start < 0 {
		return 0, 0, false
	}
	length := strings.Index(description[start:], sectionEnd)
	return start, start + length + len(sectionEnd), length >= 0
}

// fit cuts Markdown to limit characters. It also escapes anything in the text that looks like one of Handoff's markers.
func fit(text string, limit int) string {
	text = strings.ReplaceAll(text, markerPrefix, "&lt;"+markerPrefix[1:])
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	// A cut inside a code block needs a closing fence, which takes space. Making that space can move the cut into
	// another code block, so repeat until the text fits.
	for available := limit - len(cutNotice); available > 0; {
		kept := firstRunes(text, available)
		kept += closingFence(kept) + cutNotice
		excess := utf8.RuneCountInString(kept) - limit
		if excess <= 0 {
			return kept
		}
		available -= excess
	}
	return ""
}

// closingFence returns the line that closes a code block which markdown leaves open, or "". Without it, a marker that
// follows would be displayed as code.
func closingFence(markdown string) string {
	open := ""
	for line := range strings.Lines(markdown) {
		line = strings.TrimSpace(line)
		if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
			continue
		}
		info := strings.TrimLeft(line, line[:1])
		if open == "" {
			open = line[:len(line)-len(info)]
		} else if info == "" && strings.HasPrefix(line, open) {
			open = ""
		}
	}
	if open == "" {
		return ""
	}
	return "\n" + open
}

func fitTitle(title string) string {
	title = strings.Join(strings.Fields(title), " ")
	if utf8.RuneCountInString(title) <= maxTitle {
		return title
	}
	return firstRunes(title, maxTitle-1) + "…"
}

func firstRunes(s string, n int) string {
	for offset := range s {
		if n == 0 {
			return s[:offset]
		}
		n--
	}
	return s
}
