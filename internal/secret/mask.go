package secret

import (
	"cmp"
	"slices"
	"strings"
)

// minMaskedLength spares placeholder keys such as "none", whose masking would garble ordinary text.
const minMaskedLength = 8

const mask = "***"

// maskable returns the values worth masking. The longest come first, so that a secret that starts with another is masked whole.
func maskable(values []string) []string {
	values = slices.SortedFunc(slices.Values(values), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < minMaskedLength })
}

// Masker returns a function that replaces each of the values with asterisks.
func Masker(values ...string) func(string) string {
	var pairs []string
	for _, value := range maskable(values) {
		pairs = append(pairs, value, mask)
	}
	return strings.NewReplacer(pairs...).Replace
}
