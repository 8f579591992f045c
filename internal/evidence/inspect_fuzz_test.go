package evidence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/evidence"
)

func FuzzRemovingATestIsAlwaysFlagged(f *testing.F) {
	for _, seed := range []string{
		"", "func TestB(t *testing.T) {\n\tt.Skip() /* `", "def test_b():\n    assert '''",
		"it('b', () => { expect(/[(]/",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		// Skip an input that may hold the same test again, or that is not source code.
		if strings.Contains(rest, "total") || strings.Contains(rest, "\x00") {
			return
		}
		for path, test := range map[string]string{
			"a_test.go": "func TestTotal(t *testing.T) {\n\trequire.Equal(t, 3, total())\n}\n\n",
			"test_a.py": "def test_total():\n    assert total() == 3\n\n",
			"a.test.js": "it('total', () => {\n  expect(total()).toBe(3);\n});\n\n",
		} {
			require.NotEmpty(t, inspect(files{path: test + rest}, files{path: rest}).Flags, path)
		}
	})
}

func FuzzSuggestedChecksAreSingleCommands(f *testing.F) {
	f.Add(".PHONY: test\ntest lint: a\n\tb\nx := y\n")
	f.Add(`{"scripts": {"test": "jest", "lint": "eslint ."}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"Makefile", "package.json", "pyproject.toml"} {
			for _, suggestion := range evidence.SuggestChecks(treeOf(files{name: text})) {
				require.Regexp(t, `^[\w ./:=-]+$`, suggestion.Run)
			}
		}
	})
}
