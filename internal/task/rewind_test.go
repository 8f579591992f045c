package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func restoration(t task.Task, head string) task.Restoration {
	return task.Restoration{UpdatedAt: t.UpdatedAt, Restorations: t.Restorations, Title: "Rewind", Head: head}
}

func rewindTo(t task.Task, head string) task.Fact {
	return task.Rewound{Restoration: restoration(t, head), Rewind: task.Rewind{Turn: 1, Commits: []string{"c1"}}}
}

func TestWhereARewindLeavesATask(t *testing.T) {
	reviewed := submitted(t).delivered("c1").checked(green, nil)
	asking := submitted(t).working().then(task.Asked{Question: event.Question{ID: "q"}})
	for name, c := range map[string]struct {
		from task.Task
		head string
		want task.Phase
	}{
		"a new commit is checked":    {reviewed.Task, "r1", task.Checking},
		"the same files stay":        {reviewed.Task, "c1", task.InReview},
		"a question is dropped":      {asking.Task, "", task.Stopped},
		"checks of a rewind give in": {reviewed.then(rewindTo(reviewed.Task, "r1")).Task, "r2", task.Checking},
		"a running task refuses":     {submitted(t).working().Task, "r1", ""},
		"the agent's checks refuse":  {submitted(t).delivered("c1").Task, "r1", ""},
		"a merged task refuses":      {reviewed.then(task.PullRequestEnded{Merged: true}).Task, "r1", ""},
	} {
		next, _, err := c.from.Apply(rewindTo(c.from, c.head), c.from.UpdatedAt)
		if c.want == "" {
			assert.ErrorIs(t, err, task.ErrStale, name)
			continue
		}
		assert.Equal(t, c.want, next.Phase, name)
		assert.Nil(t, next.Question, name)
		assert.True(t, next.CanUndoRewind(), name)
	}

	s := asking.then(rewindTo(asking.Task, ""))
	_, _, err := s.Apply(task.WorkSaved{Commit: "old files"}, s.UpdatedAt)
	assert.ErrorIs(t, err, task.ErrStale)
	assert.True(t, s.then(task.RewindUndone{Restoration: restoration(s.Task, "")}).Awaits("q"))
}

func TestAFailedCheckAfterARewindDoesNotWakeTheAgent(t *testing.T) {
	s := submitted(t).delivered("c1").checked(green, nil)
	s = s.then(rewindTo(s.Task, "r1"),
		task.LocalChecksFinished{Commit: "r1", Results: []task.CheckResult{{Name: "test"}}})
	assert.Equal(t, task.InReview, s.Phase)
	assert.Contains(t, s.Reason, "Checks fail")
	assert.Empty(t, s.Inbox)
	assert.Empty(t, s.CurrentAttempts())
	assert.False(t, s.then(hello).working().Unattended)
}

func TestAReopenedTaskGoesOnFromItsBranchOnceCollected(t *testing.T) {
	s := submitted(t).delivered("c1").
		checked(green, nil).
		then(hello).
		working().
		then(task.AgentFinished{Commit: "c2"}, task.PullRequestEnded{})
	s = s.then(task.CheckpointsCollected{Cutoff: s.PhaseSince}, task.PullRequestReopened{})
	assert.Equal(t, []string{"c1", "c1", "c1"}, []string{s.HeadSHA, s.FollowedSHA, s.Collected.Commit})
}

func TestUnfinishedWorkCanBeContinuedAfterARewindAndItsUndo(t *testing.T) {
	working := submitted(t).delivered("c1").checked(green, nil).then(hello).working()
	for _, cut := range []task.Fact{
		task.StopRequested{}, task.LimitReached{}, task.Asked{Question: event.Question{ID: "q"}},
	} {
		for _, results := range [][]task.CheckResult{green, red} {
			s := working.then(cut)
			before := s.Phase
			s = s.then(rewindTo(s.Task, "r1"), task.Pushed{Commit: "r1"}).checked(results, nil)
			assert.Equal(t, task.Stopped, s.Phase, "%T", cut)
			s = s.then(task.RewindUndone{Restoration: restoration(s.Task, "r2")}, task.Pushed{Commit: "r2"}).
				checked(results, nil)
			assert.Equal(t, before, s.Phase, "%T", cut)
			assert.NotContains(t, s.effects, task.RequestReview)
			var resume task.Fact = task.RetryRequested{}
			if s.Question != nil {
				resume = task.Answered{ID: "q"}
			}
			assert.Equal(t, task.InReview, s.then(resume).delivered("c2").checked(green, nil).Phase)
		}
	}
}

func planned(t *testing.T) story {
	s := submitted(t).working()
	s.Mode = task.ModePlanFirst
	return s.then(task.PlanProposed{Text: "First", Turn: 1})
}

func TestAnUndoBringsBackThePlanThatWaited(t *testing.T) {
	undone := func(s story) story {
		s = s.then(rewindTo(s.Task, ""))
		assert.False(t, s.AwaitsPlanApproval())
		return s.then(task.RewindUndone{Restoration: restoration(s.Task, "")})
	}
	assert.Equal(t, task.Queued, undone(planned(t)).then(task.PlanApproved{Revision: 1}).Phase)
	assert.Equal(t, task.Stopped, undone(planned(t).then(hello).working().then(task.StopRequested{})).Phase,
		"it was being revised")
}

func TestANewPlanCanBeApprovedWhileARewindsPushIsHeld(t *testing.T) {
	s := planned(t).then(task.PlanApproved{Revision: 1}).delivered("c1").checked(green, nil)
	s = s.then(rewindTo(s.Task, "r1"), task.PushHeld{Hold: task.Hold{Commit: "r1"}},
		task.LocalChecksFinished{Commit: "r1"})
	assert.True(t, s.AwaitsApproval())
	assert.False(t, s.AwaitsPlanApproval())
	assert.Equal(t, task.Checking, s.then(task.PushApproved{Commit: "r1"}).Phase)

	s = s.then(hello).working().then(task.PlanProposed{Text: "Second", Turn: 4})
	assert.False(t, s.AwaitsApproval())
	assert.True(t, s.then(task.PushApproved{Commit: "r1"}).AwaitsPlanApproval(),
		"approving the push keeps the plan waiting")
	assert.False(t, s.then(task.PlanApproved{Revision: 2}).Planning())
}
