package memory

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const cart = "package shop\n\nfunc add() {\n\treturn nil\n}\n\n// Prices are in cents.\nconst unit = 100\n\n" +
	"func drop() {\n\treturn nil\n}\n"

type files = map[string]string

func noMask(text string) string { return text }

func treeOf(contents files) fs.FS {
	tree := fstest.MapFS{}
	for name, content := range contents {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return tree
}

func citerOf(contents files) Citer {
	return Citer{Read: func(name string) ([]byte, error) { return fs.ReadFile(treeOf(contents), name) }, Mask: noMask}
}

func checkerOf(contents files) *Checker {
	all := func(string) []string { return slices.Collect(maps.Keys(contents)) }
	return &Checker{Commit: "new", Files: treeOf(contents), AddedSince: all}
}

func TestCitationsFollowTheirLinesOrGoStale(t *testing.T) {
	with := func(old, text string) files { return files{"cart.go": strings.Replace(cart, old, text, 1)} }
	fromWindows := "\uFEFF" + strings.ReplaceAll(cart, "\n", "\r\n")
	for name, c := range map[string]struct {
		cited string
		now   files
		// want is empty for a stale fact.
		want string
	}{
		"unchanged":        {"cart.go:7-8", files{"cart.go": cart}, "cart.go:7-8"},
		"moved down":       {"cart.go:7-8", files{"cart.go": "// A\n// B\n" + cart}, "cart.go:9-10"},
		"CRLF and BOM":     {"cart.go:1", files{"cart.go": fromWindows}, "cart.go:1"},
		"no last newline":  {"cart.go:10-12", files{"cart.go": strings.TrimSpace(cart)}, "cart.go:10-12"},
		"realigned":        {"cart.go:8", with("const unit = ", "  const unit   = "), "cart.go:8"},
		"neighbour edited": {"cart.go:8", with("cents", "pence"), "cart.go:8"},
		"edited":           {"cart.go:7-8", with("100", "1000"), ""},
		"split":            {"cart.go:7-8", with("const", "// New.\nconst"), ""},
		"deleted":          {"cart.go:8", files{"other.go": "package other\n"}, ""},
		"renamed":          {"cart.go:8", files{"a/b.go": "// A\n" + cart, "a/c.go": "const unit = 100\n"}, "a/b.go:9"},
		"only a lookalike": {"cart.go:8", files{"c.go": "package c\nconst unit = 100\nvar x int\n"}, ""},
		"copy moved":       {"cart.go:4", files{"cart.go": strings.Repeat("\n", 7) + cart}, "cart.go:11"},
		"copy edited":      {"cart.go:4", with("return nil", "return err"), ""},
		"other copy gone":  {"cart.go:11", with("return nil", "return err"), "cart.go:11"},
	} {
		t.Run(name, func(t *testing.T) {
			citations, err := citerOf(files{"cart.go": cart}).Cite([]string{c.cited})
			require.NoError(t, err)
			checked := checkerOf(c.now).Check(Memory{State: Active, Citations: citations})
			if c.want != "" {
				assert.Equal(t, Active, checked.State)
				assert.Equal(t, []string{c.want}, checked.Places())
				return
			}
			assert.Equal(t, Stale, checked.State)
			assert.Equal(t, Stale, checkerOf(c.now).Check(checked).State)
			assert.Equal(t, Active, checkerOf(files{"cart.go": cart}).Check(checked).State, "a revert brings it back")
		})
	}
}

func TestALineThatChangedInPlaceIsNotFoundInALookalike(t *testing.T) {
	const (
		old       = "html {\n  font-size: 10px;\n}\n"
		changed   = "html {\n  font-size: 16px;\n}\n"
		lookalike = "small {\n  font-size: 10px;\n}\n"
		body      = "body {\n  margin: 0;\n}\n"
	)
	for name, c := range map[string]struct {
		then, now string
		want      State
	}{
		"appended":            {old + body, changed + body + lookalike, Stale},
		"appended to the end": {old, changed + lookalike, Stale},
		"under a new heading": {old, "/* Base */\n" + changed + lookalike, Stale},
		"inserted after":      {old + body, changed + lookalike + body, Stale},
		"at the same number":  {old + body, lookalike + changed + body, Stale},
		"the rule is gone":    {old + body, body + lookalike, Stale},
		"the last line":       {"a:\n  size: 10\n", "a:\n  size: 16\nb:\n  size: 10\n", Stale},
		"only a lookalike":    {old + body, old + body + lookalike, Active},
		"the rule has moved":  {old + body, body + old, Active},
		"a rule in between":   {old + body, old + lookalike + body, Active},
		"new neighbours":      {old + body, "html {\n  a: b;\n  c: d;\n  font-size: 10px;\n}\n" + body, Active},
		"edited neighbours":   {"a 1\nb 1\nc 1\n", "a 2\nb 1\nc 2\n", Active},
	} {
		citations, err := citerOf(files{"a.css": c.then}).Cite([]string{"a.css:2"})
		require.NoError(t, err)
		for _, state := range []State{Active, Stale} {
			checked := checkerOf(files{"a.css": c.now}).Check(Memory{State: state, Citations: citations})
			assert.Equal(t, c.want, checked.State, name)
		}
	}
}

func TestBadCitationsAreRefused(t *testing.T) {
	citer := citerOf(files{"cart.go": cart, "logo.png": "\x00\x01", "empty": ""})
	for place, cause := range map[string]string{
		"cart.go": "path:line", "../cart.go:1": "path:line", "/etc/passwd:1": "path:line", "a\nb:1": "path:line",
		"cart.go:0": "counted from 1", "cart.go:5-4": "counted from 1", "cart.go:1-101": "1 to 100 lines",
		"cart.go:13": "ends at line 12", "cart.go:2": "no text", "gone.go:1": "no file", ".:1": "no file",
		"logo.png:1": "text file", "empty:1": "text file", strings.Repeat("a", 400) + ":1": "up to 300",
	} {
		_, err := citer.Cite([]string{place})
		assert.ErrorContains(t, err, cause, place)
	}
	_, err := citer.Cite(slices.Repeat([]string{"cart.go:1"}, 6))
	assert.ErrorContains(t, err, "up to 5")

	citations, err := citer.Cite([]string{" ./cart.go:1\r", "", "cart.go:1-1"})
	require.NoError(t, err)
	assert.Equal(t, []string{"cart.go:1"}, Memory{Citations: citations}.Places())
}
