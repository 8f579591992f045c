package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/resource"
)

type unreadAnswer struct {
	Unread []struct{ ID string } `json:"unread_messages"`
}

func TestAMessageIsWithdrawnOrReadAndNeverBoth(t *testing.T) {
	s := newSite(t)
	w := s.startWork("Fix the cart")
	path := "/api/agents/tasks/" + w.ID
	for i := range 10 {
		text := fmt.Sprintf("Message %d.", i)
		sent := decode[unreadAnswer](t, s.api("POST", path+"/messages", `{"prompt": "`+text+`"}`).body)
		require.Len(t, sent.Unread, 1)
		withdraw := func() int {
			return s.api("POST", path+"/withdraw-message", `{"message_id": "`+sent.Unread[0].ID+`"}`).status
		}
		var status int
		var racing sync.WaitGroup
		racing.Go(func() { status = withdraw() })
		if i%2 == 0 {
			racing.Wait()
		}
		read, err := w.lease.ReadInbox(t.Context(), "")
		require.NoError(t, err)
		racing.Wait()
		want := http.StatusOK
		if slices.ContainsFunc(read, func(e event.Event) bool { return strings.Contains(string(e.Data), text) }) {
			want = http.StatusConflict
		}
		assert.Equal(t, want, status)
		assert.Equal(t, want, withdraw(), "asking again gives the same answer")
	}
}

func TestOnlyItsSenderWithdrawsAMessage(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Write)
	path := "/tasks/" + m.submitTo(repoName, "Fix the cart").ID
	ada.post(path+"/messages", url.Values{"prompt": {"Oops"}})
	form := url.Values{"message_id": {ada.find(`name="message_id" value="([^"]+)"`, ada.page(path))}}
	assert.NotContains(t, m.page(path), "withdraw-message")
	assert.Equal(t, http.StatusForbidden, m.post(path+"/withdraw-message", form).status)
	assert.Equal(t, http.StatusSeeOther, ada.post(path+"/withdraw-message", form).status)
	assert.NotContains(t, ada.page(path), "Oops")
}

func TestForgottenMessagesAreMarkedLiveAndAfterTheAgentGoesOn(t *testing.T) {
	s := newSite(t)
	w := s.startWork("Fix the cart")
	path := "/tasks/" + w.ID
	w.record(
		event.UserMessage{Content: "Kept", Author: "Ada"},
		event.TurnStart{TurnID: "1"},
		event.TurnEnd{TurnID: "1"},
		event.UserMessage{Content: "Gone", Author: "Ada"},
		event.TurnStart{TurnID: "2"},
		event.TurnEnd{TurnID: "2"},
	)
	watching := s.listen(path + "/live?after=" + s.find(`data-after="(\d+)"`, s.page(path)))
	w.record(event.Rewound{BeforeTurn: 1})
	watching.htmlUntil("Forgotten by the agent")
	w.record(event.TurnStart{TurnID: "3"})
	assert.Equal(t, 1, strings.Count(s.page(path), "Forgotten by the agent"))
}

func TestTheCheckoutCommandKeepsABranchsNameAsText(t *testing.T) {
	commandFor := func(branch string) string {
		return resource.CheckoutCommand(task.Task{BranchState: task.BranchState{HeadRef: branch, PushedSHA: "c1"}})
	}
	assert.Equal(t, "git fetch origin copilot/fix && git switch copilot/fix && git merge --ff-only FETCH_HEAD",
		commandFor("copilot/fix"))
	assert.Contains(t, commandFor("a$(id);b"), `git switch 'a$(id);b' &&`)
	assert.Empty(t, commandFor("--upload-pack=x"))
	assert.Empty(t, resource.CheckoutCommand(task.Task{}))
}
