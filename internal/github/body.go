package github

import (
	"net/url"
	"strings"
	"unicode/utf8"
)

// GitHub's limits, in characters.
const (
	maxBody  = 65536
	maxTitle = 256
)

const (
	markerPrefix = "<!-- handoff:"
	sectionStart = markerPrefix + "start -->"
	sectionEnd   = markerPrefix + "end -->"
	cutNotice    = "\n\n_The rest did not fit._"
)

// marker is the hidden line by which Handoff finds the comment or issue that it wrote for key.
func marker(key string) string { return markerPrefix + "key " + url.QueryEscape(key) + " -->" }

func withMarker(text, key string) string {
	suffix := "\n\n" + marker(key)
	return fit(text, maxBody-len(suffix)) + suffix
}

// withSection puts text in Handoff's section of a description, and keeps all that is around it.
// A description with no such section gains one at its end, if there is room.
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
	room := maxBody - utf8.RuneCountInString(before+after)
	if room < 0 {
		return description
	}
	return before + fit(text, room) + after
}

// findSection takes the last start, so a stray one that an edit left above it swallows nobody's text.
func findSection(description string) (start, end int, found bool) {
	start = strings.LastIndex(description, sectionStart)
	if start < 0 {
		return 0, 0, false
	}
	length := strings.Index(description[start:], sectionEnd)
	return start, start + length + len(sectionEnd), length >= 0
}

// fit cuts Markdown to limit characters, and disarms any marker that it imitates.
func fit(text string, limit int) string {
	text = strings.ReplaceAll(text, markerPrefix, "&lt;"+markerPrefix[1:])
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	// Closing a fence takes room, and making room can move the cut into another fence.
	for room := limit - len(cutNotice); room > 0; {
		kept := firstRunes(text, room)
		kept += closingFence(kept) + cutNotice
		excess := utf8.RuneCountInString(kept) - limit
		if excess <= 0 {
			return kept
		}
		room -= excess
	}
	return ""
}

// closingFence returns the line that ends a code block left open, in which a marker would show.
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
