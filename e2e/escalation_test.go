package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestOneOutageOpensOneIssueAndIsRetriedTogether(t *testing.T) {
	w := usualWorld(t, nil)
	var recovered atomic.Bool
	w.model.Script("Request", Func(func(Request) Step {
		if recovered.Load() {
			return Say("Nothing to do.")
		}
		return Fail(http.StatusUnauthorized)
	}))
	w.github.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/issues", After: true, Drop: true})
	ids := make([]string, 50)
	for i := range ids {
		ids[i] = w.submitTo(repoName, object{"prompt": fmt.Sprint("Request ", i)})
	}
	for _, id := range ids {
		w.waitEscalated(id)
	}
	issues := w.repo.Issues()
	require.Len(t, issues, 1)
	assert.Equal(t, len(ids), strings.Count(issues[0].Body, "- [Request"))

	recovered.Store(true)
	w.act(ids[0], "retry-outage", nil)
	for _, id := range ids {
		w.waitIdle(id, "in_review")
	}
	w.eventually("the issue to close", func() bool { return !w.repo.Issue(issues[0].Number).Open })
	assert.Len(t, w.repo.Issues(), 1)
}

func TestWithoutIssuesTheReportIsACommentOnThePullRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{IssuesDisabled: true}).serve().enable(priceCheck)
	w.waitIdle(w.submit("Fix the price", setPrice("4"), Say("Four."), setPrice("5"), Say("Five.")), "needs_human")
	w.eventually("the report", func() bool {
		pulls := w.repo.PullRequests()
		return len(pulls) == 1 && len(pulls[0].Comments) == 1 &&
			strings.Contains(pulls[0].Comments[0].Body, "want 3, got 5")
	})
}

// Each kind of write to GitHub fails once: in one subtest before it takes effect, and in the other after.
func TestAFailedWriteRepeatsNothing(t *testing.T) {
	writes := [][2]string{
		{"POST", "/reactions"}, {"POST", "/comments"}, {"POST", "/git-receive-pack"}, {"POST", "/pulls"},
		{"POST", "/issues"}, {"POST", "/requested_reviewers"}, {"PATCH", "/pulls/2"}, {"PATCH", "/issues/3"},
	}
	for name, after := range map[string]bool{"before": false, "after": true} {
		t.Run(name, func(t *testing.T) {
			w := usualWorld(t, priceCheck)
			for _, write := range writes {
				fault := githubtest.Fault{Method: write[0], Path: write[1], After: after, Status: http.StatusBadGateway}
				w.github.Inject(fault)
			}
			w.model.Script("Wrong price", setPrice("4"), Say("Four."), setPrice("5"), Say("Five."), setPrice("3"),
				Say("Three."))
			number, err := w.repo.OpenIssue(w.writer, "Wrong price", "Fix it.")
			require.NoError(t, err)
			require.NoError(t, w.repo.Assign(w.writer, number, w.machine.Login))
			w.eventually("a task", func() bool { return len(w.tasks()) > 0 })
			id := w.tasks()[0].ID
			_, report := w.waitEscalated(id)
			assert.Equal(t, []string{"writer"}, report.Assignees)

			w.act(id, "messages", object{"prompt": "It is 3"})
			done := w.waitIdle(id, "in_review")
			w.eventually("the rest of the writes", func() bool {
				return !w.repo.Issue(report.Number).Open && slices.Contains(w.reviewers(done), "writer")
			})
			assert.Zero(t, w.github.ClearFaults())
			assert.Len(t, w.tasks(), 1)
			assert.Len(t, w.repo.PullRequests(), 1)
			assert.Len(t, w.repo.Issues(), 2)
			assert.Len(t, w.repo.Issue(number).Comments, 1)
			assert.Len(t, w.commits(done), 3)
		})
	}
}
