package settings

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/store"
)

// ErrNoModel means that no model is set at all.
var ErrNoModel = errors.New("no model is set")

// Model is a model that tasks can pick by its Name. Its JSON form is a storage format.
type Model struct {
	model.Config
	// Alias is the name that an admin gave the model, if that differs from the provider's name.
	Alias string `json:"alias,omitempty"`
	// FormerNames still pick the model, for the tasks and automations that were given them before it was renamed.
	FormerNames []string `json:"former_names,omitempty"`
	// Fallback names the model that takes over when this one stays unavailable or declines to answer.
	Fallback string `json:"fallback,omitempty"`
	// FromEnv means that the environment sets the model, so only its price can be changed in Settings.
	FromEnv bool `json:"-"`
}

// Name is what tasks, prices and insights know the model by.
func (m Model) Name() string { return cmp.Or(m.Alias, m.Model) }

// Is reports whether name picks the model.
func (m Model) Is(name string) bool { return strings.EqualFold(m.Name(), name) }

// Models returns every model. The first is the default.
func (s *Settings) Models(ctx context.Context) ([]Model, error) {
	var models []Model
	err := s.Store.Setting(ctx, "model", &models)
	for i, m := range models {
		models[i].Provider = m.WireFormat()
	}
	if env := s.Env.Model; env != nil {
		models = slices.DeleteFunc(models, named(env.Model))
		models = slices.Insert(models, 0, Model{Config: *env, Fallback: s.Env.ModelFallback, FromEnv: true})
	}
	return models, err
}

// Model returns the model of that name, or the default for "".
func (s *Settings) Model(ctx context.Context, name string) (Model, error) {
	models, err := s.Models(ctx)
	if err != nil {
		return Model{}, err
	}
	if len(models) == 0 {
		return Model{}, fault.Permanent("Add one in Settings, or set ANTHROPIC_API_KEY or OPENAI_API_KEY.", "%w",
			ErrNoModel)
	}
	if m, found := Pick(models, cmp.Or(name, models[0].Name())); found {
		return m, nil
	}
	var known []string
	for _, m := range models {
		known = append(known, m.Name())
	}
	return Model{}, fault.Permanent("The models in Settings are: "+strings.Join(known, ", ")+".",
		"no model is named %q", name)
}

// Pick returns the model that has a name, or else the one that had it.
func Pick(models []Model, name string) (m Model, found bool) {
	i := slices.IndexFunc(models, named(name))
	if i < 0 {
		i = slices.IndexFunc(models, func(m Model) bool { return m.was(name) })
	}
	if i < 0 {
		return Model{}, false
	}
	return models[i], true
}

func (m Model) was(name string) bool {
	return slices.ContainsFunc(m.FormerNames, func(former string) bool { return strings.EqualFold(former, name) })
}

// SaveModel replaces the stored model of the same name, or adds the model at the end of the list.
func (s *Settings) SaveModel(ctx context.Context, m Model) error {
	return s.ReplaceModel(ctx, m.Name(), m)
}

// ReplaceModel puts a model in the place of the named one, or at the end of the list if there is none.
func (s *Settings) ReplaceModel(ctx context.Context, name string, m Model) error {
	return s.changeModels(ctx, func(models []Model) []Model {
		if i := slices.IndexFunc(models, func(old Model) bool { return old.Is(name) || old.Is(m.Name()) }); i >= 0 {
			return slices.Replace(models, i, i+1, m)
		}
		return append(models, m)
	})
}

// PreferModel stores a model at the front of the list, which makes it the default unless the environment sets one.
func (s *Settings) PreferModel(ctx context.Context, m Model) error {
	return s.changeModels(ctx, func(models []Model) []Model {
		return slices.Insert(slices.DeleteFunc(models, named(m.Name())), 0, m)
	})
}

// RemoveModel deletes a stored model and its price. No model falls back to it any more.
func (s *Settings) RemoveModel(ctx context.Context, name string) error {
	err := s.changeModels(ctx, func(models []Model) []Model {
		for i, m := range models {
			if fallback, _ := Pick(models, m.Fallback); fallback.Is(name) {
				models[i].Fallback = ""
			}
		}
		return slices.DeleteFunc(models, named(name))
	})
	if err != nil {
		return err
	}
	return s.SavePrice(ctx, name, nil)
}

func (s *Settings) changeModels(ctx context.Context, change func([]Model) []Model) error {
	return store.ChangeSetting(ctx, s.Store, "model", func(models *[]Model) error {
		*models = change(*models)
		return nil
	})
}

func named(name string) func(Model) bool { return func(m Model) bool { return m.Is(name) } }

// CheckEffort returns an error unless a task may ask for the effort. Each model gets the nearest level that it has.
func CheckEffort(effort string) error { return model.CheckEffort(effort) }
