package tool

import (
	"errors"
	"fmt"
	"strings"
)

// document is a text file's content. The model sees and matches only text, and an edit changes only the bytes that it
// matched, so the file keeps its byte order mark, its line endings and its encoding.
type document struct {
	mark, body string
	// text is body with LF line endings.
	text string
	// foreign says what shows that the file is not UTF-8, or is empty.
	foreign string
}

func newDocument(content string) document {
	body := strings.TrimPrefix(content, byteOrderMark)
	return document{
		mark:    content[:len(content)-len(body)],
		body:    body,
		text:    withLF(body),
		foreign: otherEncoding(body),
	}
}

// accepts returns an error if the model's text cannot be written in the file's encoding.
func (d document) accepts(text string) error {
	if d.foreign == "" || isASCII(text) {
		return nil
	}
	return fmt.Errorf("%s, and this tool writes only UTF-8, which would corrupt it; "+
		"keep the old and new text to ASCII, or convert the text with iconv in bash", d.foreign)
}

// splice returns the content with each match replaced. The matches are in order, and do not overlap.
func (d document) splice(matches ...match) (string, error) {
	var content strings.Builder
	content.WriteString(d.mark)
	inText := 0
	inBody := 0
	for _, m := range matches {
		start := inBody + offsetWithCR(d.body[inBody:], m.start-inText)
		if d.foreign != "" && mayBeInsideCharacter(d.body, start) {
			return "", errors.New(d.foreign + ", and the old text may start in the middle of a two-byte character; " +
				"start it elsewhere, or convert the file with iconv in bash")
		}
		content.WriteString(d.body[inBody:start])
		if strings.Contains(m.replacement, "\n") {
			m.replacement = strings.ReplaceAll(m.replacement, "\n", lineEndingAt(d.body, start))
		}
		content.WriteString(m.replacement)
		inBody = start + offsetWithCR(d.body[start:], m.end-m.start)
		inText = m.end
	}
	content.WriteString(d.body[inBody:])
	return content.String(), nil
}

// rewrite returns the content with all of its text replaced.
func (d document) rewrite(text string) (string, error) {
	if err := d.accepts(text); err != nil {
		return "", err
	}
	if strings.Contains(text, "\r\n") || strings.HasPrefix(text, byteOrderMark) {
		return text, nil // The model chose the form itself.
	}
	return d.splice(match{end: len(d.text), replacement: text})
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// offsetWithCR turns an offset in withLF(body) into one in body.
func offsetWithCR(body string, offset int) int {
	i := 0
	for range offset {
		if strings.HasPrefix(body[i:], "\r\n") {
			i++
		}
		i++
	}
	return i
}

// lineEndingAt returns the ending of the line at offset, or of the line before if it has none.
func lineEndingAt(body string, offset int) string {
	newline := strings.LastIndexByte(body[:offset], '\n')
	if next := strings.IndexByte(body[offset:], '\n'); next >= 0 {
		newline = offset + next
	}
	if newline > 0 && body[newline-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
