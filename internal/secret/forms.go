package secret

import (
	"encoding/base64"
	"slices"
	"strings"
)

// Forms returns texts of one line by which to find the values in files: as they are, escaped, and
// inside base64, as credential files have them. It leaves out any short enough to occur by chance.
func Forms(values ...string) []string {
	forms := maskable(values)
	for _, value := range Likely(values...) {
		for offset := range 3 {
			// Only whole groups of three bytes encode the same whatever is around them.
			whole := value[offset:][:(len(value)-offset)/3*3]
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)))
		}
	}
	// The first and last lines of a key in PEM are in every program that reads one.
	return slices.DeleteFunc(Likely(forms...), func(form string) bool {
		return strings.ContainsAny(form, "\r\n\x00") || strings.HasPrefix(form, "-----") && strings.HasSuffix(form, "-----") && len(form) < 60
	})
}
