package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/task"
)

func withMergeCheck(t *task.Task) { t.Review.MergeCheck = &task.MergeCheck{By: bob, Commit: "c1"} }

func TestWhatHappensWhileAMergedResultIsChecked(t *testing.T) {
	carol := task.Person{ID: 3}
	merging := submitted(t).delivered("c1").checked(green, nil).
		then(task.CommitApproved{By: bob, Commit: "c1"}).
		then(task.MergeRequested{By: bob, Commit: "c1"})
	for _, c := range []struct {
		fact   task.Fact
		phase  task.Phase
		effect task.Effect
	}{
		{task.HandedOver{}, task.Checking, task.RunSession{}},
		{task.Faulted{Err: outage.Err}, task.Checking, task.RunSession{}},
		{task.Faulted{Err: fault.Permanent("", "no")}, task.InReview, task.Sync{}},
		{task.StopRequested{By: "Ada"}, task.InReview, task.EndSession{}},
		{hello, task.Queued, task.EndSession{}},
		{task.ChangesRequested{Request: task.ChangeRequest{By: carol}}, task.Queued, task.EndSession{}},
		{task.DeliveryFailed{Err: outage.Err}, task.NeedsHuman, task.EndSession{}},
	} {
		next, effects, err := merging.Apply(c.fact, start)
		require.NoError(t, err, "%T", c.fact)
		assert.Equal(t, c.phase, next.Phase, "%T", c.fact)
		assert.Contains(t, effects, c.effect, "%T", c.fact)
		assert.Len(t, next.Approvals(), 1, "%T", c.fact)
		next.Phase = task.Checking
		assert.Equal(t, c.phase == task.Checking, next.ChecksMerge(), "%T", c.fact)
	}
	for _, stale := range []task.Fact{task.RemoteChecksFinished{Commit: "c1"}, task.MergeRequested{Commit: "c1"}} {
		_, _, err := merging.Apply(stale, start)
		require.ErrorIs(t, err, task.ErrStale, "%T", stale)
	}
}

func TestPendingEvidenceYieldsToAMergeAndResumesIfItIsCancelled(t *testing.T) {
	merging := inReviewWithEvidencePending(t).then(task.MergeRequested{By: bob, Commit: "c1"})
	assert.Equal(t, []task.Effect{task.EndSession{}, task.RunSession{}, task.PullRequest}, merging.effects)
	stopped := merging.then(task.StopRequested{})
	assert.True(t, stopped.EvidencePending())
	assert.Equal(t, []task.Effect{task.Sync{}, task.EndSession{}, task.RunSession{}}, stopped.effects)
}

func TestAnApprovalClearsARefusedMergeButNotFailedChecks(t *testing.T) {
	merging := submitted(t).delivered("c1").checked(green, nil).then(task.MergeRequested{By: bob, Commit: "c1"})
	approval := task.CommitApproved{By: bob, Commit: "c1"}
	assert.Nil(t, merging.then(task.MergeFailed{Problem: "Someone must approve."}, approval).FailedMerge())
	assert.NotNil(t, merging.then(task.MergeFailed{Problem: "They fail.", Failures: red}, approval).FailedMerge())
}
