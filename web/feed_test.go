package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestWatchersOfOneTaskEachGetWhatTheirOwnPageShows(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Write)
	bob := m.member("bob", githubtest.Write)
	p := m.propose(ada, repoName, map[string]string{"cart.go": "package cart\n"})
	p.act(bob, "claim", http.StatusOK, "")
	people := []*site{
		ada,
		bob,
		m.member("cy", githubtest.Write),
		m.member("di", githubtest.Write),
		m.member("eve", githubtest.Read),
		m.site,
	}

	controls := regexp.MustCompile(`<button id="(do-[a-z-]+|claim|release)"[^>]*>[^<]*`)
	tokens := regexp.MustCompile(`name="csrf" value="([^"]*)"`)
	offered := map[string]bool{}
	for _, person := range people {
		streamed := person.listen("/tasks/" + p.ID + "/live").htmlUntil(`id="send"`)
		assert.Equal(t, controls.FindAllString(person.page("/tasks/"+p.ID), -1), controls.FindAllString(streamed, -1))
		offered[strings.Join(controls.FindAllString(streamed, -1), " ")] = true
		require.Regexp(t, tokens, streamed)
		for _, token := range tokens.FindAllStringSubmatch(streamed, -1) {
			assert.Equal(t, person.csrf, token[1])
		}
	}
	assert.Len(t, offered, 5, "only the two writers who have no part in the task are alike")
}

func TestWatchersWhoJoinAnywhereGetEachEventOnce(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	const last = 30
	var streams []*stream
	for seq := 5; seq <= last; seq++ {
		// Some watchers start behind the end of the log, and some ahead of it.
		streams = append(streams,
			s.listen(fmt.Sprintf("/api/agents/tasks/%s/events?after=%d", w.ID, len(streams)*7%last)))
		w.record(event.TurnEnd{})
	}
	for i, events := range streams {
		for seq := i*7%last + 1; seq <= last; seq++ {
			require.EqualValues(t, seq, decode[event.Event](t, events.next()).Seq)
		}
	}
}

func TestASlowWatcherMissesNothing(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	path := "/api/agents/tasks/" + w.ID + "/events"
	slow := s.listen(path + "?after=4")
	quick := s.listen(path + "?after=4")
	// The large events fill the buffers of the connection that nobody reads. The small ones are more than a feed keeps.
	const large, small = 24, 40
	for i := range large + small {
		text := "small"
		if i < large {
			text = strings.Repeat("x", 500_000)
		}
		w.record(event.AssistantMessage{Content: text})
		quick.next()
	}
	for i := range large + small {
		require.EqualValues(t, 5+i, decode[event.Event](t, slow.next()).Seq)
	}
}

func TestAStreamEndsWhenItsWatcherLosesAccessOrSignsOut(t *testing.T) {
	m := newTeam(t)
	onGitHub := m.submitTo(repoName, "Fix the cart").ID
	plain := m.submitTo(plainRepoName, "Fix the cart").ID
	ada := m.member("ada", githubtest.Read)
	bob := m.member("bob", githubtest.Read)
	guest := m.guest("Guest", "read")
	streams := []*stream{
		ada.listen("/tasks/" + onGitHub + "/live"),
		bob.listen("/tasks/" + onGitHub + "/live"),
		guest.listen("/tasks/" + plain + "/live"),
	}
	for _, open := range streams {
		for open.lines.Text() != ": keep-alive" {
			require.True(t, open.lines.Scan())
		}
	}
	ends := func(open *stream) {
		for open.lines.Scan() {
		}
		require.NoError(t, open.lines.Err())
	}

	m.shop.Grant("ada", githubtest.None)
	m.Access.ForgetPermissions(repoName)
	ends(streams[0])

	bob.post("/logout", url.Values{})
	require.Less(t, m.api("PATCH", "/api/repos/"+plainRepoName, `{"enabled": false}`).status, 300)
	ends(streams[1])
	ends(streams[2])
}
