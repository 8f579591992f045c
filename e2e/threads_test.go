package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/thread"
)

func TestTheAgentAnswersAThreadThatArrivesWhileItWorks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(priceCheck)
	hold := NewHold()
	reply := func(number any) Step { return Call(thread.ReplyTool, Args{"thread": number, "reply": "It is 3 now."}) }
	id := w.submit("Fix the price", setPrice("9"), hold.Then(Bash("true")),
		Together(setPrice("3"), reply(7)), reply("1"), Say("Done."))
	w.waitReached(hold)
	w.eventually("the diff", func() bool {
		var changed struct{ Files []any }
		w.must(http.MethodGet, "/api/agents/tasks/"+id+"/files", nil, &changed)
		return len(changed.Files) > 0
	})
	w.act(id, "comments", object{"path": "price.txt", "line": 1, "body": "Not 9."})
	w.act(id, "send-comments", nil)
	hold.Release()
	w.waitIdle(id, "in_review")

	requests := w.model.Requests("Fix the price")
	assert.Len(t, requests[1].Tools, len(requests[2].Tools)-1, "the tool comes with the first thread")
	assert.Contains(t, requests[3].LastToolResult(), "There is no thread 7")
	assert.Equal(t, "Replied.", requests[4].LastToolResult())
	w.eventually("the thread on GitHub", func() bool { return len(w.repo.PullRequests()[0].ReviewComments) == 2 })
	assert.Contains(t, w.repo.PullRequests()[0].ReviewComments[1].Body, "It is 3 now.")
}
