package trigger

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzQuotedTextMentionsNobody(f *testing.F) {
	for _, seed := range []string{
		"@machine go", "a\n\n@machine\n```\n</code>", "<!-- @machine --> [@machine](a) a@machine",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "\n")
		require.False(t, mentions("> "+strings.ReplaceAll(text, "\n", "\n> "), "@machine"))
		require.False(t, mentions("    "+strings.ReplaceAll(text, "\n", "\n    "), "@machine"))
		require.True(t, mentions("@machine do this\n\n"+text, "@machine"), "nothing that follows takes a mention back")
	})
}
