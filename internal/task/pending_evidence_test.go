package task_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/task"
)

// passedWithEvidenceAwaited is a task whose local checks have just passed.
func passedWithEvidenceAwaited(t *testing.T) story {
	return submitted(t).delivered("c1").then(task.Inspected{Commit: "c1"},
		task.LocalChecksFinished{Commit: "c1", Results: green, AwaitsEvidence: true})
}

func inReviewWithEvidencePending(t *testing.T) story {
	return passedWithEvidenceAwaited(t).then(task.RemoteChecksFinished{Commit: "c1"})
}

func TestReviewDoesNotWaitForFurtherEvidence(t *testing.T) {
	assert.Contains(t, passedWithEvidenceAwaited(t).effects, task.RunSession{})
	s := inReviewWithEvidencePending(t)
	require.Equal(t, task.InReview, s.Phase)
	assert.True(t, s.Reviewable())
	assert.True(t, s.EvidencePending())
	assert.False(t, s.Verified())

	clean := s.then(task.EvidenceGathered{Commit: "c1"})
	assert.True(t, clean.Verified())
	assert.Equal(t, []task.Effect{task.PullRequest}, clean.effects)

	flagged := s.then(task.EvidenceGathered{Commit: "c1", Flags: []task.Flag{{Kind: task.OldTestsFail}}})
	assert.False(t, flagged.EvidencePending())
	assert.False(t, flagged.Verified())
}

func TestPendingEvidenceYields(t *testing.T) {
	inReview := inReviewWithEvidencePending(t)
	for name, s := range map[string]story{
		"to a follow-up":        inReview.then(hello),
		"to an early follow-up": passedWithEvidenceAwaited(t).then(hello),
		"to a late failure":     inReview.then(task.RemoteChecksFinished{Commit: "c1", Results: redCI}),
		"to a rewind":           inReview.then(task.Rewound{Restoration: toR1}),
		"to a stop":             passedWithEvidenceAwaited(t).then(task.StopRequested{}),
		"to a stop in review":   inReview.then(task.StopRequested{}),
		"to a merge":            inReview.then(task.WorkMerged{By: "Bob", Commit: "c1"}),
		"to a close":            inReview.then(task.CloseRequested{}),
	} {
		assert.False(t, s.EvidencePending(), name)
		assert.False(t, s.Verified(), name)
		assert.Contains(t, s.effects, task.PullRequest, name)
		ended := slices.Index(s.effects, task.Effect(task.EndSession{}))
		require.GreaterOrEqual(t, ended, 0, name)
		assert.NotContains(t, s.effects[:ended], task.RunSession{}, name)
	}
}

func TestATaskThatEndsBeforeItsEvidenceSaysSo(t *testing.T) {
	for _, c := range []struct {
		fact task.Fact
		want string
	}{
		{task.WorkMerged{By: "Bob", Commit: "c1"}, "the work was merged before further evidence"},
		{task.PullRequestEnded{Merged: true}, "the work was merged before further evidence"},
		{task.CloseRequested{}, "the task was closed before further evidence"},
	} {
		s := inReviewWithEvidencePending(t).then(c.fact)
		assert.Contains(t, s.WhyNotVerified(), c.want)
	}
	merging := inReviewWithEvidencePending(t).then(task.MergeRequested{Commit: "c1"})
	assert.Contains(t, merging.WhyNotVerified(), "while a merge is being checked")
}

func TestEvidenceResumesWhenTheSameCommitReturnsToReview(t *testing.T) {
	s := inReviewWithEvidencePending(t)
	abandoned := s.then(task.Faulted{Err: fault.Permanent("", "no image")})
	for name, back := range map[string]story{
		"after a question": s.then(hello).working().then(task.AgentFinished{Commit: "c1"}),
		"after a fault":    abandoned.then(hello).working().then(task.AgentFinished{Commit: "c1"}),
		"after a stop":     s.then(task.StopRequested{}, hello).working().then(task.AgentFinished{Commit: "c1"}),
		"after reopening":  s.then(task.PullRequestEnded{}, task.PullRequestReopened{}),
	} {
		assert.True(t, back.EvidencePending(), name)
		assert.Contains(t, back.effects, task.RunSession{}, name)
	}
}

func TestAnOutageEndsPendingEvidenceWithoutEscalating(t *testing.T) {
	s := inReviewWithEvidencePending(t).then(outage)
	assert.Equal(t, []task.Effect{task.RunSession{After: 3 * time.Second}}, s.effects)
	unready := s.then(task.NotReady{Reason: "no sandbox"})
	require.True(t, unready.EvidencePending())
	unready.now = start.Add(2 * time.Hour)
	assert.True(t, unready.then(task.HandedOver{}).EvidencePending())

	for _, ended := range []story{s.then(outage, outage), unready.then(task.NotReady{Reason: "no sandbox"})} {
		assert.Equal(t, task.InReview, ended.Phase)
		assert.Empty(t, ended.Reason)
		assert.False(t, ended.EvidencePending())
		assert.Regexp(t, "(?i)a fault kept Handoff.*(connection reset|no sandbox)", ended.WhyNotVerified())
		assert.Equal(t, []task.Effect{task.PullRequest}, ended.effects)
	}
}

func TestAnAdoptedBranchIsCheckedThoughTheAgentChangesNothing(t *testing.T) {
	s := submitted(t).working()
	s.Origin = task.AdoptedBranch
	s.ForkSHA = "fork"
	done := s.then(task.AgentFinished{})
	require.True(t, done.NeedsLocalChecks())
	assert.NotContains(t, done.effects, task.Push)
	done = done.then(task.PullRequestOpened{Link: pull}).checked(green, nil)
	assert.True(t, done.Reviewable())
	assert.True(t, done.Verified())

	empty := s
	empty.ForkSHA = s.BaseSHA
	question := s
	question.GitHubRequest = task.GitHubRequest{Number: 7}
	for _, answered := range []story{empty.then(task.AgentFinished{}), question.then(task.AgentFinished{})} {
		assert.Equal(t, task.InReview, answered.Phase)
		assert.Empty(t, answered.HeadSHA)
	}
}
