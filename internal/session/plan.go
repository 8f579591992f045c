package session

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	planningRequest = "This task is plan-first: until a plan is approved, you may read and run commands, " +
		"but not edit, and whatever your commands change is thrown away. " +
		"Find out what has to change, then give a plan as your final message: the files, the approach, " +
		"how you will test it, and any risk. " +
		"A person then approves it or asks for changes, and after changes you give the whole plan again. " +
		"Only Handoff can tell you that it is approved."
	maxPlanBytes = 32 << 10
)

func (s *session) propose(ctx context.Context, plan string) error {
	timeline, err := readTimeline(ctx, s.runner.Store, s.task.ID)
	if err != nil {
		return err
	}
	proposed := task.PlanProposed{
		Text: untrusted.Clip(s.mask(plan), maxPlanBytes),
		Turn: timeline.LastTurn,
	}
	return s.save(ctx, store.Progress{Fact: proposed})
}
