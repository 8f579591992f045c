// Package untrusted keeps what people and agents wrote from acting as anything but text:
// nothing invisible reaches a model, and nothing published mentions someone or closes an issue.
package untrusted

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible removes the characters that a reader cannot see, and gives every line a plain line feed.
func Visible(text string) string {
	return strings.Map(func(r rune) rune {
		if hidden(r) {
			return -1
		}
		return r
	}, lineEndings.Replace(text))
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func hidden(r rune) bool {
	return r != '\n' && r != '\t' &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// A control sequence, an operating system command such as a link, or a choice of character set.
var ansiEscape = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])`)

// WithoutANSI removes a terminal's colours and cursor movements from a program's output.
func WithoutANSI(output string) string {
	if !strings.Contains(output, "\x1b") {
		return output
	}
	return ansiEscape.ReplaceAllString(output, "")
}

// ForTerminal removes what a terminal would obey or reorder. Emoji and scripts that need joiners stay whole.
func ForTerminal(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, lineEndings.Replace(WithoutANSI(text)))
}

// Line returns the first line that has text, cut at a word to at most limit characters.
func Line(text string, limit int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(Visible(text)), "\n")
	line := []rune(strings.Join(strings.Fields(first), " "))
	if len(line) <= limit {
		return string(line)
	}
	cut := string(line[:limit-1])
	if space := strings.LastIndexByte(cut, ' '); space > len(cut)/2 {
		cut = cut[:space]
	}
	return cut + "…"
}

// Sentence gives text, such as an error's, a full stop and a capital, unless it starts with a name like a/b.
func Sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	if last, _ := utf8.DecodeLastRuneInString(text); !strings.ContainsRune(".!?…", last) {
		text += "."
	}
	if word, _, _ := strings.Cut(text, " "); strings.ContainsAny(word, "/@_") {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Clip shortens text to about limit bytes. It keeps more of the end, where failures are reported.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head := limit / 4
	tail := len(text) - limit*3/4
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + "\n[… cut …]\n" + text[tail:]
}

// Fence wraps text in a Markdown code block that it cannot break out of.
func Fence(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "text\n" + strings.TrimRight(Visible(text), "\n") + "\n" + fence
}

// FirstBytes returns at most limit bytes from the start of text, as valid UTF-8. It does not mark the cut.
func FirstBytes(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
