package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/task"
)

func TestATrialIsJudgedOnlyIfTheAgentEndedIt(t *testing.T) {
	working := submitted(t).working()
	working.Trial.Run = "run"
	for _, fact := range []task.Fact{
		task.AgentFinished{Commit: "c1"}, task.AgentFinished{}, task.AgentFinished{Blocked: "I give up."},
		task.LimitReached{Limit: "Too many turns."}, task.Asked{Question: event.Question{ID: "q"}},
	} {
		next := working.then(fact)
		assert.True(t, next.NeedsLocalChecks(), "%#v", fact)
		assert.Equal(t, []task.Effect{task.RunSession{}}, next.effects, "%#v", fact)
	}
	for _, fact := range []task.Fact{
		task.Faulted{Err: fault.Permanent("", "no")}, task.BudgetSpent{Cause: "Spent."}, task.StopRequested{},
		task.Deferred{Reason: "Spent."}, task.Asked{Question: event.Question{ID: "q", Tool: "bash"}},
	} {
		next := working.then(fact)
		assert.Equal(t, task.TrialVoid, next.Trial.Result, "%#v", fact)
		assert.Contains(t, next.effects, task.AdvanceEval{})
		assert.Subset(t, []task.Effect{task.AdvanceEval{}, task.EndSession{}, task.RunSession{}}, next.effects)
	}
	_, _, err := working.Apply(task.MessageReceived{Message: task.Message{Text: "It is 42.", Author: "Ada"}}, start)
	assert.ErrorIs(t, err, task.ErrStale)
}
