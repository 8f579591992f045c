package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
)

// readHistory replays a task's log a page at a time, so that a long log is never in memory all at once.
func readHistory(ctx context.Context, db *store.Store, taskID string) (*agent.History, error) {
	turnsAndRewinds, err := db.MainEvents(ctx, taskID, event.TimelineTypes...)
	if err != nil {
		return nil, fmt.Errorf("reading the task's turns and rewinds: %w", err)
	}
	return agent.Replay(event.TimelineOf(turnsAndRewinds), func(visit func(event.Event)) error {
		return db.EachEvent(ctx, taskID, visit)
	})
}

// loadAttachment is the agent's Config.LoadAttachment.
func (s *session) loadAttachment(ctx context.Context, id string) ([]byte, error) {
	attachment, err := s.runner.Store.Attachment(ctx, s.lease.Subject, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fs.ErrNotExist
	}
	return attachment.Data, err
}
