package tool

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// MaxResultBytes bounds every result. The tools aim lower, at pageBytes.
	MaxResultBytes = 128 << 10
	pageBytes      = 32 << 10
	maxLineBytes   = 2000
	byteOrderMark  = "\uFEFF"
)

// Clean makes text fit for a log and a model: valid UTF-8, without NULs, within MaxResultBytes.
func Clean(text string) string {
	text = validText(text)
	if len(text) <= MaxResultBytes {
		return text
	}
	const keep = MaxResultBytes/2 - 64 // Leaves space for the notice.
	head := firstBytes(text, keep)
	tail := lastBytes(text, keep)
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, len(text)-len(head)-len(tail), tail)
}

func validText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// firstBytes returns at most n bytes from the start of text, splitting no character.
func firstBytes(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return text[:wholeRunes(text[:n])]
}

// lastBytes returns at most n bytes from the end of text, splitting no character.
func lastBytes(text string, n int) string {
	start := max(0, len(text)-n)
	for range utf8.UTFMax - 1 {
		if start < len(text) && !utf8.RuneStart(text[start]) {
			start++
		}
	}
	return text[start:]
}

// wholeRunes returns the length of text without an unfinished character at its end.
func wholeRunes(text string) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRuneInString(text[i:]) {
				return i
			}
			break
		}
	}
	return len(text)
}

// numberedLine formats a line of a file for the model. Every tool uses this format.
func numberedLine(number int, line string, maxBytes int) string {
	if len(line) > maxBytes {
		line = firstBytes(line, maxBytes) + " [rest of line left out]"
	}
	return fmt.Sprintf("%d\t%s\n", number, line)
}

// excerpt shows the lines from index first up to end, with two more on either side.
func excerpt(lines []string, first, end int) string {
	const around, most = 2, 40
	first = max(0, first-around)
	var text strings.Builder
	for i := first; i < min(end+around, first+most, len(lines)); i++ {
		text.WriteString(numberedLine(i+1, lines[i], pageBytes/most))
	}
	return text.String()
}

// listing joins up to limit entries, as many as fit in pageBytes, and returns how many it used.
func listing(entries []string, limit int) (text string, shown int) {
	size := 0
	for shown < min(len(entries), limit) {
		size += len(entries[shown]) + 1
		if size > pageBytes {
			break
		}
		shown++
	}
	return strings.Join(entries[:shown], "\n"), shown
}
