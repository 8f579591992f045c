package untrusted_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/untrusted"
)

func TestForModelKeepsOnlyWhatAReaderSees(t *testing.T) {
	for written, want := range map[string]string{
		"a<!-- secret -->b":                        "ab",
		"a\r\n<!--\r\nsecret\r\n-->\r\nb":          "a\n\nb",
		"a\n\n<!-- never closed\nsecret":           "a",
		"a<!<!-- x -->-- secret -->b":              "ab",
		"a<!\u200b-- secret -->b":                  "ab",
		"a<!-->b":                                  "ab",
		"\ufeffa\u200b\u202e\U000E0041\ufe0f\x00b": "ab",
		"a&#xE0041;&#8203;&shy;b &amp; c":          "ab &amp; c",
		"a\n\n[//]: # (secret)\n\nb":               "a\n\n\n\nb",
		"`\u200b``\n<!-- secret -->\n```":          "```\n\n```",
		"<div>\n```\n<!-- secret -->\n```":         "<div>\n```\n\n```",
		"Type `<!--` to start one":                 "Type `<!--` to start one",
		"```html\n<!-- shown -->\n```":             "```html\n<!-- shown -->\n```",
		"naïve 日本語\tok":                            "naïve 日本語\tok",
	} {
		assert.Equal(t, want, untrusted.ForModel(written), "%q", written)
	}
}

func TestForModelEndsOnDeeplyNestedComments(t *testing.T) {
	nested := strings.Repeat("<!", 5000) + "<!-- x -->" + strings.Repeat("-- x -->", 5000)
	assert.NotContains(t, untrusted.ForModel(nested), "<!--")
}

func TestQuoteIsInertOnGitHub(t *testing.T) {
	for written, want := range map[string]string{
		"cc @ada, @@bob":             "> cc @|ada, @|@|bob",
		"&#64;ada":                   "> &|#64;ada",
		"Fixes #1, closes: o/r#2":    "> Fixes issue #1, closes: issue o/r#2",
		"**Resolved** GH-3":          "> **Resolved** issue GH-3",
		"fix https://h/o/r/issues/4": "> fix issue https://h/o/r/issues/4",
		"fix\u200bes #5":             "> fixes issue #5",
		"prefixes #6":                "> prefixes #6",
		"![x](https://h/x) <img>":    "> !|[x](https://h/x) <|img>",
		"<!-- marker":                "> <|!-- marker",
		"`@Override` `List<T>`":      "> `@Override` `List<T>`",
		"```\n@kept":                 "> ```\n> @kept",
		"<a href=\"`\"> `@ada`":      "> <|a href=\"`\"> `@|ada`",
	} {
		assert.Equal(t, want, strings.ReplaceAll(untrusted.Quote(written), "\u2060", "|"), "%q", written)
	}
}

func TestInertLeavesAddressesAlone(t *testing.T) {
	assert.Equal(t, "Ask @\u2060ada at a@b.test; fixes issue #1", untrusted.Inert("Ask @ada at a@b.test; fixes #1"))
}

func TestFenceCannotBeClosedFromInside(t *testing.T) {
	assert.Equal(t, "``````text\n```\n@ada\n``````", untrusted.Fence("```\n@ada\n"))
}

func TestLineAndClipCutAtCharacters(t *testing.T) {
	assert.Equal(t, "one two…", untrusted.Line("\n one  two three\nfour", 11))
	assert.Equal(t, "日本…", untrusted.Line("日本語です", 3))
	clipped := untrusted.Clip(strings.Repeat("語", 100)+"end", 50)
	assert.True(t, utf8.ValidString(clipped))
	assert.True(t, strings.HasSuffix(clipped, "語end"))
	assert.Less(t, len(clipped), 70)
}
