package delegate

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// TestSetup starts a task that runs a branch's setup steps and nothing else. No branch means the default one.
func (s *Tasks) TestSetup(ctx context.Context, by store.User, name, branch string) (task.Task, error) {
	repo, err := s.Repositories.FindEnabled(ctx, name)
	if err != nil {
		return task.Task{}, err
	}
	branch = branchIn(branch)
	if err := s.checkBase(ctx, repo, branch); err != nil {
		return task.Task{}, err
	}
	title := "Test the setup steps of " + cmp.Or(branch, repo.DefaultBranch)
	draft, err := s.draftWithoutAgent(ctx, by, repo, title, branch)
	if err != nil {
		return task.Task{}, err
	}
	draft.Mode = task.ModeTestSetup
	draft.Rules.Checks = nil
	return s.Store.CreateTask(ctx, draft)
}

// draftWithoutAgent returns a task that publishes nothing, whatever its result. It stores the repository, not the task.
func (s *Tasks) draftWithoutAgent(
	ctx context.Context, by store.User, repo store.Repository, title, branch string,
) (draft task.Task, err error) {
	if _, err := s.Repositories.EnsureStored(ctx, repo); err != nil {
		return draft, err
	}
	draft = NewTask(repo, title, title, branch)
	draft.OnGitHub = false
	draft.Requester, err = s.Access.PersonOf(ctx, by)
	return draft, err
}
