package delegate

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

//go:embed write_setup.md
var writeSetupDetails string

// WriteSetup starts a task that drafts the setup steps of a repository that has none. While such a task is open, it
// returns that one.
func (s *Tasks) WriteSetup(ctx context.Context, by store.User, name string) (task.Task, error) {
	prompt := task.WriteSetupRequest + "\n\n" + writeSetupDetails
	draft, _, err := s.draft(ctx, by,
		Submission{Repo: name, Prompt: prompt, CreatePullRequest: true, PlanFirst: new(false)})
	if err != nil {
		return task.Task{}, err
	}
	plan, err := s.Repositories.Setup(ctx, name)
	if err != nil {
		return task.Task{}, err
	}
	if plan != nil {
		return task.Task{}, refuse.Input("", "%s already has setup steps, in %s.", draft.Repo, plan.File)
	}
	return s.Store.CreateTaskOnce(ctx, draft, func(t task.Task) bool { return t.Prompt == draft.Prompt })
}

// StartBaseline starts a task that prepares the default branch's environment and runs the checks there, with no agent.
// While such a task is running the same checks, it returns that one.
func (s *Tasks) StartBaseline(ctx context.Context, by store.User, name string) (task.Task, error) {
	repo, err := s.Repositories.FindEnabled(ctx, name)
	if err != nil {
		return task.Task{}, err
	}
	draft, err := s.draftWithoutAgent(ctx, by, repo, "Run the checks on "+repo.DefaultBranch, "")
	if err != nil {
		return task.Task{}, err
	}
	draft.Mode = task.ModeBaseline
	return s.Store.CreateTaskOnce(ctx, draft, func(t task.Task) bool {
		return t.IsBaseline() && t.Phase.Running() && slices.Equal(t.Rules.Checks, draft.Rules.Checks)
	})
}

// Baseline returns the newest task that StartBaseline started for a repository, or nil.
func (s *Tasks) Baseline(ctx context.Context, name string) (*task.Task, error) {
	newest, err := s.Store.Tasks(ctx, store.TaskFilter{Repo: name, Lane: task.NoLane, ByCreation: true, Limit: 1})
	if len(newest) == 0 {
		return nil, err
	}
	return &newest[0], err
}

// Onboard gives a new repository its suggested checks, unless it has checks, and starts its first baseline.
func (s *Tasks) Onboard(ctx context.Context, by store.User, repo store.Repository) error {
	reading, cancel := context.WithTimeout(ctx, admin.SuggestionWait)
	defer cancel()
	if len(repo.Rules.Checks) == 0 {
		suggestions, err := s.Repositories.SuggestChecks(reading, repo.Name)
		for _, suggested := range suggestions {
			err = errors.Join(err, s.Repositories.AddCheck(ctx, repo.Name, suggested.Check))
		}
		if err != nil {
			return err
		}
	}
	return s.StartFirstBaseline(ctx, by, repo)
}

// StartFirstBaseline starts the baseline of a new repository. If the setup steps have services, or need an image that
// nobody has chosen, it starts nothing, so that no image is pulled unasked.
func (s *Tasks) StartFirstBaseline(ctx context.Context, by store.User, repo store.Repository) error {
	reading, cancel := context.WithTimeout(ctx, admin.SuggestionWait)
	defer cancel()
	plan, err := s.Repositories.Setup(reading, repo.Name)
	if err != nil || plan != nil && len(plan.Services) > 0 {
		return err
	}
	if plan.WhyItNeedsAnImage() != "" {
		offer, err := s.Repositories.OfferImage(reading, repo.Name)
		if err != nil || offer != nil {
			return err
		}
	}
	_, err = s.StartBaseline(ctx, by, repo.Name)
	return err
}
