package review

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Changes is a task's diff as one person asked for it.
type Changes struct {
	store.Diff
	// HasEarlier means that the person has seen other files than these, and Since that the diff starts from those.
	HasEarlier, Since bool

	now store.Sight
}

// Changes returns all that a task changes, or with since, what has changed since the person last looked.
func (s *Service) Changes(ctx context.Context, by store.User, t task.Task, since bool) (c Changes, err error) {
	// The checkpoint is read before the diff, so that nothing counts as seen which was not shown.
	last, err := s.Store.LastCheckpoint(ctx, t.ID)
	if err != nil {
		return c, err
	}
	c.now = store.Sight{Tree: last.Tree, Base: t.DiffBase()}
	earlier, err := s.Store.EarlierSight(ctx, t.ID, by.ID, c.now)
	if err != nil {
		return c, err
	}
	c.HasEarlier = earlier.Tree != "" && last.Tree != ""
	c.Since = since && c.HasEarlier
	if !c.Since {
		c.Diff, err = s.Store.Diff(ctx, t.ID)
		return c, err
	}
	b, err := s.Branches.Open(ctx, t)
	if err == nil {
		c.Diff, err = b.Since(ctx, t, earlier, c.now)
	}
	return c, unreachable(err)
}

// SeeChanges is Changes, and remembers that the person has seen the files.
func (s *Service) SeeChanges(ctx context.Context, by store.User, t task.Task, since bool) (Changes, error) {
	c, err := s.Changes(ctx, by, t, since)
	if err != nil || c.now.Tree == "" {
		return c, err
	}
	return c, s.Store.SaveSight(ctx, t.ID, by.ID, c.now)
}
