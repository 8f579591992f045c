package store

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/task"
)

// Proposals returns the facts that a merge of the task would activate.
func (s *Store) Proposals(ctx context.Context, t task.Task) (memory.List, error) {
	list, err := loadMemories(s.read(ctx).Where("proposed_by = ?", t.ID), t.Repo)
	return list.ProposalsOf(t.ID), err
}

// Propose stores a fact as a proposal of the lease's task. It reports false if the fact is already active.
func (l *Lease) Propose(ctx context.Context, m memory.Memory) (isNew bool, err error) {
	err = l.write(ctx, func(tx *transaction, t task.Task) error {
		seq, err := lastSeq(tx.DB, t.ID)
		if err != nil {
			return err
		}
		m.Seq = seq
		m.TaskID = t.ID
		m.Branch = t.BaseRef
		m.CreatedAt = tx.now
		m.UsedAt = tx.now
		err = tx.changeMemories(t.Repo, func(list *memory.List) (err error) {
			isNew, err = list.Propose(m)
			return err
		})
		if err != nil || !isNew {
			return err
		}
		_, err = tx.move(t, task.ProposalsChanged{})
		return err
	})
	return isNew, err
}

// RecordRecall counts facts as used by the lease's task, and logs the events that say so.
func (l *Lease) RecordRecall(ctx context.Context, ids []string, events ...event.Event) error {
	return l.write(ctx, func(tx *transaction, t task.Task) error {
		if err := tx.lockMemories(t.Repo); err != nil {
			return err
		}
		if err := tx.Model(&memoryRow{}).Where("id IN ?", ids).Update("used_at", tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		_, err := tx.appendEvents(t.ID, events)
		return err
	})
}

// changeProposals applies an edit to the memories of a task's repository, but only if the task has proposed one. Most
// tasks propose none, and so need not lock and load the list.
func (tx *transaction) changeProposals(t task.Task, edit func(*memory.List) error) error {
	var count int64
	err := tx.Model(&memoryRow{}).Where("repo_key = ? AND proposed_by = ?", repoKey(t.Repo), t.ID).Count(&count).Error
	if err != nil || count == 0 {
		return err
	}
	return tx.changeMemories(t.Repo, edit)
}

// activateProposals makes a task's proposals active when it is merged. Those of a run that the merge interrupts stay
// proposals, because whoever merged has not been shown them.
func (tx *transaction) activateProposals(before, after task.Task) error {
	if after.Phase != task.Merged || before.Phase == task.Merged {
		return nil
	}
	return tx.changeProposals(after, func(list *memory.List) error {
		for _, m := range list.ProposalsOf(after.ID) {
			if before.Phase == task.Working && !m.CreatedAt.Before(before.PhaseSince) {
				continue
			}
			list.Find(m.ID).Branch = after.BaseRef
			list.Activate(m.ID, tx.now)
		}
		return nil
	})
}

// rewindProposals sets aside the proposals of turns that were rewound, and brings back those of an undone rewind.
func (tx *transaction) rewindProposals(t task.Task) error {
	return tx.changeProposals(t, func(list *memory.List) error {
		log, err := eventsOf(tx.Where("agent = '' AND type IN ?", event.TimelineTypes), t.ID)
		timeline := event.TimelineOf(log)
		for i, m := range *list {
			if m.State == memory.Proposed && m.TaskID == t.ID {
				(*list)[i].Rewound = !timeline.Includes(m.Seq)
			}
		}
		return err
	})
}

// deleteProposals deletes the proposals of a task that is being deleted. Its active facts stay, and stop naming it.
func (tx *transaction) deleteProposals(t task.Task) error {
	return tx.changeMemories(t.Repo, func(list *memory.List) error {
		*list = slices.DeleteFunc(*list,
			func(m memory.Memory) bool { return m.State == memory.Proposed && m.TaskID == t.ID })
		for i, m := range *list {
			if m.TaskID == t.ID {
				(*list)[i].TaskID = ""
			}
		}
		return nil
	})
}
