package tool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const maxEditBytes = 16 << 20

func (l *Local) edit(in invocation) (string, error) {
	var args struct {
		Path string  `json:"path"`
		Old  *string `json:"old_str"`
		New  *string `json:"new_str"`
	}
	if err := in.decode(&args); err != nil {
		return "", err
	}
	if args.Old == nil || args.New == nil {
		return "", errors.New("arguments old_str and new_str are required; an empty new_str deletes")
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	p, err := l.locateForWriting(args.Path)
	if err != nil {
		return "", err
	}
	file, info, err := p.open(os.O_RDWR)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Size() > maxEditBytes {
		return "", fmt.Errorf("%s is over %d MB; change it with bash", p.name, maxEditBytes>>20)
	}
	before, err := io.ReadAll(io.LimitReader(file, 2*maxEditBytes))
	if err != nil {
		return "", p.explain(err)
	}
	if err := p.requireText(before, info.Size()); err != nil {
		return "", err
	}
	after, report, err := replace(string(before), *args.Old, *args.New)
	if err != nil {
		return "", fmt.Errorf("%s was not changed: %w", p.name, err)
	}
	// Writing in place keeps the file's mode, owner and links.
	if err := overwrite(file, []byte(after)); err != nil {
		return "", p.explain(errors.Join(err, overwrite(file, before)))
	}
	return "Edited " + p.name + " " + report, nil
}

func overwrite(file *os.File, content []byte) error {
	if _, err := file.WriteAt(content, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(content)))
}

// replace applies an edit. It matches against the file as view shows it, with LF line endings and no byte order mark,
// and then changes only the matched bytes.
func replace(content, oldText, newText string) (after, report string, err error) {
	body := strings.TrimPrefix(content, byteOrderMark)
	mark := content[:len(content)-len(body)]
	text := withLF(body)
	oldText = withLF(oldText)
	newText = withLF(newText)
	switch {
	case oldText == newText:
		return "", "", errors.New("old_str and new_str are the same")
	case oldText == "" && text != "":
		return "", "", errors.New("old_str is empty; to insert, give a neighbouring line in both old_str and new_str")
	}
	foreign := otherEncoding(body)
	if foreign != "" && !isASCII(oldText+newText) {
		return "", "", fmt.Errorf("%s, and edit writes only UTF-8, which would corrupt it; "+
			"keep old_str and new_str to ASCII, or convert the text with iconv in bash", foreign)
	}
	m, err := findMatch(text, oldText, newText)
	if err != nil {
		return "", "", err
	}
	start := offsetWithCR(body, m.start)
	end := offsetWithCR(body, m.end)
	if foreign != "" && mayBeInsideCharacter(body, start) {
		return "", "", fmt.Errorf("%s, and old_str may start in the middle of a two-byte character; "+
			"start it elsewhere, or convert the file with iconv in bash", foreign)
	}
	after = mark + body[:start] + strings.ReplaceAll(m.replacement, "\n", lineEndingAt(body, start)) + body[end:]

	line := strings.Count(text[:m.start], "\n")
	if m.ignored == "" {
		return after, fmt.Sprintf("at line %d.", line+1), nil
	}
	lines := strings.Split(text[:m.start]+m.replacement+text[m.end:], "\n")
	result := excerpt(lines, line, line+strings.Count(m.replacement, "\n")+1)
	return after, fmt.Sprintf("at line %d. old_str matched only when ignoring %s, so check the result:\n%s", line+1,
		m.ignored, result), nil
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
