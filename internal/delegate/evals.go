package delegate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// The defaults and limits of an eval.
const (
	DefaultEvalCases  = 20
	DefaultEvalBudget = 25 * task.Dollar
	maxEvalCases      = 200
	maxContestants    = 12
	maxEvalBudget     = 1_000_000
)

// Evals compares agents on a repository's history.
type Evals struct {
	Store    *store.Store
	Settings *settings.Settings
	Tasks    *Tasks
	Branches *branch.Opener
}

// EvalRequest asks for a run. Every combination of its lists is a contestant, and an empty list means the default.
type EvalRequest struct {
	Last         int      `json:"last,omitempty" doc:"How many of the newest cases to use; 20 by default"`
	Models       []string `json:"models,omitempty" maxItems:"12"`
	Efforts      []string `json:"efforts,omitempty" maxItems:"12"`
	Agents       []string `json:"agents,omitempty" maxItems:"12" doc:"Agent profiles, or default for none"`
	Engines      []string `json:"engines,omitempty" maxItems:"12" doc:"Engines, or built-in"`
	Instructions string   `json:"instructions,omitempty" doc:"A branch whose instructions to compare"`
	BudgetUSD    float64  `json:"budget_usd,omitempty" doc:"25 by default"`
}

// Create starts looking for cases, which calls no model. The run then waits for Start.
func (s *Evals) Create(ctx context.Context, by store.User, name string, request EvalRequest) (eval.Run, error) {
	repo, err := s.Tasks.Repositories.FindEnabled(ctx, name)
	switch {
	case err != nil:
		return eval.Run{}, err
	case len(repo.Rules.Checks) == 0:
		return eval.Run{}, refuse.Input("", "An eval needs a check that runs the tests. Add one to %s.", repo.Name)
	case request.Last < 0 || request.Last > maxEvalCases:
		return eval.Run{}, refuse.Input("last", "An eval has from 1 to %d cases.", maxEvalCases)
	case request.BudgetUSD != 0 && !(request.BudgetUSD >= 1e-6 && request.BudgetUSD <= maxEvalBudget):
		return eval.Run{}, refuse.Input("budget_usd", "The budget is a number of dollars above 0, up to a million.")
	}
	run := eval.Run{
		ID:     uuid.NewString(),
		Repo:   repo.Name,
		State:  eval.Mining,
		Checks: repo.Rules.Checks,
		Wanted: cmp.Or(request.Last, DefaultEvalCases),
		Budget: cmp.Or(task.Dollars(request.BudgetUSD), DefaultEvalBudget),
	}
	run.Contestants, err = s.contestants(ctx, repo, request)
	if err != nil {
		return run, err
	}
	prices, err := s.Settings.Prices(ctx)
	if err != nil {
		return run, err
	}
	for _, contestant := range run.Contestants {
		if request.BudgetUSD != 0 && prices.Of(contestant.Model) == nil {
			return run, refuse.Input("budget_usd",
				"A budget cannot limit the model %s, which has no price. Give it one in Settings.", contestant.Model)
		}
	}
	run.Requester, err = s.Tasks.Access.PersonOf(ctx, by)
	if err != nil {
		return run, err
	}
	if _, err := s.Tasks.Repositories.EnsureStored(ctx, repo); err != nil {
		return run, err
	}
	if err := s.Store.CreateEvalRun(ctx, run); err != nil {
		return run, err
	}
	return s.Store.EvalRun(ctx, run.ID)
}

// Run returns one of a repository's runs.
func (s *Evals) Run(ctx context.Context, name, id string) (eval.Run, error) {
	run, err := s.Store.EvalRun(ctx, id)
	if err == nil && !strings.EqualFold(run.Repo, name) {
		return eval.Run{}, fmt.Errorf("the eval %.60q was %w", id, store.ErrNotFound)
	}
	if err != nil || run.State != eval.Ready {
		return run, err
	}
	cases, err := s.Store.EvalCases(ctx, name)
	run.LeaveOut(cases)
	return run, err
}

// Runs returns a repository's newest runs, the newest first.
func (s *Evals) Runs(ctx context.Context, name string) ([]eval.Run, error) {
	if _, err := s.Tasks.Repositories.Find(ctx, name); err != nil {
		return nil, err
	}
	return s.Store.EvalRuns(ctx, name)
}

// URL is the address of a run's page.
func (s *Evals) URL(run eval.Run) string {
	return s.Settings.PublicURL() + "/settings/repos/" + run.Repo + "/evals?run=" + run.ID
}

// Estimate says what a run's attempts will cost.
func (s *Evals) Estimate(ctx context.Context, run eval.Run) (eval.Estimate, error) {
	prices, err := s.Settings.Prices(ctx)
	if err != nil {
		return eval.Estimate{}, err
	}
	runs, err := s.Store.EvalRuns(ctx, run.Repo)
	earlier := slices.DeleteFunc(runs, func(other eval.Run) bool { return !other.CreatedAt.Before(run.CreatedAt) })
	return run.Estimate(earlier, prices.Of), err
}

// Start lets a run that has its cases make its attempts.
func (s *Evals) Start(ctx context.Context, name, id string) (eval.Run, error) {
	if _, err := s.Tasks.Repositories.FindEnabled(ctx, name); err != nil {
		return eval.Run{}, err
	}
	cases, err := s.Store.EvalCases(ctx, name)
	if err != nil {
		return eval.Run{}, err
	}
	return s.change(ctx, name, id, func(run *eval.Run) error {
		switch run.State {
		case eval.Ready:
			run.LeaveOut(cases)
			run.Start()
		case eval.Mining:
			return refuse.Conflict("The eval is still looking for cases.")
		case eval.Stopped:
			return refuse.Conflict("The eval was stopped. Create another, which reuses its cases.")
		}
		return nil
	})
}

// Stop ends a run and its tasks. The results so far stay.
func (s *Evals) Stop(ctx context.Context, by store.User, name, id string) (eval.Run, error) {
	return s.change(ctx, name, id, func(run *eval.Run) error {
		if !run.State.IsOver() {
			run.State = eval.Stopped
			run.Reason = "Stopped by " + by.Name + "."
		}
		return nil
	})
}

func (s *Evals) change(ctx context.Context, name, id string, edit func(*eval.Run) error) (eval.Run, error) {
	if _, err := s.Run(ctx, name, id); err != nil {
		return eval.Run{}, err
	}
	return s.Store.ChangeEvalRun(ctx, id, func(run *eval.Run) ([]task.Task, error) { return nil, edit(run) })
}
