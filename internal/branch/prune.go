package branch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

const (
	// pruneInterval is long because pruning repacks the whole mirror.
	pruneInterval = 24 * time.Hour
	// pruneGrace protects the objects that a session has imported, and has not stored a checkpoint for yet.
	pruneGrace = time.Hour
)

// PruneMirrors deletes from this worker's mirrors the objects that no open task needs now, at most once a day.
// Older checkpoints stay in the database, from which a rewind imports them again.
func (o *Opener) PruneMirrors(ctx context.Context, now time.Time) error {
	mirrors, err := git.Mirrors(o.Settings.Env.DataDir)
	due := slices.DeleteFunc(mirrors,
		func(m *git.Mirror) bool { return now.Sub(m.Upkeep().PrunedAt()) < pruneInterval })
	if err != nil || len(due) == 0 {
		return err
	}
	keep, err := o.objectsInUse(ctx)
	if err != nil {
		return fmt.Errorf("listing the objects of open tasks: %w", err)
	}
	for _, mirror := range due {
		err = errors.Join(err, mirror.Upkeep().Prune(ctx, keep, now.Add(-pruneGrace)))
	}
	return err
}

// objectsInUse returns the commits and the newest files of every open task.
func (o *Opener) objectsInUse(ctx context.Context) ([]string, error) {
	open, err := o.Store.Tasks(ctx, store.TaskFilter{Phases: task.OpenPhases})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, t := range open {
		last, err := o.Store.LastCheckpoint(ctx, t.ID)
		if err != nil {
			return nil, err
		}
		ids = append(ids, last.Tree, t.BaseSHA, t.TargetSHA, t.ForkSHA, t.HeadSHA, t.PushedSHA, t.FollowedSHA)
		for _, pin := range t.Pins {
			ids = append(ids, pin.SHA)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" }), nil
}
