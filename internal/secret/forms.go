package secret

import (
	"encoding/base64"
	"slices"
	"strings"
)

// distinctLength is that from which any value is taken to be a secret's alone. A shorter one needs capitals and digits.
const distinctLength = 16

// Forms returns texts of one line by which to find the values in files: as they are, escaped, and
// inside base64, as credential files have them. It leaves out values such as "localhost" or "us-east-1",
// which unrelated files hold too.
func Forms(values ...string) []string {
	values = slices.DeleteFunc(Likely(values...), func(value string) bool {
		return len(value) < distinctLength &&
			(!strings.ContainsAny(value, "0123456789") || value == strings.ToLower(value))
	})
	forms := maskable(values)
	for _, value := range values {
		for offset := range 3 {
			// Only whole groups of three bytes encode the same whatever is around them.
			whole := value[offset:][:(len(value)-offset)/3*3]
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)))
		}
	}
	// The first and last lines of a key in PEM are in every program that reads one.
	return slices.DeleteFunc(Likely(forms...), func(form string) bool {
		return strings.ContainsAny(form, "\r\n\x00") ||
			strings.HasPrefix(form, "-----") && strings.HasSuffix(form, "-----") && len(form) < 60
	})
}
