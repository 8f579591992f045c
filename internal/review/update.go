package review

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var errUncommitted = refuse.Conflict("This task has work that is not committed, so its branch cannot be updated yet. " +
	"Have the task continue first.")

// UpdateBranch merges the current base into an idle task's branch, which is then pushed and checked. The agent runs
// only if files conflict. Asking again changes nothing until the base moves again.
func (s *Service) UpdateBranch(ctx context.Context, by store.User, id string) (task.Task, error) {
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	for range restoreTries {
		t, err := s.withFinalFiles(ctx, id, whyNoUpdate)
		if err != nil || t.Updating() {
			return t, err
		}
		t, err = s.update(ctx, t, person, task.UpdateConflicted{By: person})
		if !errors.Is(err, errOvertaken) {
			return t, err
		}
	}
	return task.Task{}, refuse.Conflict("This task has kept changing while its branch was updated. Try again.")
}

func whyNoUpdate(t task.Task) error {
	switch {
	case t.CanUpdateBranch(), t.Updating():
		return nil
	case !t.Phase.Idle():
		return refuse.InPhase(t.Phase, "have its branch updated")
	case t.HeadSHA == "":
		return refuse.Lacks(t.Phase, "commit to merge the base into", "Send the agent a message instead.")
	case t.Merging() && !t.Unsettled:
		return errUncommitted
	}
	return refuse.Conflict("This task has a merge that the agent has not finished. Have the task continue first.")
}

// update is one try of UpdateBranch. It returns errOvertaken if the task has changed since it was read.
func (s *Service) update(ctx context.Context, t task.Task, by task.Person, onConflict task.Fact) (task.Task, error) {
	b, err := s.Branches.Open(ctx, t)
	if err != nil {
		return t, unreachable(err)
	}
	history, err := b.History(ctx, t)
	if err != nil {
		return t, err
	}
	update, err := history.Update(ctx, by)
	switch {
	case err != nil:
		return t, refuse.IfKnown("the branch was not updated", err)
	case update.Current:
		return t, nil
	case update.Uncommitted:
		return t, errUncommitted
	case update.Conflicted:
		t, err = s.Store.Apply(ctx, t.ID, onConflict)
		return t, overtakenIfStale(err)
	}
	done := task.Restoration{
		UpdatedAt: t.UpdatedAt, Restorations: t.Restorations, Title: "Merge " + t.BaseRef + " into the branch",
		By: by.Name, Followed: update.Followed, Head: update.Head, Rules: &b.Repo.Rules,
	}
	if update.Followed != "" {
		done.Notice = followedNotice
	}
	t, err = s.Store.Revise(ctx, t.ID, store.Revision{
		Events: filesChanged(update.Saved), Checkpoints: update.Checkpoints, Diff: update.Diff,
		Fact: task.BranchUpdated{Restoration: done, Base: update.Base},
	})
	return t, overtakenIfStale(err)
}
