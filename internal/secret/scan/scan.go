// Package scan finds credentials in text by their shape, with gitleaks' rules.
//
// It does not import gitleaks' detector, which would slow the start of every command. It also ignores the comment
// "gitleaks:allow", which the agent could write itself.
package scan

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// genericRule matches any random value with a name such as "token". A more specific rule for the same value wins.
const genericRule = "generic-api-key"

// Match is one credential in a text.
type Match struct {
	Rule string
	// Line counts from 1. Both it and Value are zero for a rule that goes by the file's path.
	Line  int
	Value string
}

// Text returns the credentials in a file's text, by line. path is empty for a text that is not a file.
func Text(path, text string) []Match {
	rules := defaultRules()
	if strings.Contains(text, "\x00") {
		text = readableParts(text)
	}
	doc := document{path: path, text: text, lower: lowerASCII(text), allowlist: rules.Allowlist}
	doc.isNoisy = anyMatches(rules.Allowlist.Paths, path)
	doc.allowlist.Paths = nil
	var matches []Match
	for _, r := range rules.Rules {
		matches = append(matches, doc.find(r)...)
	}
	specific := map[string]bool{}
	for _, m := range matches {
		specific[m.Value] = specific[m.Value] || m.Rule != genericRule
	}
	matches = slices.DeleteFunc(matches, func(m Match) bool { return m.Rule == genericRule && specific[m.Value] })
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Line, b.Line) })
	return matches
}

// Mask replaces the credentials in a text with asterisks. It leaves what only the generic rule finds, which is too
// often an ordinary ID.
func Mask(text string) string {
	for _, match := range Text("", text) {
		if match.Rule != genericRule {
			text = strings.ReplaceAll(text, match.Value, "***")
		}
	}
	return text
}

// document is a text that is being scanned. lower has the same offsets as text.
type document struct {
	path, text, lower string
	allowlist         allowlist
	// isNoisy means that gitleaks would skip the path, such as an image's or a lock file's. The agent chooses paths, so
	// such a file is scanned too, but only for what stands out from hashes and encoded data.
	isNoisy bool
}

// span is the bytes of a document from start up to end.
type span struct{ start, end int }

func (d document) find(r rule) (matches []Match) {
	if r.Path.source != "" && !r.Path.compiled().MatchString(d.path) {
		return nil
	}
	if r.Regex.source == "" {
		return []Match{{Rule: r.ID}}
	}
	line := 1
	counted := 0
	for _, s := range d.spansFor(r) {
		for _, groups := range r.Regex.compiled().FindAllStringSubmatchIndex(d.text[s.start:s.end], -1) {
			value := r.valueIn(groups)
			start := s.start + value.start
			end := s.start + value.end
			lines := d.linesAround(start, end)
			found := candidate{
				path:  d.path,
				line:  d.text[lines.start:lines.end],
				match: d.text[s.start+groups[0] : s.start+groups[1]],
				value: strings.Trim(d.text[start:end], "\n"),
			}
			if r.accepts(found) && !d.allowlist.allows(found) && (!d.isNoisy || r.standsOut(found)) {
				line += strings.Count(d.text[counted:start], "\n")
				counted = start
				matches = append(matches, Match{Rule: r.ID, Line: line, Value: found.value})
			}
		}
	}
	return matches
}

// namedValue starts the rules that match a name with a keyword in it, and then a value. They are by far the slowest.
const namedValue = `[\w.-]{0,50}?`

// spansFor returns where a rule may match, in order.
func (d document) spansFor(r rule) []span {
	if !slices.ContainsFunc(r.Keywords, func(word string) bool { return strings.Contains(d.lower, word) }) {
		return nil
	}
	if !strings.HasPrefix(strings.TrimPrefix(r.Regex.source, "(?i)"), namedValue) {
		return []span{{0, len(d.text)}}
	}
	var spans []span
	for _, word := range r.Keywords {
		for at := 0; ; at += len(word) {
			distance := strings.Index(d.lower[at:], word)
			if distance < 0 {
				break
			}
			at += distance
			// The value may be on the next line.
			s := d.linesAround(at, at)
			s.end = d.linesAround(at, min(s.end+1, len(d.text))).end
			spans = append(spans, s)
		}
	}
	return joined(spans)
}

// maxReach limits how far linesAround looks, because minified code is one long line.
const maxReach = 1024

// linesAround widens a span to whole lines, without the last line feed.
func (d document) linesAround(start, end int) span {
	from := max(0, start-maxReach)
	rest, _, _ := strings.Cut(d.text[end:min(end+maxReach, len(d.text))], "\n")
	return span{from + strings.LastIndexByte(d.text[from:start], '\n') + 1, end + len(rest)}
}

// joined sorts spans, and joins those that overlap.
func joined(spans []span) (result []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		if last := len(result) - 1; last >= 0 && s.start <= result[last].end {
			result[last].end = max(result[last].end, s.end)
		} else {
			result = append(result, s)
		}
	}
	return result
}

// valueIn picks the credential out of a match: the rule's group, or the first that is not empty, or the whole match.
func (r rule) valueIn(groups []int) span {
	for i := 2 * max(1, r.SecretGroup); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return span{groups[i], groups[i+1]}
		}
	}
	return span{groups[0], groups[1]}
}

func (r rule) accepts(c candidate) bool {
	if r.Entropy > 0 && entropy(c.value) <= r.Entropy {
		return false
	}
	return !slices.ContainsFunc(r.Allowlists, func(a allowlist) bool { return a.allows(c) })
}

// entropy is Shannon's, in bits for each byte.
func entropy(value string) (bits float64) {
	var counts [256]int
	for i := range len(value) {
		counts[value[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(value))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b + 'a' - 'A'
		}
	}
	return string(lower)
}
