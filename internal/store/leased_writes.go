package store

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/task"
)

// Progress is what a worker stores about its task in one transaction. Every part is optional.
type Progress struct {
	Events     []event.Event
	Checkpoint *Checkpoint
	Diff       *Diff
	// ChangedPaths, if set, replaces the stored list of the files that the task's newest commit changes.
	ChangedPaths *[]string
	// Generated, if set, replaces what is stored about which of those files are generated.
	Generated GeneratedFiles
	// BaseChanges is stored before Checkpoint. It has the part of a turn's changes that came from the base branch.
	BaseChanges *Checkpoint
	// GitState, if set, replaces the stored state of the agent's repository.
	GitState []byte
	// Observed has the facts that a checkpoint shows. They are applied before Fact.
	Observed []task.Fact
	Fact     task.Fact
}

// Save stores progress on the lease's task and returns the task. It stores nothing if the lease
// is lost or the fact is stale.
func (l *Lease) Save(ctx context.Context, p Progress) (task.Task, error) {
	return l.save(ctx, p, l.write)
}

func (l *Lease) save(
	ctx context.Context, p Progress, write func(context.Context, func(*transaction, task.Task) error) error,
) (next task.Task, err error) {
	err = write(ctx, func(tx *transaction, current task.Task) error {
		next = current
		var checkpoints []Checkpoint
		for _, checkpoint := range []*Checkpoint{p.BaseChanges, p.Checkpoint} {
			if checkpoint != nil {
				checkpoints = append(checkpoints, *checkpoint)
			}
		}
		if err := l.saveGitState(tx, p.GitState); err != nil {
			return err
		}
		for _, fact := range p.Observed {
			next, err = tx.move(next, fact)
			if err != nil {
				return err
			}
		}
		if err := tx.saveFiles(&next, p.Diff, checkpoints...); err != nil {
			return err
		}
		if err := tx.saveChangedPaths(current, p.ChangedPaths); err != nil {
			return err
		}
		if err := tx.saveGeneratedFiles(current.ID, p.Generated); err != nil {
			return err
		}
		if _, err := tx.appendEvents(l.Subject, p.Events); err != nil {
			return err
		}
		next, err = tx.charge(next, p.Events)
		if err != nil {
			return err
		}
		if p.Fact != nil {
			next, err = tx.move(next, p.Fact)
		}
		return err
	})
	if err != nil {
		return next, err
	}
	metrics.Stored(p.Events)
	return next, nil
}

// Apply stores a fact and nothing else.
func (l *Lease) Apply(ctx context.Context, fact task.Fact) (task.Task, error) {
	return l.Save(ctx, Progress{Fact: fact})
}

// ReadInbox moves the task's unread messages into its log, and returns the events. A message with attachments is
// followed by a notice that they are in the folder.
func (l *Lease) ReadInbox(ctx context.Context, folder attachment.Folder) (events []event.Event, err error) {
	err = l.write(ctx, func(tx *transaction, current task.Task) error {
		for _, message := range current.Inbox {
			said := event.UserMessage{Content: message.Text, Author: message.Author, Attachments: message.Attachments}
			if message.Author == "" {
				said.Source = event.SourceHandoff
			}
			events = append(events, event.New(said))
			if len(message.Attachments) > 0 {
				events = append(events, event.New(folder.Notice(message.Attachments)))
			}
		}
		events, err = tx.appendEvents(l.Subject, events)
		if err != nil {
			return err
		}
		_, err = tx.move(current, task.InboxRead{})
		return err
	})
	return events, err
}

// write runs body with the task locked and the fence checked. Revoking and expiring a lease take the same lock, so the
// lease cannot be lost before the commit.
func (l *Lease) write(ctx context.Context, body func(*transaction, task.Task) error) error {
	return l.store.write(ctx, func(tx *transaction) error {
		current, err := l.lockTask(tx)
		if err != nil {
			return err
		}
		var held int64
		if err := l.held(tx.DB).Count(&held).Error; err != nil {
			return err
		}
		if held == 0 {
			return ErrLeaseLost
		}
		return body(tx, current)
	})
}

// lockTask locks the lease's task. Deleting a task takes its leases with it.
func (l *Lease) lockTask(tx *transaction) (task.Task, error) {
	current, err := tx.lockTask(l.Subject)
	if errors.Is(err, ErrNotFound) {
		return current, ErrLeaseLost
	}
	return current, err
}

// Superseded reports whether an error only means that the task has changed without this worker: its lease was lost, or
// its fact no longer applies.
func Superseded(err error) bool { return errors.Is(err, ErrLeaseLost) || errors.Is(err, task.ErrStale) }
