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
		"a<!-- secret -->b":                          "ab",
		"a\r\n<!--\r\nsecret\r\n-->\r\nb":            "a\n\nb",
		"a\n\n<!-- never closed\nsecret":             "a",
		"a<!<!-- x -->-- secret -->b":                "ab",
		"a<!\u200b-- secret -->b":                    "ab",
		"a<!-->b":                                    "ab",
		"\ufeffa\u200b\u202e\U000E0041\ufe0f\x00b":   "ab",
		"a&#xE0041;&#8203;&shy;b &amp; c":            "ab &amp; c",
		"a\n\n[//]: # (secret)\n\nb":                 "a\n\n\n\nb",
		"`\u200b``\n<!-- secret -->\n```":            "```\n\n```",
		"<div>\n```\n<!-- secret -->\n```":           "<div>\n```\n\n```",
		"Type `<!--` to start one":                   "Type `<!--` to start one",
		"```html\n<!-- shown -->\n```":               "```html\n<!-- shown -->\n```",
		"Start one with <!-- and go on":              "Start one with <!-- and go on",
		"a <!-- b\n\nc --> d":                        "a <!-- b\n\nc --> d",
		`a \<!-- shown --> b`:                        `a \<!-- shown --> b`,
		"a\n[//]: # (shown)":                         "a\n[//]: # (shown)",
		"a\n\n<div><!-- secret\n\nsecret --> secret": "a\n\n<div>",
		"- <!-- secret\n\nsecret":                    "-",
		"`&#8203;` and می&zwnj;شود":                  "`&#8203;` and می\u200cشود",
		"naïve 日本語\tok":                              "naïve 日本語\tok",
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

func TestInvisibleCharactersStayOnlyWhereTheyShapeText(t *testing.T) {
	for _, text := range []string{
		"می\u200cخواهم", "PDF\u200cها", "क्\u200dष", "ന്\u200d ", "שלום\u200f!", "葛\U000E0100", "\u0600١",
		"👩🏽\u200d💻", "❤\ufe0f\u200d🔥", "🏳\ufe0f\u200d⚧\ufe0f", "1\ufe0f\u20e3", "ℹ\ufe0f", "🏴\u200d☠\ufe0f",
		"🏴\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
	} {
		assert.Equal(t, text, untrusted.ForModel(text + "." + "\u200d")[:len(text)], "%+q", text)
		assert.Equal(t, text, untrusted.Visible(text), "%+q", text)
	}
	for written, want := range map[string]string{
		"pass\u200cwo\u200drd\u200f":      "password",
		"می\u200c\u200d\u200c\u200cشود":   "می\u200cشود",
		"🙂\ufe0f\ufe01\U000E0150\u200d":   "🙂\ufe0f",
		"🏴\U000E0068\U000E0069\U000E007F": "🏴",
		"א\u202eabc":                      "אabc",
	} {
		assert.Equal(t, want, untrusted.Visible(written), "%+q", written)
	}
}

func TestTypedTextStaysWhole(t *testing.T) {
	const whole = "Between <!-- BEGIN --> and <!-- END -->\n\n<!-- open\n[//]: # (a) &shy; a\u200bb\u200d\u202e."
	assert.Equal(t, whole, untrusted.Typed("\ufeff "+strings.ReplaceAll(whole, "\n", "\r\n")+"\x00\n"))
	assert.Empty(t, untrusted.Typed(" \u200b\n"))
}

func TestInertAddsNothingInvisible(t *testing.T) {
	for _, text := range []string{
		"Bump @types/node and @babel/preset-env.", "Use @pytest.fixture", "Pin actions/checkout@v4 for a@b.test",
		"Add `@Override` and `a @b`", "See https://h.test/@ada", "می\u200cشود 👩\u200d💻",
	} {
		assert.Equal(t, text, untrusted.Inert(text))
	}
	assert.Equal(t, "Ask `@ada`, (`@b-c`). Fixes issue #1", untrusted.Inert("Ask @ada, (@b-c). Fixes #1"))
	assert.Equal(t, "Ask @\u2060acme/team", untrusted.Literal("Ask @acme/team"))
}

func TestFenceCannotBeClosedFromInside(t *testing.T) {
	assert.Equal(t, "``````text\n```\n@ada\n``````", untrusted.Fence("```\n@ada\n"))
	assert.Equal(t, "``````text\n```\n@ada\n``````", untrusted.Fence("`\u200b``\n@ada\n"))
}

func TestLineAndClipCutAtCharacters(t *testing.T) {
	assert.Equal(t, "one two…", untrusted.Line("\n one  two three\nfour", 11))
	assert.Equal(t, "日本…", untrusted.Line("日本語です", 3))
	clipped := untrusted.Clip(strings.Repeat("語", 100)+"end", 50)
	assert.True(t, utf8.ValidString(clipped))
	assert.True(t, strings.HasSuffix(clipped, "語end"))
	assert.Less(t, len(clipped), 70)
}
