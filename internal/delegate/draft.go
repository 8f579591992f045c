package delegate

import (
	"context"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Draft returns a task that is not yet stored, in a repository that policy lets the agent work in.
// A repository that a level above has enabled is tested and stored first.
func (s *Tasks) Draft(ctx context.Context, name, title, prompt, base string) (task.Task, error) {
	repo, err := s.Repositories.FindEnabled(ctx, name)
	if err == nil {
		repo, err = s.Repositories.EnsureStored(ctx, repo)
	}
	draft := NewTask(repo, title, prompt, base)
	if repo.Rules.PlanFirst {
		draft.Mode = task.ModePlanFirst
	}
	return draft, err
}

// Cleaner returns what turns people's Markdown in a repository into what the model may read.
func (s *Tasks) Cleaner(ctx context.Context, repo store.Repository) (func(string) string, error) {
	mask, err := s.Settings.Masker(ctx, repo)
	return func(text string) string { return ForModel(text, mask) }, err
}
