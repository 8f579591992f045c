package secret

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// distinctLength is the length from which a value is unlikely to appear in a file by chance. A shorter value must have
// both capitals and digits to count.
const distinctLength = 16

// Forms returns single-line strings to search for in order to find the values in files: the values themselves, their
// escaped forms, and their base64 forms, which credential files often use. It leaves out values such as "localhost" or
// "us-east-1", which unrelated files contain too.
func Forms(values ...string) []string {
	values = slices.DeleteFunc(Likely(values...), func(value string) bool {
		return len(value) < distinctLength &&
			(!strings.ContainsAny(value, "0123456789") || value == strings.ToLower(value))
	})
	forms := maskable(values)
	for _, value := range values {
		for offset := range 3 {
			// Base64 encodes groups of three bytes, and only a whole group encodes the same whatever surrounds it.
			whole := value[offset:][:(len(value)-offset)/3*3]
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)))
		}
	}
	// Drop the BEGIN and END lines of a PEM key, which appear in every program that reads such a key.
	return slices.DeleteFunc(Likely(forms...), func(form string) bool {
		return strings.ContainsAny(form, "\r\n\x00") ||
			strings.HasPrefix(form, "-----") && strings.HasSuffix(form, "-----") && len(form) < 60
	})
}

// randomLength is the length from which a word with both letters and digits is taken to be generated.
const randomLength = 12

var word = lazyregexp.New(`[[:alnum:]]+`)

// LooksRandom reports whether a value looks like a token or a key, which no ordinary text contains.
func LooksRandom(value string) bool {
	return strings.Contains(value, "\n") || slices.ContainsFunc(word.FindAllString(value, -1), func(w string) bool {
		return len(w) >= randomLength && strings.ContainsAny(w, digits) && strings.Trim(w, digits) != ""
	})
}
