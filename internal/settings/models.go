package settings

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

// ErrNoModel means that no model is set at all.
var ErrNoModel = errors.New("no model is set")

// Model is one that tasks can pick, by its Model field. Its JSON form is a storage format.
type Model struct {
	model.Config
	// FromEnv means that it cannot be changed in Settings.
	FromEnv bool `json:"-"`
}

// Is reports whether name picks the model.
func (m Model) Is(name string) bool { return strings.EqualFold(m.Model, name) }

// Models returns every model. The first is the default.
func (s *Settings) Models(ctx context.Context) ([]Model, error) {
	models, err := s.storedModelsExcept(ctx, "")
	if env := s.Env.Model; env != nil {
		models = slices.DeleteFunc(models, func(m Model) bool { return m.Is(env.Model) })
		models = slices.Insert(models, 0, Model{Config: *env, FromEnv: true})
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
		return Model{}, fault.Permanent("Add one in Settings, or set ANTHROPIC_API_KEY or OPENAI_API_KEY.", "%w", ErrNoModel)
	}
	var known []string
	for _, m := range models {
		if name == "" || m.Is(name) {
			return m, nil
		}
		known = append(known, m.Model)
	}
	return Model{}, fault.Permanent("The models in Settings are: "+strings.Join(known, ", ")+".", "no model is named %q", name)
}

// SaveModel stores a model as the first of the stored ones, in place of any of the same name.
func (s *Settings) SaveModel(ctx context.Context, config model.Config) error {
	others, err := s.storedModelsExcept(ctx, config.Model)
	if err != nil {
		return err
	}
	return s.Store.SaveSetting(ctx, "model", append([]Model{{Config: config}}, others...))
}

// RemoveModel deletes a stored model.
func (s *Settings) RemoveModel(ctx context.Context, name string) error {
	others, err := s.storedModelsExcept(ctx, name)
	if err != nil {
		return err
	}
	return s.Store.SaveSetting(ctx, "model", others)
}

func (s *Settings) storedModelsExcept(ctx context.Context, name string) (models []Model, err error) {
	err = s.Store.Setting(ctx, "model", &models)
	return slices.DeleteFunc(models, func(m Model) bool { return m.Is(name) }), err
}
