package thread

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// ReplyTool is the tool with which the agent answers a thread.
const ReplyTool = "reply_to_thread"

// ReplyRequest ends a message that gives the agent threads.
const ReplyRequest = "Answer each thread with " + ReplyTool + " once you have dealt with it."

// Heading introduces the thread to the agent.
func (t *Thread) Heading() string {
	path := strings.ReplaceAll(untrusted.Line(t.Path, 500), "`", "'")
	heading := fmt.Sprintf("Thread %d, on `%s`, %s:\n\n", t.Number, path, t.Words())
	if t.Line == 0 {
		return heading
	}
	return heading + untrusted.Fence(t.Quote) + "\n\n"
}

// AsEarlier quotes a comment for the agent, as the background of a later one. It is empty for an outsider's.
func (c Comment) AsEarlier() string {
	author := c.Author
	switch c.Source {
	case Outsider:
		return ""
	case Agent:
		author = "you"
	}
	return "Earlier, " + author + " wrote:\n> " + strings.ReplaceAll(c.Body, "\n", "\n> ") + "\n\n"
}
