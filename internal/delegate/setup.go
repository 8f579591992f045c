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
	if _, err := s.Repositories.EnsureStored(ctx, repo); err != nil {
		return task.Task{}, err
	}
	title := "Test the setup steps of " + cmp.Or(branch, repo.DefaultBranch)
	draft := NewTask(repo, title, title, branch)
	// A test of the setup publishes nothing, whatever its result.
	draft.Mode = task.ModeTestSetup
	draft.OnGitHub = false
	draft.Rules.Checks = nil
	draft.Requester, err = s.Access.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	return s.Store.CreateTask(ctx, draft)
}
