package describe

import (
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/internal/untrusted"
)

// ThreadComment is the copy of a comment that Handoff posts on a pull request's diff, under its own account.
func ThreadComment(c thread.Comment) string {
	author := "The agent"
	if c.Source != thread.Agent {
		author = untrusted.Literal(untrusted.Line(c.Author, 100))
	}
	return "**" + author + "** wrote in Handoff:\n\n" + untrusted.Quote(c.Body)
}

// ThreadLines ends a comment that GitHub takes only on the whole file, and says which lines it is about.
func ThreadLines(lines thread.Lines) string {
	if lines.Line == 0 {
		return ""
	}
	return "\n\nThis is about " + lines.Words() + ":\n\n" +
		untrusted.Fence(untrusted.WithoutClosingKeywords(lines.Quote))
}
