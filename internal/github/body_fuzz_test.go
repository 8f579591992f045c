package github

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzDescriptions(f *testing.F) {
	f.Add("Mine.\n"+sectionStart+"\nold\n"+sectionEnd+" Also mine.",
		"```\n"+sectionEnd+marker("other")+strings.Repeat("é", 50), uint8(60))
	f.Add(sectionStart, "", uint8(0))
	f.Fuzz(func(t *testing.T, description, text string, limit uint8) {
		require.LessOrEqual(t, utf8.RuneCountInString(fit(text, int(limit))), int(limit))
		require.Equal(t, 1, strings.Count(withMarker(text, "key"), markerPrefix),
			"text cannot pass for another comment")
		if len(description) < maxBody/2 {
			require.Equal(t, withSection(description, "new"), withSection(withSection(description, text), "new"),
				"an update leaves nothing behind")
		}
	})
}
