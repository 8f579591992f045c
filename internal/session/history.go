package session

import (
	"context"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
)

// readHistory replays a task's log without holding it.
func readHistory(ctx context.Context, db *store.Store, taskID string) (*agent.History, error) {
	marks, err := db.MainEvents(ctx, taskID, event.TimelineTypes...)
	if err != nil {
		return nil, err
	}
	standing := event.StandingOf(marks)
	history := agent.NewHistory(standing.LastTurn)
	return history, db.EachEvent(ctx, taskID, func(e event.Event) {
		if standing.Has(e.Seq) {
			history.Add(e)
		}
	})
}
