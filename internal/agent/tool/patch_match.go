package tool

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// applyHunks returns a file's content after its hunks, which come in the file's order.
func applyHunks(content string, hunks []hunk) (string, error) {
	// Hunks work on whole lines, so a last line is given an ending for the time being.
	isOpen := strings.TrimPrefix(content, byteOrderMark) != "" && !strings.HasSuffix(content, "\n")
	if isOpen {
		content += lineEndingAt(content, len(content))
	}
	d := newDocument(content)
	var lines []string
	offsets := []int{0}
	for line := range strings.Lines(d.text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
		offsets = append(offsets, offsets[len(offsets)-1]+len(line))
	}
	var matches []match
	from := 0
	for i, h := range hunks {
		if h.isEmpty() {
			continue
		}
		if err := d.accepts(linesText(h.before) + linesText(h.after)); err != nil {
			return "", err
		}
		first, after, err := h.locate(lines, from)
		if err != nil {
			return "", fmt.Errorf("hunk %d: %w", i+1, err)
		}
		// Context is left alone, so that it keeps its own line endings and the next hunk can repeat it.
		end := first + len(h.before)
		for first < end && len(after) > 0 && lines[end-1] == after[len(after)-1] {
			end--
			after = after[:len(after)-1]
		}
		for first < end && len(after) > 0 && lines[first] == after[0] {
			first++
			after = after[1:]
		}
		matches = append(matches, match{start: offsets[first], end: offsets[end], replacement: linesText(after)})
		from = end
	}
	patched, err := d.splice(matches...)
	if isOpen {
		patched = strings.TrimSuffix(strings.TrimSuffix(patched, "\n"), "\r")
	}
	return patched, err
}

// locate finds the hunk's lines at or after the index from, and returns the lines to put in their place. Lines that
// occur more than once are refused, unless an anchor or the end of the file picks one.
func (h *hunk) locate(lines []string, from int) (first int, after []string, _ error) {
	for i, anchor := range h.anchors {
		at := findAnchor(lines, from+min(i, 1), anchor)
		if at < 0 && findAnchor(lines[:from], 0, anchor) < 0 { // The previous hunk may have had the same anchor.
			return 0, nil, fmt.Errorf("the line %.80q after @@ was not found", anchor)
		}
		from = max(from, at)
	}
	switch {
	case len(h.before) == 0 && (len(h.anchors) == 0 || h.atEnd):
		return len(lines), h.after, nil
	case len(h.before) == 0:
		return min(from+1, len(lines)), h.after, nil
	case h.atEnd:
		from = max(from, len(lines)-len(h.before))
	}
	starts := findLines(lines, from, h.before, func(line string) string { return line })
	for i := 0; len(starts) == 0 && i < len(looseForms); i++ {
		starts = findLines(lines, from, h.before, looseForms[i].of)
	}
	if len(starts) > 1 && len(h.anchors) == 0 {
		return 0, nil, fmt.Errorf("its lines are at both line %d and line %d; add context, or an earlier line after @@",
			starts[0]+1, starts[1]+1)
	}
	if len(starts) > 0 {
		found := lines[starts[0] : starts[0]+len(h.before)]
		if len(h.after) == 0 || slices.Equal(found, h.before) {
			return starts[0], h.after, nil
		}
		if text, ok := reindent(found, h.before, strings.Join(h.after, "\n")); ok {
			return starts[0], strings.Split(text, "\n"), nil
		}
	}
	const advice = "its lines were not found. Copy them exactly, and put hunks in the order of the file"
	if len(lines) > 0 {
		if near, ok := closest(lines, h.before); ok {
			return 0, nil, fmt.Errorf(
				"%s. The closest lines are:\n%s",
				advice,
				excerpt(lines, near, near+len(h.before)),
			)
		}
	}
	return 0, nil, errors.New(advice)
}

// findAnchor returns the index of the first line from the given one that is the anchor, or else that starts with it.
func findAnchor(lines []string, from int, anchor string) int {
	from = min(from, len(lines))
	anchor = plainSpacing(anchor)
	at := slices.IndexFunc(lines[from:], func(line string) bool { return plainSpacing(line) == anchor })
	if at < 0 {
		at = slices.IndexFunc(lines[from:],
			func(line string) bool { return strings.HasPrefix(plainSpacing(line), anchor) })
	}
	if at < 0 {
		return at
	}
	return from + at
}

// findLines returns the indexes, from the given one, at which the wanted lines start when all are put in a form.
func findLines(lines []string, from int, wanted []string, form func(string) string) (indexes []int) {
	text := joinLines(lines[from:], form)
	for _, start := range occurrences(text, joinLines(wanted, form)) {
		indexes = append(indexes, from+strings.Count(text[:start], "\n"))
	}
	return indexes
}
