package highlight_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/handoff/handoff/web/highlight"
)

func marked(file, code string) string {
	var out strings.Builder
	scanner := highlight.For(file).OrScript(strings.SplitN(code, "\n", 2)[0])
	for line := range strings.SplitSeq(code, "\n") {
		for _, span := range scanner.Line(line) {
			if span.Kind == "" {
				out.WriteString(span.Text)
			} else {
				out.WriteString(string(span.Kind[0]) + "«" + span.Text + "»")
			}
		}
		out.WriteString("\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func TestLanguages(t *testing.T) {
	for _, c := range [][3]string{
		{"a/b.go", `return f("x\"//", 12) // why`, `k«return» n«f»(s«"x\"//"», l«12») c«// why»`},
		{"b.go", "/* one\nif */ if x.type", "c«/* one»\nc«if */» k«if» x.type"},
		{"b.py", "'''a\n#b''' # c", "s«'''a»\ns«#b'''» c«# c»"},
		{"b.rs", "fn f<'a>(c: 'x')", "k«fn» f<'a>(c: s«'x'»)"},
		{"bin/tool", "#!/usr/bin/env bash\necho $HOME ${#x}", "c«#!/usr/bin/env bash»\necho n«$HOME» ${#x}"},
		{"ci.YML", "runs-on: it's true", "n«runs-on»: it's l«true»"},
		{"a.html", `<a href="x">if</a>`, `<k«a» n«href»=s«"x"»>if</k«a»>`},
		{"b.js", "\"never closed\nlet", "s«\"never closed»\nk«let»"},
		{"notes.txt", `if "x"`, `if "x"`},
	} {
		assert.Equal(t, c[2], marked(c[0], c[1]), c[0])
	}
}

func TestSpansAddUpToTheLine(t *testing.T) {
	files := rapid.SampledFrom(strings.Fields("a.go a.py a.rs a.sh a.yml a.html a.md a.sql a.css a.c a.ts a"))
	lines := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("\"'`\\/*#$@<!-> if1(:é\u202e"))))
	rapid.Check(t, func(t *rapid.T) {
		scanner := highlight.For(files.Draw(t, "file"))
		for _, line := range lines.Draw(t, "lines") {
			joined := ""
			for _, span := range scanner.Line(line) {
				require.True(t, utf8.ValidString(span.Text))
				joined += span.Text
			}
			require.Equal(t, line, joined)
		}
	})
}
