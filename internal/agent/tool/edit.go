package tool

import (
	"errors"
	"fmt"
	"strings"
)

func (l *Local) edit(in invocation) (string, error) {
	var args struct {
		Path string  `json:"path"`
		Old  *string `json:"old_str"`
		New  *string `json:"new_str"`
		All  bool    `json:"replace_all"`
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
	f, err := p.openText()
	if err != nil {
		return "", err
	}
	defer f.file.Close()
	after, report, err := replace(f.content, *args.Old, *args.New, args.All)
	if err != nil {
		return "", fmt.Errorf("%s was not changed: %w", p.name, err)
	}
	return "Edited " + p.name + " " + report, l.save(f, after)
}

// replace applies an edit to a file's content. With all, it replaces every exact match.
func replace(content, oldText, newText string, all bool) (after, report string, err error) {
	d := newDocument(content)
	oldText = withLF(oldText)
	newText = withLF(newText)
	switch {
	case oldText == newText:
		return "", "", errors.New("old_str and new_str are the same")
	case oldText == "" && d.text != "":
		return "", "", errors.New("old_str is empty; to insert, give a neighbouring line in both old_str and new_str")
	}
	if err := d.accepts(oldText + newText); err != nil {
		return "", "", err
	}
	if count := strings.Count(d.text, oldText); all && oldText != "" && count > 0 {
		if len(content)+count*(len(newText)-len(oldText)) > 2*maxEditBytes {
			return "", "", fmt.Errorf("it would grow past %d MB; change it with bash", 2*maxEditBytes>>20)
		}
		after, err = d.splice(everyMatch(d.text, oldText, newText)...)
		return after, fmt.Sprintf("at every match, %d in all.", count), err
	}
	m, err := findMatch(d.text, oldText, newText)
	if err != nil {
		return "", "", err
	}
	after, err = d.splice(m)
	line := strings.Count(d.text[:m.start], "\n")
	if m.ignored == "" {
		return after, fmt.Sprintf("at line %d.", line+1), err
	}
	lines := strings.Split(d.text[:m.start]+m.replacement+d.text[m.end:], "\n")
	result := excerpt(lines, line, line+strings.Count(m.replacement, "\n")+1)
	return after, fmt.Sprintf("at line %d. old_str matched only when ignoring %s, so check the result:\n%s", line+1,
		m.ignored, result), err
}

// everyMatch returns the exact matches of oldText, which is not empty.
func everyMatch(text, oldText, newText string) (matches []match) {
	for end := 0; ; {
		gap := strings.Index(text[end:], oldText)
		if gap < 0 {
			return matches
		}
		start := end + gap
		end = start + len(oldText)
		matches = append(matches, match{start: start, end: end, replacement: newText})
	}
}
