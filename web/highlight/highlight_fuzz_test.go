package highlight

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzSpansAddUpToTheLine(f *testing.F) {
	for _, seed := range []string{
		"func a() { /* é\n*/ return `b\n` + 'c' }", "#!/bin/sh\necho \"$é\\", "<a b=\"c\"><!--\n", "key: 1 # \"\"\"\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, language := range languages() {
			scanner := Scanner{language: language}
			for line := range strings.SplitSeq(strings.ToValidUTF8(text, "?"), "\n") {
				var joined strings.Builder
				for _, span := range scanner.Line(line) {
					require.True(t, span.Text != "" && utf8.ValidString(span.Text), "%s: %q", name, span.Text)
					joined.WriteString(span.Text)
				}
				require.Equal(t, line, joined.String(), name)
			}
		}
	})
}
