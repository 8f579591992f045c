// Package untrusted makes text from people and agents safe to pass on. Nothing that GitHub hides from a reader reaches
// a model, and nothing that is published mentions someone or closes an issue.
package untrusted

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// Typed returns what a person typed into Handoff, whole. It drops only the space around it, a file's byte order mark,
// and NULs, which a database cannot store. Text in which a reader would see nothing becomes empty.
func Typed(text string) string {
	if Pasted(text) == "" {
		return ""
	}
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")
	return strings.TrimSpace(lineEndings.Replace(strings.TrimPrefix(text, "\uFEFF")))
}

// A control sequence, an operating system command such as a link, or a choice of character set.
var ansiEscape = lazyregexp.New(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])`)

// WithoutANSI removes a terminal's colours and cursor movements from a program's output.
func WithoutANSI(output string) string {
	if !strings.Contains(output, "\x1b") {
		return output
	}
	return ansiEscape.ReplaceAllString(output, "")
}

// ForTerminal removes control characters and the marks that reorder text. It keeps other invisible characters.
func ForTerminal(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, lineEndings.Replace(WithoutANSI(text)))
}

// Line returns the first line that is not blank, shortened to at most limit characters, between words if possible.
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

// Sentence turns text, such as an error's, into a sentence. It adds a full stop, and capitalises the first word unless
// that is a name such as a/b.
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
	text = Visible(text) // First, because dropping a hidden character can join backticks.
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// FirstBytes returns at most limit bytes from the start of text, as valid UTF-8. It does not mark the cut.
func FirstBytes(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
