package task_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/task"
)

var (
	githubDown = fault.Outage(fault.GitServer, errors.New("503"))
	overloaded = task.Faulted{Err: fault.Outage(fault.ModelProvider, errors.New("529")), FirstBackoff: 3 * time.Second}
)

func awaiting(recovery task.Recovery) func(*task.Task) {
	return func(t *task.Task) {
		if t.Escalation != nil {
			t.Escalation.Until = recovery
			t.Escalation.ResumesIn = task.Checking
		}
	}
}

// waitOutModel fails each session until the task escalates.
func (s story) waitOutModel() story {
	for s = s.working().then(overloaded); s.Phase == task.Queued; s = s.working().then(overloaded) {
		run, _ := s.effects[0].(task.RunSession)
		require.LessOrEqual(s.t, run.After, time.Minute)
		require.Contains(s.t, s.Reason, "Waiting for the model's provider")
		s.now = s.now.Add(run.After)
	}
	return s
}

func TestAnOutageIsWaitedOutForHoursAndItsEndResumesTheTask(t *testing.T) {
	s := submitted(t).delivered("c1").checked(red, nil).waitOutModel()
	assert.WithinDuration(t, start.Add(3*time.Hour), s.now, time.Minute)
	assert.True(t, s.InOutage())

	s = s.then(task.OutageEnded{})
	assert.Equal(t, task.Queued, s.Phase)
	assert.Equal(t, 1, s.Attempts, "an outage gives no further attempt")
	assert.Contains(t, s.effects, task.SyncOutage{})

	s = s.waitOutModel().then(task.OutageEnded{}).waitOutModel()
	assert.Empty(t, s.Escalation.Until, "a request that always fails needs a person")
}

func TestATasksOwnFaultsEscalateSoonInAnOutageToo(t *testing.T) {
	s := submitted(t)
	for range task.MaxOutages {
		s = s.working().then(overloaded).working().then(outage)
	}
	require.Equal(t, task.NeedsHuman, s.Phase)
	assert.Empty(t, s.Escalation.Until)
}

func TestADelayedPushIsShownAndHoldsUpNoFollowUp(t *testing.T) {
	delayed := task.DeliveryDelayed{Err: githubDown}
	s := submitted(t).working().then(task.AgentFinished{Commit: "c1"}, delayed, task.LocalChecksFinished{Commit: "c1"})
	assert.Contains(t, s.Reason, "Waiting for GitHub")
	assert.Equal(t, task.Queued, s.then(hello).Phase)

	s.now = s.now.Add(2 * time.Hour)
	resumed := s.then(task.Pushed{Commit: "c1"}, task.DeliveryResumed{}, task.PullRequestOpened{Link: pull})
	assert.Empty(t, resumed.Reason)
	resumed = resumed.then(task.RemoteChecksPending{Commit: "c1", Names: []string{"ci"}, Deadline: time.Hour})
	assert.Equal(t, task.Checking, resumed.Phase, "the checks' time starts after the outage")

	s.now = s.now.Add(2 * time.Hour)
	s = s.then(delayed)
	require.True(t, s.WaitsUntil(task.WorkIsPublished))
	s = s.then(task.Pushed{Commit: "c1"}, task.DeliveryResumed{}, task.PullRequestOpened{Link: pull})
	assert.Equal(t, task.InReview, s.then(task.RemoteChecksFinished{Commit: "c1"}).Phase)
}

func redOnBase(output string) []task.CheckResult {
	return []task.CheckResult{{Name: "test", Source: task.OnGitHub, Output: output, FailsOnBase: true}}
}

func failingAsTheBaseDoes(t *task.Task) {
	if t.Escalation != nil {
		t.Escalation = &task.Escalation{Kind: task.ChecksFailed, Shared: true, Until: task.BaseIsMended}
		t.Verdict = task.Verdict{Results: redOnBase(""), LocalDone: true, Done: true}
		t.PushedSHA = t.HeadSHA
		t.WantsPullRequest = t.PullRequest.Exists()
	}
}

func TestOnlyAFailureThatIsTheBasesIsShared(t *testing.T) {
	first := redOnBase("--- FAIL: TestTax (0.01s)\ntax_test.go:12: want 3, got 2\n1 failed, 7 passed in 0.31s")
	same := redOnBase("--- FAIL: TestTax (0.20s)\ntax_test.go:14: want 3, got 2\n1 failed, 8 passed in 1.02s")
	for name, tc := range map[string]struct {
		prompt string
		second []task.CheckResult
		shared bool
	}{
		"the same failure":       {"Fix rounding, and then add a test", same, true},
		"asked for a test":       {"Login is broken. Fix it, with a test", same, true},
		"asked for a red test":   {"Write a failing test, and fix it. Add tests", same, true},
		"asked to fix it":        {"Fix the failing tests", same, false},
		"asked to fix one":       {"Fix a failing test", same, false},
		"told of one":            {"A test is failing on main", same, false},
		"told that it is broken": {"`test` is broken on main", same, false},
		"a new symptom":          {"Add a cart", redOnBase("tax_test.go:12: want 3, got 5"), false},
		"another check too":      {"Add a cart", append(redOnBase(""), task.CheckResult{Name: "lint"}), false},
	} {
		s := submitted(t)
		s.Prompt = tc.prompt
		s = s.delivered("c1").checked(green, first)
		require.Equal(t, task.Queued, s.Phase, "%s: every task gets its revision", name)
		s = s.delivered("c2").checked(green, tc.second)
		require.Equal(t, task.NeedsHuman, s.Phase, name)
		assert.Equal(t, tc.shared, s.WaitsUntil(task.BaseIsMended), name)
		assert.Equal(t, tc.shared, s.InOutage(), name)
	}
}

func TestANewerBaseDecidesWhatBecomesOfAWaitingTask(t *testing.T) {
	s := submitted(t).delivered("c1").checked(green, redOnBase("")).working().then(task.AgentFinished{Commit: "c1"})
	require.True(t, s.WaitsUntil(task.BaseIsMended))
	merged := task.Restoration{UpdatedAt: s.UpdatedAt, Head: "m1"}
	s = s.then(task.BranchUpdated{Restoration: merged, Base: "newer"}, task.Pushed{Commit: "m1"})
	assert.NotNil(t, s.SharedCause(), "the issue stays open while the task is checked")

	assert.Equal(t, task.InReview, s.checked(green, nil).Phase)
	assert.True(t, s.checked(green, redOnBase("")).WaitsUntil(task.BaseIsMended))
	own := s.checked(red, nil)
	require.Equal(t, task.Queued, own.Phase, "the base had hidden a failure of the task's own")
	assert.Contains(t, own.delivered("c2").checked(red, nil).effects, task.NeedsHumanIssue)
}

func TestACheckInTheSandboxIsComparedWithItsOutputOnTheBase(t *testing.T) {
	onBase := task.CheckResult{Name: "test", Source: task.InSandbox, Output: "want 3, got 1", FailsOnBase: true}
	for output, shared := range map[string]bool{"want 3, got 1": true, "want 3, got 2": false} {
		result := onBase
		result.Output = output
		finished := task.LocalChecksFinished{
			Commit: "c1", Results: []task.CheckResult{result}, BaseSymptoms: task.SymptomsOf(onBase),
		}
		s := submitted(t).delivered("c1").then(finished).working().then(task.AgentFinished{Commit: "c1"})
		assert.Equal(t, shared, s.WaitsUntil(task.BaseIsMended), output)
	}
}
