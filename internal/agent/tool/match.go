package tool

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxListedMatches bounds the search for an ambiguous old_str.
const maxListedMatches = 10

// match is the span of a text that an edit replaces.
type match struct {
	start, end  int
	replacement string
	// ignored names the differences that a loose match overlooked.
	ignored string
}

var plainPunctuation = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "‐", "-", "‑", "-", "–", "-", "—",
	"-", "−", "-", "…", "...")

func plainSpacing(line string) string { return strings.Join(strings.Fields(line), " ") }

// looseForms are the differences that a loose match may ignore, tried in order. Words must always match exactly,
// because no person checks the edit.
var looseForms = []struct {
	ignored string
	of      func(line string) string
}{
	{"whitespace", plainSpacing},
	{
		"whitespace and typographic punctuation",
		func(line string) string { return plainSpacing(plainPunctuation.Replace(line)) },
	},
}

// findMatch requires one match: an exact one, or else a loose one of whole lines.
func findMatch(text, oldText, newText string) (match, error) {
	exact := occurrences(text, oldText)
	if len(exact) == 1 {
		return match{start: exact[0], end: exact[0] + len(oldText), replacement: newText}, nil
	}
	if len(exact) > 1 {
		return match{}, ambiguous(text, exact)
	}

	lines := strings.Split(text, "\n")
	oldLines := strings.Split(strings.TrimSuffix(oldText, "\n"), "\n")
	for _, form := range looseForms {
		loose := joinLines(lines, form.of)
		starts := occurrences(loose, joinLines(oldLines, form.of))
		if len(starts) == 0 || strings.TrimSpace(oldText) == "" {
			continue
		}
		if len(starts) > 1 {
			return match{}, ambiguous(loose[1:], starts)
		}
		first := strings.Count(loose[:starts[0]], "\n")
		found := lines[first : first+len(oldLines)]
		replacement, ok := reindent(found, oldLines, newText)
		if !ok {
			break
		}
		m := match{replacement: replacement, ignored: form.ignored}
		for _, line := range lines[:first] {
			m.start += len(line) + 1
		}
		m.end = m.start + len(strings.Join(found, "\n"))
		if strings.HasSuffix(oldText, "\n") && m.end < len(text) {
			m.end++
		}
		return m, nil
	}
	return match{}, notFound(lines, oldLines)
}

// joinLines puts a newline on both sides of each line, so that a substring matches only whole lines.
func joinLines(lines []string, form func(string) string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("\n" + form(line))
	}
	return text.String() + "\n"
}

// occurrences returns the offsets of part in text, including overlapping ones. It stops after one more than
// maxListedMatches.
func occurrences(text, part string) []int {
	var starts []int
	for from := 0; from <= len(text) && len(starts) <= maxListedMatches; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		starts = append(starts, from+i)
		from += i + 1
	}
	return starts
}

func ambiguous(text string, starts []int) error {
	numbers := make([]string, len(starts))
	for i, start := range starts {
		numbers[i] = strconv.Itoa(strings.Count(text[:start], "\n") + 1)
	}
	if len(numbers) > maxListedMatches {
		numbers[maxListedMatches] = "and more"
	}
	return fmt.Errorf("old_str matches at lines %s; add a neighbouring line to pick one, or set replace_all",
		strings.Join(numbers, ", "))
}

func notFound(lines, oldLines []string) error {
	first, ok := closest(lines, oldLines)
	if !ok {
		return errors.New("old_str was not found, nor anything like it; view the file and copy the text exactly")
	}
	return fmt.Errorf("old_str was not found. Copy it exactly, without line numbers. The closest lines are:\n%s",
		excerpt(lines, first, first+len(oldLines)))
}

// closest finds where oldLines fit best. Each word that a line shares with one of them votes for
// the alignment that pairs the two, and a long word counts for more.
func closest(lines, oldLines []string) (first int, ok bool) {
	const maxComparedLines = 40
	oldLinesWith := map[string][]int{}
	for j, line := range oldLines[:min(len(oldLines), maxComparedLines)] {
		for _, word := range distinctWords(line) {
			oldLinesWith[word] = append(oldLinesWith[word], j)
		}
	}
	votes := make([]int, len(lines))
	for i, line := range lines {
		for _, word := range distinctWords(line) {
			for _, j := range oldLinesWith[word] {
				if i >= j {
					votes[i-j] += len(word)
				}
			}
		}
	}
	most := slices.Max(votes)
	return slices.Index(votes, most), most > 0
}

func distinctWords(line string) []string {
	words := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(words)
	return slices.Compact(words)
}
