package task_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/task"
)

var (
	start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	rules = task.Rules{MaxAttempts: task.DefaultMaxAttempts, Tools: task.AllTools()}
	pull  = task.Link{Number: 7, URL: "https://github.test/pull/7"}
	green = []task.CheckResult{{Name: "test", Source: task.InSandbox, Passed: true}}
	red   = []task.CheckResult{
		{Name: "test", Source: task.InSandbox, Command: "make", Outcome: "exit code 2", Output: "want 3, got 4"},
	}
	redCI  = []task.CheckResult{{Name: "ci", Source: task.OnGitHub, Outcome: "failure", Output: "lint: unused"}}
	outage = task.Faulted{Err: errors.New("connection reset"), FirstBackoff: 3 * time.Second}
	hello  = task.MessageReceived{Message: task.Message{Text: "also this", Author: "Ada"}}
)

// story is a task and the effects of the last fact that it met.
type story struct {
	t *testing.T
	task.Task
	now     time.Time
	effects []task.Effect
}

func submitted(t *testing.T) story {
	draft := task.Task{
		ID:         "id",
		Prompt:     "fix it",
		Requester:  task.Person{Name: "Ada"},
		OnGitHub:   true,
		RunOptions: task.RunOptions{WantsPullRequest: true},
	}
	return story{t: t, Task: draft, now: start}.then(task.Submitted{})
}

func (s story) then(facts ...task.Fact) story {
	s.t.Helper()
	for _, fact := range facts {
		var err error
		s.Task, s.effects, err = s.Apply(fact, s.now)
		require.NoError(s.t, err, "%T in %s", fact, s.Phase)
	}
	return s
}

func (s story) working() story {
	return s.then(task.Started{Rules: rules}, task.Prepared{BaseRef: "main", BaseSHA: "base"}, task.InboxRead{})
}

// delivered is one attempt, up to where the checks judge it.
func (s story) delivered(commit string) story {
	finished := task.AgentFinished{Commit: commit, Summary: "Did " + commit, SkipsHead: s.Withheld()}
	s = s.working().then(finished, task.Pushed{Commit: commit})
	if !s.PullRequest.Exists() {
		s = s.then(task.PullRequestOpened{Link: pull})
	}
	return s
}

func (s story) checked(local, remote []task.CheckResult) story {
	s = s.then(task.Inspected{Commit: s.HeadSHA}, task.LocalChecksFinished{Commit: s.HeadSHA, Results: local})
	if s.Phase != task.Checking {
		return s
	}
	return s.then(task.RemoteChecksFinished{Commit: s.HeadSHA, Results: remote})
}

func TestTheFirstFailureRevisesAndTheSecondEscalates(t *testing.T) {
	s := submitted(t).delivered("c1").checked(red, nil)
	require.Equal(t, task.Queued, s.Phase)
	assert.Contains(t, s.effects, task.RunSession{})
	assert.Contains(t, s.Inbox[0].Text, "$ make\nwant 3, got 4")

	s = s.delivered("c2").checked(green, redCI)
	require.Equal(t, task.NeedsHuman, s.Phase)
	assert.Equal(t, "failed", s.State())
	assert.Equal(t, 2, s.Attempts)
	assert.Contains(t, s.effects, task.NeedsHumanIssue)
	assert.Equal(t, "The check “ci” still fails after 2 attempts.", s.Escalation.WhatFailed)
	assert.Equal(t, "Attempt 1, commit c1: Did c1. Failed: test.", s.Escalation.Tried[0])
	assert.Equal(t, []task.Evidence{{Title: "ci on GitHub: failure", Text: "lint: unused"}}, s.Escalation.Evidence)
}

func TestARevisionThatChangesNothingEscalates(t *testing.T) {
	s := submitted(t).delivered("c1").
		checked(red, nil).
		working().
		then(task.AgentFinished{Commit: "c1", Summary: "I cannot."})
	require.Equal(t, task.NeedsHuman, s.Phase)
	assert.Contains(t, s.Escalation.WhatFailed, "changed nothing")
}

func TestContinueHasAnAgentThatWasBlockedInItsRevisionTryAgain(t *testing.T) {
	revising := submitted(t).delivered("c1").checked(red, nil).working()

	s := revising.then(task.AgentFinished{Commit: "c1", Blocked: "The agent is blocked: No registry."})
	require.Equal(t, task.ChecksFailed, s.Escalation.Kind)
	s = s.then(task.RetryRequested{})
	require.Len(t, s.Inbox, 1, "without a message, the old answer would escalate the task again")
	assert.Contains(t, s.Inbox[0].Text, "try again")

	s = revising.then(task.AgentFinished{Commit: "c1", Summary: "It passes for me."}, task.RetryRequested{})
	assert.Empty(t, s.Inbox, "the checks run again without the model")
}

func TestOnlyAPersonResetsTheAttempts(t *testing.T) {
	s := submitted(t).delivered("c1").checked(red, nil).working().then(outage, task.HandedOver{})
	assert.Equal(t, 1, s.Attempts)
	s = s.delivered("c2").checked(red, nil).then(task.NeedsHumanIssueOpened{Link: task.Link{Number: 8}}, hello)
	assert.Zero(t, s.Attempts)
	s = s.delivered("c3").checked(green, nil)
	assert.Equal(t, task.InReview, s.Phase)
	assert.True(t, s.Verified())
	assert.Contains(t, s.effects, task.CloseNeedsHumanIssue)
}

func TestAnUnreadMessageKeepsATaskOutOfReview(t *testing.T) {
	assert.Equal(t, task.Queued, submitted(t).delivered("c1").then(hello).checked(green, nil).Phase)
	lastAttempt := submitted(t).delivered("c1").checked(red, nil).delivered("c2").then(hello).checked(red, nil)
	assert.Equal(t, task.Queued, lastAttempt.Phase)
	assert.Len(t, lastAttempt.Inbox, 2)
}

func TestOutagesHaveTheirOwnBudget(t *testing.T) {
	s := submitted(t).working().then(outage).working().then(outage)
	assert.Equal(t, []task.Effect{task.RunSession{After: 12 * time.Second}}, s.effects)
	assert.Equal(t, task.Queued, s.working().then(task.TurnFinished{}, outage).Phase, "a finished turn resets it")

	s = s.working().then(outage)
	require.Equal(t, task.NeedsHuman, s.Phase)
	assert.Equal(t, task.Outage, s.Escalation.Kind)
	assert.Equal(t, []task.Effect{task.EndSession{}, task.SaveWork, task.SyncOutage{}}, s.effects,
		"an outage has no issue of its own")
	assert.Contains(t, s.then(task.RetryRequested{}).effects, task.SyncOutage{})
}

func TestRateLimitsSpendNoRetryUntilTheirDeadline(t *testing.T) {
	s := submitted(t)
	limited := task.Faulted{Err: fault.Limited(time.Hour, "slow down")}
	for range 3 {
		s = s.working().then(limited)
		require.Equal(t, []task.Effect{task.RunSession{After: time.Hour}}, s.effects)
		s.now = s.now.Add(time.Hour)
	}
	assert.Zero(t, s.Outages)
	assert.Equal(t, task.NeedsHuman, s.working().then(limited).Phase)
}

func TestWaitingForGitHubHasADeadline(t *testing.T) {
	s := submitted(t).delivered("c1").then(task.LocalChecksFinished{Commit: "c1"})
	s.now = s.now.Add(time.Hour)
	assert.Equal(t, "timed_out",
		s.then(task.RemoteChecksPending{Commit: "c1", Names: []string{"ci"}, Deadline: time.Hour}).State())
}

func TestReviewWaitsForThePushAndThePullRequest(t *testing.T) {
	s := submitted(t).working().then(task.AgentFinished{Commit: "c1"})
	assert.Equal(t, []task.Effect{task.Push, task.RunSession{}}, s.effects)
	s = s.then(task.LocalChecksFinished{Commit: "c1"})
	assert.False(t, s.AwaitsRemoteChecks())
	s = s.then(task.Pushed{Commit: "c1"})
	assert.Equal(t, []task.Effect{task.PullRequest}, s.effects)
	assert.False(t, s.AwaitsRemoteChecks())
	s = s.then(task.PullRequestOpened{Link: pull}, task.RemoteChecksFinished{Commit: "c1"})
	assert.Equal(t, task.InReview, s.Phase)
	assert.False(t, s.Verified(), "no check ran")
}

func TestATitleThatWasCutGivesWayToTheAgents(t *testing.T) {
	for title, want := range map[string]string{
		"When I open the cart and…": "Fix the cart", "Cart is broken": "Cart is broken",
	} {
		s := submitted(t).working()
		s.Title = title
		assert.Equal(t, want, s.then(task.AgentFinished{Commit: "c1", Summary: "Fix the cart\n\nDetails."}).Title)
	}
}

func TestChangedChecksRunAgainOnTheSameCommit(t *testing.T) {
	s := submitted(t).delivered("c1").checked(green, nil).then(hello)
	assert.Equal(t, task.InReview, s.working().then(task.AgentFinished{Commit: "c1"}).Phase)
	stricter := task.Rules{MaxAttempts: 2, Checks: []task.Check{{Run: "false"}}}
	assert.True(t,
		s.then(task.Started{Rules: stricter}, task.Prepared{}, task.InboxRead{}, task.AgentFinished{Commit: "c1"}).
			NeedsLocalChecks())
}

func TestAMessageAnswersAQuestionButApprovesNothing(t *testing.T) {
	s := submitted(t).working().then(task.Asked{Question: event.Question{ID: "q"}}, hello)
	assert.Equal(t, map[string]event.Answer{"q": {Text: "also this", By: "Ada"}}, s.Answers)
	assert.Empty(t, s.Inbox)

	s = s.working().then(task.Asked{Question: event.Question{ID: "call", Tool: "bash"}}, task.StopRequested{}, hello)
	assert.Equal(t, event.Answer{By: "Ada"}, s.Answers["call"])
	assert.Len(t, s.Inbox, 1)
	assert.Nil(t, s.Question)
}

func TestAnApprovalHoldsForOneCommit(t *testing.T) {
	held := func(s story, commit string) story {
		return s.working().
			then(task.AgentFinished{Commit: commit, SkipsHead: s.Withheld()}).
			then(task.PushHeld{Hold: task.Hold{Commit: commit, Reasons: []string{"Why."}}})
	}
	s := held(submitted(t), "c1")
	assert.Equal(t, task.Checking, s.Phase, "nobody is asked before the local checks have passed")
	s = s.checked(red, nil)
	assert.Equal(t, "base", s.Parent(), "the commit that nobody approved stays out of the history")
	s = held(s, "c2").then(task.LocalChecksFinished{Commit: "c2", Results: green})
	require.Equal(t, task.WaitingForUser, s.Phase)
	assert.Equal(t, "The push of c2 needs approval. Why.", s.Reason)
	assert.Contains(t, s.WhyNotVerified(), "waiting for approval")

	for _, late := range []task.Fact{task.PushApproved{Commit: "c1"}, task.Answered{}} {
		_, _, err := s.Apply(late, start)
		assert.ErrorIs(t, err, task.ErrStale)
	}
	s = s.then(task.PushApproved{Commit: "c2"})
	assert.Equal(t, task.Checking, s.Phase)
	assert.Contains(t, s.effects, task.Push)
}
