package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func (w *world) waitForGitHub(id string) {
	w.eventually("the task to be checked, and to wait for GitHub", func() bool {
		var t struct {
			Phase, Reason string
			Evidence      struct{ Checks []object }
		}
		w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &t)
		require.NotEqual(w.t, "needs_human", t.Phase, t.Reason)
		return t.Phase == "checking" && strings.Contains(t.Reason, "Waiting for GitHub") && len(t.Evidence.Checks) > 0
	})
}

func TestTasksRunFromTheMirrorWhileGitHubIsDown(t *testing.T) {
	w := usualWorld(t, priceCheck)
	first := w.submit("First", setPrice("3"), Say("Three."), Bash("echo more > more.txt"), Say("More."))
	w.waitIdle(first, "in_review")

	endOutage := w.github.StartOutage()
	w.act(first, "messages", object{"prompt": "Add more"})
	second := w.submit("Second", setPrice("3"), Say("Three."), Bash("echo too > too.txt"), Say("That too."))
	w.waitForGitHub(first)
	w.waitForGitHub(second)
	w.act(second, "messages", object{"prompt": "And this"})
	w.eventually("the follow-up to run", func() bool { return len(w.model.Requests("Second")) == 4 })
	w.waitForGitHub(second)

	endOutage()
	assert.Equal(t, "more\n", w.file(w.waitIdle(first, "in_review").HeadRef, "more.txt"))
	assert.Equal(t, "too\n", w.file(w.waitIdle(second, "in_review").HeadRef, "too.txt"))
	assert.Empty(t, w.repo.Issues())
}

func TestTasksThatAnOutageEscalatedResumeByThemselves(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).
		with("HANDOFF_OUTAGE_DEADLINE=1s", "HANDOFF_RETRY_BACKOFF=30ms", "HANDOFF_GITHUB_POLL_INTERVAL=1s").
		serve().enable(priceCheck)
	var modelIsBack atomic.Bool
	overloadedOr := func(step Step) Step {
		return Func(func(Request) Step {
			if modelIsBack.Load() {
				return step
			}
			return Fail(529)
		})
	}
	w.model.Script(model.ProbeTool, overloadedOr(Say("OK")))
	w.github.Inject(githubtest.Fault{Path: "/git-receive-pack", Status: 503, Times: githubtest.Always})
	w.github.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/issues", Status: http.StatusForbidden})
	unpushed := w.submit("Unpushed", setPrice("3"), Say("Three."))
	unanswered := w.submit("Unanswered", setPrice("3"), overloadedOr(Say("Three.")))
	_, issue := w.waitEscalated(unpushed)
	w.waitEscalated(unanswered)

	w.github.ClearFaults()
	w.waitTask(unpushed, func(t apiTask) bool { return t.Phase == "in_review" })
	w.waitIdle(unanswered, "needs_human")
	modelIsBack.Store(true)
	w.waitTask(unanswered, func(t apiTask) bool { return t.Phase == "in_review" })
	w.eventually("the issue to close", func() bool { return !w.repo.Issue(issue.Number).Open })
	assert.Len(t, w.repo.Issues(), 1)
}

func TestACheckThatFailsOnTheBaseHasOneIssueUntilItIsMended(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=1s").serve().enable(priceCheck)
	var ids []string
	for _, name := range []string{"apples", "pears", "plums"} {
		ids = append(ids, w.submit("Add "+name, Bash("touch "+name), Say("Added."), Say("That is not my doing.")))
	}
	for _, id := range ids {
		w.waitEscalated(id)
	}
	issues := w.repo.Issues()
	require.Len(t, issues, 1)
	assert.Contains(t, issues[0].Title, "the check “price”, which fails on main")
	assert.Equal(t, len(ids), strings.Count(issues[0].Body, "- [Add "))

	w.push("main", map[string]string{"unrelated.txt": "x\n"})
	w.eventually("one task to try the newer base", func() bool {
		return slices.ContainsFunc(w.tasks(), func(t apiTask) bool { return t.Phase == "checking" })
	})
	w.push("main", map[string]string{"price.txt": "3\n"})
	for _, id := range ids {
		done := w.waitTask(id, func(t apiTask) bool { return t.Phase == "in_review" && t.Evidence.Verified })
		assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
	}
	w.eventually("the issue to close", func() bool { return !w.repo.Issue(issues[0].Number).Open })
	assert.Len(t, w.repo.Issues(), 1)
}
