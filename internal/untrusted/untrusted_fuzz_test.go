package untrusted

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
)

func seedTexts(f *testing.F) {
	for _, seed := range []string{
		"Hello @ann, this fixes #1", "`@a` <img src=x> &#64;b ![a](b)", "```\n@a\n", "a <!-- b --> c\n[//]: # (d)",
		"| a | `b|@c` |\n|-|-|",
		"\x1b[31mred\x1b]8;;a\x07\r\n\u202e", "=1+1;@a\n-2", "Co-authored-by: a\n---\n[skip ci]",
		"- a\n\n      @b\n> ~~~\n<pre>",
	} {
		f.Add(seed)
	}
}

func rendered(t *testing.T, markdown string) string {
	var page strings.Builder
	renderer := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(html.WithUnsafe()))
	require.NoError(t, renderer.Convert([]byte(markdown), &page))
	return page.String()
}

var (
	renderedCode = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	markdownTag  = regexp.MustCompile(
		`</?(?:p|h[1-6]|blockquote|[uo]l|li|em|strong|a|pre|[hb]r|table|thead|tbody|t[rhd])(?: [^>]*)?>`,
	)
	// actsOnPage matches a mention or HTML, once code and Markdown's own tags have been removed.
	actsOnPage = regexp.MustCompile(`(?:^|\W)@[A-Za-z0-9]|<`)
)

func FuzzPublishedMarkdownIsInert(f *testing.F) {
	seedTexts(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, published := range []string{Quote(text), Contain(text), Fence(text), Literal(text)} {
			page := rendered(t, published+"\n\n# After")
			require.True(t, strings.HasSuffix(page, "<h1>After</h1>\n"), "%q swallows what follows it", published)
			require.NotRegexp(t, actsOnPage,
				markdownTag.ReplaceAllString(renderedCode.ReplaceAllString(page, " "), " "), "%q", published)
		}
	})
}

func FuzzAModelSeesNothingHidden(f *testing.F) {
	seedTexts(f)
	f.Fuzz(func(t *testing.T, text string) {
		seen := ForModel(text)
		require.Equal(t, Visible(seen), seen)
		require.NotContains(t, rendered(t, seen), "<!--")
	})
}

var (
	closesAnIssue  = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#\d`)
	creditsSomeone = regexp.MustCompile(`(?im)^co-authored-by *:|^---(?:\s|$)|\[skip ci\]`)
	formula        = regexp.MustCompile(`(?:^|[;\t\r\n])[=+@-]`)
)

func FuzzPlainTextStaysText(f *testing.F) {
	seedTexts(f)
	f.Fuzz(func(t *testing.T, text string) {
		require.NotRegexp(t, closesAnIssue, Inert(text))
		require.NotContains(t, Inert(text), wordJoiner)
		if !strings.ContainsAny(text, "`/") { // There is no code, address or package.
			require.NotRegexp(t, `(?:^|\s)@[A-Za-z0-9]+(?:\s|$)`, Inert(text))
		}
		require.NotRegexp(t, creditsSomeone, WithoutGitDirectives(text))
		require.NotRegexp(t, formula, Cell(text))
		require.Equal(t, strings.ReplaceAll(text, "'", ""), strings.ReplaceAll(Cell(text), "'", ""),
			"a cell loses nothing")
		require.False(t, strings.ContainsFunc(ForTerminal(text),
			func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
		require.LessOrEqual(t, utf8.RuneCountInString(Line(text, 10)), 10)
		require.NotContains(t, Line(text, 10), "\n")
		require.True(t, utf8.ValidString(Clip(strings.ToValidUTF8(text, ""), 10)))
	})
}
