package review

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Changes is a task's diff as it is shown to one person.
type Changes struct {
	store.Diff
	// HasEarlier means that the person has viewed an earlier version of the files.
	HasEarlier bool
	// Since means that the diff starts from that version, and not from the base.
	Since bool

	current store.ViewedVersion
}

// Changes returns a task's whole diff. With since, it returns only what has changed since the person last viewed it.
func (s *Service) Changes(ctx context.Context, by store.User, t task.Task, since bool) (c Changes, err error) {
	// The checkpoint is read before the diff, so that a version never counts as viewed when an older one was shown.
	last, err := s.Store.LastCheckpoint(ctx, t.ID)
	if err != nil {
		return c, err
	}
	c.current = store.ViewedVersion{Tree: last.Tree, Base: t.DiffBase()}
	earlier, err := s.Store.EarlierViewedVersion(ctx, t.ID, by.ID, c.current)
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
	if err != nil {
		return c, unreachable(err)
	}
	c.Diff, err = b.Since(ctx, t, earlier, c.current)
	return c, unreachable(err)
}

// SeeChanges returns the same as Changes, and records that the person has viewed this version of the files.
func (s *Service) SeeChanges(ctx context.Context, by store.User, t task.Task, since bool) (Changes, error) {
	c, err := s.Changes(ctx, by, t, since)
	if err != nil || c.current.Tree == "" {
		return c, err
	}
	return c, s.Store.SaveViewedVersion(ctx, t.ID, by.ID, c.current)
}
