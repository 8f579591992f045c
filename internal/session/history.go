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
	timeline, err := readTimeline(ctx, db, taskID)
	if err != nil {
		return nil, err
	}
	return agent.Replay(timeline, func(visit func(event.Event)) error {
		return db.EachEvent(ctx, taskID, visit)
	})
}

func readTimeline(ctx context.Context, db *store.Store, taskID string) (*event.Timeline, error) {
	turnsAndRewinds, err := db.MainEvents(ctx, taskID, event.TimelineTypes...)
	if err != nil {
		return nil, fmt.Errorf("reading the task's turns and rewinds: %w", err)
	}
	return event.TimelineOf(turnsAndRewinds), nil
}

// loadAttachment is the agent's Config.LoadAttachment.
func (s *session) loadAttachment(ctx context.Context, id string) ([]byte, error) {
	attachment, err := s.runner.Store.Attachment(ctx, s.lease.Subject, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fs.ErrNotExist
	}
	return attachment.Data, err
}
