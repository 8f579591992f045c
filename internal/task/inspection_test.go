package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func TestOnlyAnInspectedCommitThatWeakensNothingIsVerified(t *testing.T) {
	passed := func(s story, inspections ...task.Fact) story {
		return s.then(inspections...).
			then(task.LocalChecksFinished{
				Commit: s.HeadSHA, Results: green,
			}, task.RemoteChecksFinished{Commit: s.HeadSHA})
	}
	s := submitted(t).delivered("c1").then(task.CallRefused{Tool: "bash"})
	assert.False(t, passed(s).Verified())
	for kind, want := range map[string]bool{
		task.TestDeleted: false, task.TestSkipped: false, task.AssertionRemoved: false, task.CheckChanged: false,
		task.NotInspected: false, task.NotRerun: false, task.TestsBypassed: false, task.CheckExtended: true,
		task.TestChanged: true, task.CIChanged: true, task.AgentConfigChanged: true, task.DependenciesChanged: true,
	} {
		flagged := passed(s, task.Inspected{Commit: "c1", Flags: []task.Flag{{Kind: kind}}})
		assert.Equal(t, want, flagged.Verified(), kind)

		next := flagged.then(hello).delivered("c2")
		assert.Equal(t, s.Flags, next.Flags, "only the denied call outlasts the commit")
		assert.False(t, passed(next).Verified())
		_, _, err := next.Apply(task.Inspected{Commit: "c1"}, start)
		assert.ErrorIs(t, err, task.ErrStale)
	}
}

func TestOnlyThePlanThatWaitsCanBeApproved(t *testing.T) {
	s := submitted(t).working()
	s.Mode = task.ModePlanFirst
	proposed := s.then(task.PlanProposed{Text: "First"})
	for name, late := range map[string]story{
		"not proposed":      s,
		"overtaken":         s.then(hello, task.PlanProposed{}),
		"answered":          proposed.then(hello),
		"revised":           proposed.then(hello).working().then(task.PlanProposed{}),
		"asking a question": proposed.then(hello).working().then(task.Asked{Question: event.Question{ID: "q"}}),
		"stopped":           proposed.then(task.StopRequested{}),
	} {
		_, _, err := late.Apply(task.PlanApproved{Revision: 1}, start)
		assert.ErrorIs(t, err, task.ErrStale, name)
		assert.True(t, late.Planning(), name)
	}
	approved := proposed.then(task.PlanApproved{Revision: 1, By: "Ada"})
	assert.False(t, approved.Planning())
	assert.Equal(t, task.Queued, approved.Phase)
}
