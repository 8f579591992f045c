package attachment

import (
	"cmp"
	"path"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/untrusted"
)

const maxStemBytes, maxExtensionBytes = 100, 20

// safeName returns a file's name without its directories, as one word that a shell takes literally.
func safeName(name string) string {
	name = untrusted.Visible(name[strings.LastIndexAny(name, `/\`)+1:])
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("._-+", r)
	})
	name = strings.TrimRight(strings.TrimLeft(strings.Join(words, "_"), "-"), ".")
	extension := path.Ext(name)
	if len(extension) > maxExtensionBytes {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	stem = strings.ToValidUTF8(stem[:min(len(stem), maxStemBytes)], "")
	if extension == "" {
		stem = strings.TrimRight(stem, ".")
	}
	return cmp.Or(stem+extension, "attachment")
}
