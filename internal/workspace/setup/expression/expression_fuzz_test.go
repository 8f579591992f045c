package expression

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzExpressions(f *testing.F) {
	for _, seed := range []string{
		"github.ref == 'it''s' && !env['A'] || 0x1f >= -1.5e3", "contains(fromJSON('[1,{\"a\":null}]').*.a, null)",
		"always()",
		"format('{0}{{}}', join(github.list, '}}'), toJSON(github))", "case(true, hashFiles('*'), github.list[0])",
		"((",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		scope := Scope{
			Contexts: map[string]any{
				"github": map[string]any{"ref": text, "list": []any{1.0, "a"}},
				"env":    map[string]any{},
			},
			HashFiles: func([]string) (string, error) { return "hash", nil },
		}
		for _, source := range []string{"github.ref", "'" + strings.ReplaceAll(text, "'", "''") + "'"} {
			if expanded, err := scope.Expand("<${{ " + source + " }}>"); len(text) < 1000 {
				require.NoError(t, err)
				require.Equal(t, "<"+text+">", expanded, "a value is never read as an expression")
			}
		}
		_, _ = scope.Holds(text)
		value, _, err := scope.evaluate(text)
		if err != nil {
			return
		}
		// Wrapping may pass the limit on depth or length, but never changes the answer.
		if negated, _, err := scope.evaluate("!(" + text + ")"); err == nil {
			require.Equal(t, !truthy(value), negated)
		}
		if chosen, _, err := scope.evaluate("false || " + text); err == nil {
			require.Equal(t, toText(value), toText(chosen))
		}
	})
}
