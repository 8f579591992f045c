package trigger

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAQuotedOrHiddenMentionDoesNotCount(t *testing.T) {
	for _, source := range []string{
		"@my-bot fix it", "Please, @My-Bot.", "(@my-bot)", "**@my-bot** fix it", "- @my-bot", "@my-bot[bot] fix it",
		"Fix it\r\n@my-bot",
		"> Why?\n\n@my-bot say why", "```\ncode\n```\n@my-bot", "`code`@my-bot", "<code>x</code> @my-bot",
		"<!-- x -->\n@my-bot", "a <!-- @my-bot", "| a |\n|---|\n| @my-bot |",
	} {
		assert.True(t, mentions(source, "@my-bot"), source)
	}
	for _, source := range []string{
		"my-bot", "@my-bots", "@my-bot-2", "@my-bot/team", "me@my-bot", "me@my-bot.example",
		"https://example.com/@my-bot", "[@my-bot](https://example.com)",
		"> @my-bot fix it", "> Why?\n@my-bot", "- > @my-bot", "```\n@my-bot\n```", "~~~\n@my-bot", "    @my-bot",
		"`@my-bot`", "``a ` @my-bot``",
		"<!-- @my-bot -->", "a <!-- @my-bot --> b", "<!--\n\n@my-bot\n\n-->", "a\n<!-- @my-bot", "[//]: # (@my-bot)",
		"@\u2060my-bot",
		"<code>@my-bot</code>", "<blockquote>\n\n@my-bot\n\n</blockquote>", "<pre>\n@my-bot\n</pre>",
	} {
		assert.False(t, mentions(source, "@my-bot"), source)
	}
	assert.True(t, mentions("/handoff fix it", "/handoff"))
	assert.False(t, mentions("See cmd/handoff, ./handoff, ~/handoff, /handoff/data and /handoff.db", "/handoff"))
}
