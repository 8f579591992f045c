package settings

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
)

const enginesSetting = "engines"

// BuiltInEngine is the name by which a task asks for the built-in agent, whatever its repository's default.
const BuiltInEngine = "built-in"

// Engine is another vendor's agent that an admin has installed on the workers. Its JSON tags are a storage format.
type Engine struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind" enum:"claude-code,codex,acp"`
	Command []string `json:"command" doc:"A program on the worker, and its arguments"`
}

// Is reports whether the engine has a name, in any letter case.
func (e Engine) Is(name string) bool { return strings.EqualFold(e.Name, name) }

// Engines returns the engines, in the order in which they were added.
func (s *Settings) Engines(ctx context.Context) (engines []Engine, err error) {
	err = s.Store.Setting(ctx, enginesSetting, &engines)
	return engines, err
}

// Engine returns the engine with a name. For no name or BuiltInEngine, it returns the zero Engine.
func (s *Settings) Engine(ctx context.Context, name string) (Engine, error) {
	if name == "" || strings.EqualFold(name, BuiltInEngine) {
		return Engine{}, nil
	}
	engines, err := s.Engines(ctx)
	if err != nil {
		return Engine{}, fmt.Errorf("reading the engines: %w", err)
	}
	if i := slices.IndexFunc(engines, func(e Engine) bool { return e.Is(name) }); i >= 0 {
		return engines[i], nil
	}
	return Engine{}, fault.Permanent("An admin can add it in Settings.", "there is no engine named %.100q", name)
}

// ChangeEngines edits the list of engines.
func (s *Settings) ChangeEngines(ctx context.Context, change func(*[]Engine) error) error {
	return store.ChangeSetting(ctx, s.Store, enginesSetting, change)
}
