package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/engine"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	maxEngines      = 50
	maxEngineName   = 50
	maxCommandBytes = 8 << 10
)

var engineName = lazyregexp.New(`^\pL[\pL\pN ._-]*$`)

// EngineKinds lists the values of an engine's kind.
var EngineKinds = engine.Kinds

// SaveEngine adds an engine, or replaces the one of the same name. Only a worker can tell whether its program exists.
func (s *Instance) SaveEngine(ctx context.Context, e settings.Engine) (settings.Engine, error) {
	e.Name = strings.TrimSpace(e.Name)
	command := strings.Join(e.Command, " ")
	switch {
	case !engineName.MatchString(e.Name) || len(e.Name) > maxEngineName || e.Is(settings.BuiltInEngine):
		return e, refuse.Input(
			"name",
			"Give a name of at most %d letters, digits, spaces, dots and hyphens, other than %s.",
			maxEngineName,
			settings.BuiltInEngine,
		)
	case !slices.Contains(EngineKinds, e.Kind):
		return e, refuse.Input("kind", "The kind is one of %s.", strings.Join(EngineKinds, ", "))
	case len(e.Command) == 0, e.Command[0] == "", len(command) > maxCommandBytes, strings.Contains(command, "\x00"):
		return e, refuse.Input("command", "Give the program on the worker, and then any arguments.")
	}
	return e, s.Settings.ChangeEngines(ctx, func(engines *[]settings.Engine) error {
		*engines = slices.DeleteFunc(*engines, func(other settings.Engine) bool { return other.Is(e.Name) })
		*engines = append(*engines, e)
		if len(*engines) > maxEngines {
			return refuse.Input("", "There can be %d engines. Remove one first.", maxEngines)
		}
		return nil
	})
}

// RemoveEngine refuses to remove an engine that is a repository's default, since its next task would fail.
func (s *Instance) RemoveEngine(ctx context.Context, name string) error {
	repos, err := s.Store.Repositories(ctx)
	if err != nil {
		return err
	}
	return s.Settings.ChangeEngines(ctx, func(engines *[]settings.Engine) error {
		i := slices.IndexFunc(*engines, func(e settings.Engine) bool { return e.Is(name) })
		if i < 0 {
			return fmt.Errorf("that engine was %w", store.ErrNotFound)
		}
		for _, repo := range repos {
			if (*engines)[i].Is(repo.Rules.Engine) {
				return refuse.Conflict("The engine is the default of %s. Change that first.", repo.Name)
			}
		}
		*engines = slices.Delete(*engines, i, i+1)
		return nil
	})
}

// CheckEngine returns the engine with a name, unless the repository's rules or the model rule it out. Empty names stand
// for the repository's defaults. Only a worker can see the guards that are in the repository's files.
func (s *Repositories) CheckEngine(
	ctx context.Context, repo store.Repository, name, modelName string,
) (settings.Engine, error) {
	e, err := s.Settings.Engine(ctx, cmp.Or(name, repo.Rules.Engine))
	if err != nil || e.Name == "" {
		return e, err
	}
	if rules := restrictionsOf(repo.Rules); len(rules) > 0 {
		return e, fault.Permanent("Use the built-in agent, which obeys every guard, or remove the rule.",
			"an engine runs its own tools, so it cannot be made to obey the rule %s", strings.Join(rules, ", or "))
	}
	m, err := s.Settings.Model(ctx, cmp.Or(modelName, repo.Rules.Model))
	if errors.Is(err, settings.ErrNoModel) { // The task waits for one.
		return e, nil
	}
	if err != nil {
		return e, err
	}
	return e, engine.CheckModel(e.Name, e.Kind, m.Name(), m.Formats())
}

// checkDefaultEngine refuses a change of settings after which the repository's default engine could take no task.
func (s *Repositories) checkDefaultEngine(ctx context.Context, before task.Rules, repo store.Repository) error {
	if repo.Rules.Engine != before.Engine || repo.Rules.Model != before.Model {
		if _, err := s.CheckEngine(ctx, repo, "", ""); err != nil {
			return refuse.Because("engine", err)
		}
	}
	if repo.Rules.Engine == "" || strings.EqualFold(repo.Rules.Engine, settings.BuiltInEngine) {
		return nil
	}
	for _, rule := range restrictionsOf(repo.Rules) {
		if !slices.Contains(restrictionsOf(before), rule) {
			return refuse.Input("permissions", "The default engine, %s, runs its own tools, so it cannot be made to "+
				"obey the rule %s. Make the built-in agent the default, or leave the rule out.",
				repo.Rules.Engine, rule)
		}
	}
	return nil
}

func restrictionsOf(rules task.Rules) []string {
	return slices.Concat(rules.Permissions.Deny, rules.Permissions.Ask)
}
