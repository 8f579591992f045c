package github_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

// publication is an Ensure method that publishes a text, and the state in which it must leave GitHub.
type publication struct {
	prepare func(w *world)
	ensure  func(w *world, text string) error
	verify  func(w *world, text string)
}

var publications = map[string]publication{
	"eyes": {
		prepare: func(w *world) { w.openIssue() },
		ensure:  func(w *world, _ string) error { return w.client.EnsureEyes(w.t.Context(), repoName, 1) },
		verify: func(w *world, _ string) {
			reactions := w.repo.Issue(1).Reactions
			require.Len(w.t, reactions, 1)
			assert.Equal(w.t, "eyes", reactions[0].Content)
		},
	},
	"comment": {
		prepare: func(w *world) { w.openIssue() },
		ensure: func(w *world, text string) error {
			return w.client.EnsureComment(w.t.Context(), repoName, 1, "task-1", text)
		},
		verify: func(w *world, text string) {
			comments := w.repo.Issue(1).Comments
			require.Len(w.t, comments, 1)
			assert.Contains(w.t, comments[0].Body, text)
		},
	},
	"pull request": {
		prepare: func(w *world) { w.pushTopic() },
		ensure: func(w *world, text string) error {
			_, err := w.ensurePull(text)
			return err
		},
		verify: func(w *world, text string) {
			pulls := w.repo.PullRequests()
			require.Len(w.t, pulls, 1)
			assert.True(w.t, pulls[0].Draft)
			assert.Contains(w.t, pulls[0].Body, text)
		},
	},
	"issue": {
		prepare: func(*world) {},
		ensure: func(w *world, text string) error {
			_, err := w.client.EnsureIssue(w.t.Context(), repoName, escalation(text))
			return err
		},
		verify: func(w *world, text string) {
			issues := w.repo.Issues()
			require.Len(w.t, issues, 1)
			assert.Contains(w.t, issues[0].Body, text)
			assert.Equal(w.t, []string{"needs-human"}, issues[0].Labels)
			assert.Equal(w.t, []string{"alice"}, issues[0].Assignees)
		},
	},
}

func escalation(body string) github.IssueDraft {
	return github.IssueDraft{
		Key:      "task-1",
		Title:    "Help is needed",
		Body:     body,
		Label:    "needs-human",
		Assignee: "alice",
	}
}

// Each request of a creation, and then of an update, fails in its turn before and after it takes effect.
func TestEnsureSurvivesAFailureAtEveryRequest(t *testing.T) {
	failures := map[string]githubtest.Fault{
		"500 before": {Status: http.StatusInternalServerError},
		"502 after":  {Status: http.StatusBadGateway, After: true},
		"drop after": {Drop: true, After: true},
	}
	for name, p := range publications {
		t.Run(name, func(t *testing.T) {
			rehearsal := newWorld(t)
			p.prepare(rehearsal)
			require.NoError(t, p.ensure(rehearsal, "first"))
			require.NoError(t, p.ensure(rehearsal, "second"))
			for at, request := range rehearsal.server.Requests() {
				for kind, failure := range failures {
					t.Run(fmt.Sprintf("%s %s %d", kind, request.Method, at), func(t *testing.T) {
						failure.Skip = at
						survive(newWorld(t), p, failure)
					})
				}
			}
		})
	}
}

func survive(w *world, p publication, failure githubtest.Fault) {
	p.prepare(w)
	w.server.Inject(failure)
	for _, text := range []string{"first", "second"} {
		if err := p.ensure(w, text); err != nil {
			requireKind(w.t, fault.Transient, err)
			require.NoError(w.t, p.ensure(w, text))
		}
	}
	assert.Zero(w.t, w.server.ClearFaults(), "the fault never fired")
	p.verify(w, "second")
}

func TestRepeatingAnEnsureWritesNothing(t *testing.T) {
	for _, name := range []string{"comment", "pull request", "issue"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := publications[name]
			p.prepare(w)
			require.NoError(t, p.ensure(w, "same"))
			before := w.writes()
			require.NoError(t, p.ensure(w, "same"))
			assert.Equal(t, before, w.writes())
		})
	}
}

// race lets a rival finish between the client's search and its POST to path.
func race(w *world, p publication, path string) {
	p.prepare(w)
	w.server.Inject(githubtest.Fault{Method: http.MethodPost, Path: path, Do: func() {
		assert.NoError(w.t, p.ensure(w, "rival"))
	}})
}

func TestARivalWriterLeavesOneResult(t *testing.T) {
	for name, path := range map[string]string{"comment": "/comments", "pull request": "/pulls"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := publications[name]
			race(w, p, path)
			require.NoError(t, p.ensure(w, "ours"))
			p.verify(w, "ours")
		})
	}
}

func TestALateDuplicateIssueIsClosedEvenAfterAFailure(t *testing.T) {
	w := newWorld(t)
	race(w, publications["issue"], "/issues")
	w.server.Inject(githubtest.Fault{Method: http.MethodPatch, Path: "/issues/2", Status: http.StatusBadGateway})
	_, err := w.client.EnsureIssue(t.Context(), repoName, escalation("ours"))
	require.Error(t, err)

	kept, err := w.client.EnsureIssue(t.Context(), repoName, escalation("ours"))
	require.NoError(t, err)
	assert.Equal(t, 1, kept.Number)
	assert.True(t, w.repo.Issue(1).Open)
	assert.Equal(t, "not_planned", w.repo.Issue(2).StateReason)
}
