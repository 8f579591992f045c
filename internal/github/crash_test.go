package github_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

// publication describes an Ensure method that publishes a text, and the state in which it must leave GitHub.
type publication struct {
	prepare func(f *fixture)
	ensure  func(f *fixture, text string) error
	verify  func(f *fixture, text string)
}

var publications = map[string]publication{
	"eyes": {
		prepare: func(f *fixture) { f.openIssue() },
		ensure:  func(f *fixture, _ string) error { return f.client.EnsureEyes(f.t.Context(), repoName, 1) },
		verify: func(f *fixture, _ string) {
			reactions := f.repo.Issue(1).Reactions
			require.Len(f.t, reactions, 1)
			assert.Equal(f.t, "eyes", reactions[0].Content)
		},
	},
	"comment": {
		prepare: func(f *fixture) { f.openIssue() },
		ensure: func(f *fixture, text string) error {
			return f.client.EnsureComment(f.t.Context(), repoName, 1, "task-1", text)
		},
		verify: func(f *fixture, text string) {
			comments := f.repo.Issue(1).Comments
			require.Len(f.t, comments, 1)
			assert.Contains(f.t, comments[0].Body, text)
		},
	},
	"pull request": {
		prepare: func(f *fixture) { f.pushTopic() },
		ensure: func(f *fixture, text string) error {
			_, err := f.ensurePull(text)
			return err
		},
		verify: func(f *fixture, text string) {
			pulls := f.repo.PullRequests()
			require.Len(f.t, pulls, 1)
			assert.True(f.t, pulls[0].Draft)
			assert.Contains(f.t, pulls[0].Body, text)
		},
	},
	"issue": {
		prepare: func(*fixture) {},
		ensure: func(f *fixture, text string) error {
			_, err := f.client.EnsureIssue(f.t.Context(), repoName, escalation(text))
			return err
		},
		verify: func(f *fixture, text string) {
			issues := f.repo.Issues()
			require.Len(f.t, issues, 1)
			assert.Contains(f.t, issues[0].Body, text)
			assert.Equal(f.t, []string{"needs-human"}, issues[0].Labels)
			assert.Equal(f.t, []string{"alice"}, issues[0].Assignees)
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

// Each request of a creation and of the following update is made to fail, both before and after it takes effect.
func TestEnsureSurvivesAFailureAtEveryRequest(t *testing.T) {
	failures := map[string]githubtest.Fault{
		"500 before": {Status: http.StatusInternalServerError},
		"502 after":  {Status: http.StatusBadGateway, After: true},
		"drop after": {Drop: true, After: true},
	}
	for name, p := range publications {
		t.Run(name, func(t *testing.T) {
			dryRun := newFixture(t)
			p.prepare(dryRun)
			require.NoError(t, p.ensure(dryRun, "first"))
			require.NoError(t, p.ensure(dryRun, "second"))
			for at, request := range dryRun.server.Requests() {
				for kind, failure := range failures {
					t.Run(fmt.Sprintf("%s %s %d", kind, request.Method, at), func(t *testing.T) {
						failure.Skip = at
						survive(newFixture(t), p, failure)
					})
				}
			}
		})
	}
}

func survive(f *fixture, p publication, failure githubtest.Fault) {
	p.prepare(f)
	f.server.Inject(failure)
	for _, text := range []string{"first", "second"} {
		if err := p.ensure(f, text); err != nil {
			requireKind(f.t, fault.Transient, err)
			require.NoError(f.t, p.ensure(f, text))
		}
	}
	assert.Zero(f.t, f.server.ClearFaults(), "the fault never fired")
	p.verify(f, "second")
}

func TestRepeatingAnEnsureWritesNothing(t *testing.T) {
	for _, name := range []string{"comment", "pull request", "issue"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			p := publications[name]
			p.prepare(f)
			require.NoError(t, p.ensure(f, "same"))
			before := f.writes()
			require.NoError(t, p.ensure(f, "same"))
			assert.Equal(t, before, f.writes())
		})
	}
}

// race makes a rival writer finish between the client's search and its POST to path.
func race(f *fixture, p publication, path string) {
	p.prepare(f)
	f.server.Inject(githubtest.Fault{Method: http.MethodPost, Path: path, Do: func() {
		assert.NoError(f.t, p.ensure(f, "rival"))
	}})
}

func TestARivalWriterLeavesOneResult(t *testing.T) {
	for name, path := range map[string]string{"comment": "/comments", "pull request": "/pulls"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			p := publications[name]
			race(f, p, path)
			require.NoError(t, p.ensure(f, "ours"))
			p.verify(f, "ours")
		})
	}
}

func TestAWorkerThatLosesItsLeaseWhileItsRequestIsOnTheWayClosesItsDuplicate(t *testing.T) {
	f := newFixture(t)
	leased, loseLease := context.WithCancel(t.Context())
	defer loseLease()
	f.server.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/issues", Do: func() {
		loseLease()
		assert.NoError(t, publications["issue"].ensure(f, "successor's"))
	}})
	ctx := github.Fenced(leased, func(context.Context) error { return leased.Err() })

	_, err := f.client.EnsureIssue(ctx, repoName, escalation("late"))
	require.Error(t, err)
	assert.True(t, f.repo.Issue(1).Open)
	assert.Contains(t, f.repo.Issue(1).Body, "successor's")
	assert.Equal(t, "not_planned", f.repo.Issue(2).StateReason)
}

func TestALateDuplicateIssueIsClosedEvenAfterAFailure(t *testing.T) {
	f := newFixture(t)
	race(f, publications["issue"], "/issues")
	f.server.Inject(githubtest.Fault{Method: http.MethodPatch, Path: "/issues/2", Status: http.StatusBadGateway})
	_, err := f.client.EnsureIssue(t.Context(), repoName, escalation("ours"))
	require.Error(t, err)

	kept, err := f.client.EnsureIssue(t.Context(), repoName, escalation("ours"))
	require.NoError(t, err)
	assert.Equal(t, 1, kept.Number)
	assert.True(t, f.repo.Issue(1).Open)
	assert.Equal(t, "not_planned", f.repo.Issue(2).StateReason)
}
