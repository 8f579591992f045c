package delegate

import (
	"cmp"
	"context"
	"slices"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// contestants checks what a request names, and returns each combination once.
func (s *Evals) contestants(
	ctx context.Context,
	repo store.Repository,
	request EvalRequest,
) ([]eval.Contestant, error) {
	var branches []string
	if other := branchIn(request.Instructions); other != "" {
		branches = []string{repo.DefaultBranch, other}
	}
	all := []eval.Contestant{{}}
	for _, choice := range []struct {
		field  string
		values []string
		set    func(*eval.Contestant, string) error
	}{
		{"models", request.Models, func(c *eval.Contestant, name string) error {
			chosen, err := s.Settings.Model(ctx, cmp.Or(name, repo.Rules.Model))
			c.Model = chosen.Name()
			return err
		}},
		{"engines", request.Engines, func(c *eval.Contestant, name string) error {
			chosen, err := s.Settings.Engine(ctx, cmp.Or(name, repo.Rules.Engine))
			c.Engine = chosen.Name
			return err
		}},
		{"efforts", request.Efforts, func(c *eval.Contestant, effort string) error {
			c.Effort = effort
			return settings.CheckEffort(effort)
		}},
		{"agents", request.Agents, func(c *eval.Contestant, name string) (err error) {
			if name != "default" {
				c.Agent, err = s.Tasks.checkAgent(ctx, repo, "agents", name)
			}
			return err
		}},
		{"instructions", branches, func(c *eval.Contestant, name string) error {
			c.Instructions = name
			return s.Tasks.checkBase(ctx, repo, name)
		}},
	} {
		if len(choice.values) == 0 {
			choice.values = []string{""}
		}
		var combined []eval.Contestant
		for _, contestant := range all {
			for _, value := range choice.values {
				next := contestant
				if err := choice.set(&next, value); err != nil {
					return nil, refuse.Because(choice.field, err)
				}
				if !slices.Contains(combined, next) {
					combined = append(combined, next)
				}
				if len(combined) > maxContestants {
					return nil, refuse.Input(choice.field, "An eval compares at most %d combinations.", maxContestants)
				}
			}
		}
		all = combined
	}
	return s.runnable(ctx, repo, all)
}

// runnable leaves out each pair of an engine and a model that do not suit each other, as when two of each are named.
// It refuses a request in which that leaves nothing of some engine.
func (s *Evals) runnable(ctx context.Context, repo store.Repository, all []eval.Contestant) ([]eval.Contestant, error) {
	refusals := map[string]error{}
	all = slices.DeleteFunc(all, func(c eval.Contestant) bool {
		_, err := s.Tasks.Repositories.CheckEngine(ctx, repo, cmp.Or(c.Engine, settings.BuiltInEngine), c.Model)
		if err != nil {
			refusals[c.Engine] = err
		}
		return err != nil
	})
	for engine, err := range refusals {
		if !slices.ContainsFunc(all, func(c eval.Contestant) bool { return c.Engine == engine }) {
			return nil, refuse.Because("engines", err)
		}
	}
	return all, nil
}
