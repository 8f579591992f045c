package tool

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzTheIndexHidesNoMatch(f *testing.F) {
	f.Add(`(?i)func (Open|clos+e)\(\w{2,}`, "FUNC closse(ab")
	f.Add(`(?i)task`, "ta\u017f\u212a")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if compiled, err := regexp.Compile(pattern); err == nil && compiled.MatchString(text) {
			met := requirementOf(pattern)
			require.True(t, met == nil || met(trigramsOf([]byte(text))))
		}
	})
}

func FuzzAnEditChangesOnlyTheMatchedText(f *testing.F) {
	f.Add("if a {\r\n\tb(“c”)\r\n}", "  b(\"c\")\n", "  d()\n  e()\n")
	f.Add("a b", "b", "")
	f.Fuzz(func(t *testing.T, middle, oldText, newText string) {
		const first, last = "FIRST\n", "\nLAST"
		if strings.TrimSpace(oldText) == "" || strings.ContainsAny(oldText, first[:5]+last[1:]) {
			return
		}
		content := first + middle + last
		after, _, err := replace(content, oldText, newText, false)
		if err != nil {
			return
		}
		require.True(t, strings.HasPrefix(after, "FIRST") && strings.HasSuffix(after, "LAST"), "%q", after)
		if strings.Contains(content, oldText) && !strings.Contains(content+newText, "\r") {
			require.Equal(t, strings.Replace(content, oldText, newText, 1), after)
		}
	})
}
