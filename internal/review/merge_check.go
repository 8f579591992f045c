package review

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// requestMerge has a worker check the merged result.
func (s *Service) requestMerge(ctx context.Context, by store.User, t task.Task) (task.Task, error) {
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	requested := task.MergeRequested{By: person, Via: audit.ActorIn(ctx).Via, Commit: t.HeadSHA}
	t, err = s.Tasks.Apply(ctx, t.ID, "be merged", requested)
	if errors.Is(err, task.ErrStale) && mergeHasBegun(t) {
		return t, nil
	}
	return t, err
}

// FinishMerge makes the merge that the lease's task waits for, now that the checks have passed on the tree. It acts as
// the person who asked. If their access or the review no longer allows the merge, it records why. It returns
// branch.ErrUnchecked if the base has moved again.
func (s *Service) FinishMerge(ctx context.Context, lease *store.Lease, passed string) error {
	t, err := lease.Save(ctx, store.Progress{}) // This reads the task, unless the merge was cancelled.
	if err != nil || !t.ChecksMerge() {
		return err
	}
	// A push that has begun is finished and recorded, even if the worker is told to stop.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), mergeTimeout)
	defer cancel()
	err = s.mergeAsRequested(ctx, t, passed)
	_, isInput := errors.AsType[*refuse.InputError](err)
	_, isConflict := errors.AsType[*refuse.ConflictError](err)
	if isInput || isConflict {
		_, err = lease.Apply(ctx, task.MergeFailed{Problem: err.Error()})
	}
	return err
}

func (s *Service) mergeAsRequested(ctx context.Context, t task.Task, passed string) error {
	request := t.Review.MergeCheck
	by, err := s.Store.UserOf(ctx, request.By)
	if err == nil {
		_, err = s.Access.Check(ctx, by, access.InRepository(t.Repo, store.Writer))
	}
	if access.IsRefusal(err) || errors.Is(err, store.ErrNotFound) {
		return refuse.Input("", "%s, who asked for the merge, no longer has write access.", request.By.Name)
	}
	if err != nil {
		return err
	}
	landing, err := s.mergeWithGit(ctx, by, t, passed)
	if err != nil {
		return err
	}
	merged := task.WorkMerged{By: by.Name, Commit: request.Commit, Landing: landing}
	_, err = s.recordMerge(audit.By(ctx, by.Acting(request.Via)), t.ID, merged)
	return err
}
