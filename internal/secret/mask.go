package secret

import (
	"cmp"
	"slices"
	"strings"
)

// minMaskedLength spares placeholder keys such as "none", whose masking would garble ordinary text.
const minMaskedLength = 8

// Masker returns a function that replaces each of the values with asterisks.
func Masker(values ...string) func(string) string {
	// Longest first, so that a secret that starts with another is masked whole.
	values = slices.SortedFunc(slices.Values(values), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		if len(value) >= minMaskedLength {
			pairs = append(pairs, value, "***")
		}
	}
	return strings.NewReplacer(pairs...).Replace
}
