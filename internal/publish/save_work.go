package publish

import (
	"context"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// saveWork commits the files of an interrupted attempt. If they must not be committed, the log says why, and the
// checkpoints keep them.
func (p *Publisher) saveWork(ctx context.Context, lease *store.Lease, t task.Task) error {
	saved := task.WorkSaved{Before: t.HeadSHA, Commit: t.HeadSHA, Restorations: t.Restorations, SkipsHead: t.Withheld()}
	last, err := p.Store.LastCheckpoint(ctx, t.ID)
	if err != nil {
		return err
	}
	var progress store.Progress
	if last.Tree != "" && (last.CommitSHA == "" || t.Merging()) {
		b, err := p.Branches.Open(ctx, t)
		if err != nil {
			return err
		}
		unfinished, err := b.CommitUnfinished(ctx, t)
		if err != nil {
			return err
		}
		saved.Commit = unfinished.Head
		saved.KeptBack = unfinished.WhyNot
		progress.Checkpoint = unfinished.Checkpoint
		if saved.KeptBack != "" && saved.KeptBack != t.KeptBack {
			message := "The unfinished work is kept, but was not committed or pushed. " + unfinished.WhyNot
			progress.Events = []event.Event{event.New(event.SessionInfo{InfoType: "commit", Message: message})}
		}
	}
	progress.Fact = saved
	t, err = lease.Save(ctx, progress)
	if err != nil {
		return err
	}
	return p.inspect(ctx, lease, t)
}
