package delegate

import (
	"context"

	"github.com/handoff/handoff/internal/task"
)

// Draft returns a new task without storing it. It refuses a repository where the policy does not allow the agent. A
// repository that only its organization or the instance enables is tested and stored first.
func (s *Tasks) Draft(ctx context.Context, name, title, prompt, base string) (task.Task, error) {
	repo, err := s.Repositories.FindEnabled(ctx, name)
	if err != nil {
		return task.Task{}, err
	}
	repo, err = s.Repositories.EnsureStored(ctx, repo)
	if err != nil {
		return task.Task{}, err
	}
	draft := NewTask(repo, title, prompt, base)
	if repo.Rules.PlanFirst {
		draft.Mode = task.ModePlanFirst
	}
	return draft, nil
}
