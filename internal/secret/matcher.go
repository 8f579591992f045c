package secret

import (
	"cmp"
	"slices"
	"strings"
)

// matcher recognises secrets in all of their forms. It does not change once it is made.
type matcher struct {
	// byFirstByte has the longest forms first, so that a secret that starts with another secret is matched whole.
	byFirstByte [256][]form
	// pairs says which two bytes can start a form. It rules out nearly every position of a text.
	pairs [256][256 / 8]byte
	empty bool
}

func newMatcher(values []string) *matcher {
	var forms []form
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		if len(value) < MinLength {
			continue
		}
		for _, text := range maskable([]string{value}) {
			forms = append(forms, form{text: []byte(text), value: value})
		}
		forms = append(forms, encodedForms(value)...)
	}
	slices.SortStableFunc(forms, func(a, b form) int { return cmp.Compare(len(b.text), len(a.text)) })
	m := &matcher{empty: len(forms) == 0}
	for _, f := range forms {
		first := f.text[0]
		m.byFirstByte[first] = append(m.byFirstByte[first], f)
		seconds := []byte{f.text[1]}
		if f.wraps {
			seconds = append(seconds, "\r\n\\\" "...) // What a gap can start with.
		}
		for _, second := range seconds {
			m.pairs[first][second/8] |= 1 << (second % 8)
		}
	}
	return m
}

// skip returns the first position, from at, where a secret may start.
func (m *matcher) skip(text []byte, at int) int {
	for at+1 < len(text) && m.pairs[text[at]][text[at+1]/8]&(1<<(text[at+1]%8)) == 0 {
		at++
	}
	return at
}

// outcome says whether a text starts with a secret.
type outcome int

const (
	absent outcome = iota
	// unlikely means that the text ends with the first few characters of an encoded secret, as much output does.
	unlikely
	// undecided means that the answer depends on bytes that have not been written yet.
	undecided
	present
)

// tellingLength is how much of an encoded secret is unlikely to appear by chance at the end of a text.
const tellingLength = 4

// match returns the longest secret that a text starts with, and its length there. final means that no more text comes.
func (m *matcher) match(text []byte, final bool) (result outcome, value string, length int) {
	result = absent
	for _, f := range m.byFirstByte[text[0]] {
		matched, length := f.match(text, final)
		switch {
		case matched == len(f.text):
			return present, f.value, length
		case final || length < len(text):
		case f.wraps && matched < tellingLength && !endsInNumberAfterGap(text, matched):
			result = unlikely
		default:
			return undecided, "", 0
		}
	}
	return result, "", 0
}

// endsInNumberAfterGap reports whether a text that has few of a form's characters goes on with digits on a new line.
// They may be a line number, or more of the form.
func endsInNumberAfterGap(text []byte, matched int) bool {
	return len(text) > matched && strings.IndexByte(digits, text[len(text)-1]) >= 0
}
