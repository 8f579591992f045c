package untrusted_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/untrusted"
)

func FuzzLinksThatAreKeptChangeNothing(f *testing.F) {
	f.Add("![The cart](</tmp/a b.png> \"c\") `[d](e)`\n```\n![f](g)\n```\n[h](i)")
	f.Fuzz(func(t *testing.T, markdown string) {
		assert.Equal(t, markdown, untrusted.ReplaceLinks(markdown, func(link untrusted.Link) string {
			assert.Contains(t, markdown, link.Text)
			return ""
		}))
	})
}
