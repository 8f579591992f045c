package settings

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/store"
)

// Value is a secret or a variable as a task gets it.
type Value struct {
	Name, Value string
	Secret      bool
}

// Values returns the organization's values that the repository may use, then its own. Each name
// comes once: the repository's wins.
func (s *Settings) Values(ctx context.Context, repo store.Repository) ([]Value, error) {
	offered, err := s.OfferedValues(ctx, repo.Scope())
	var values []Value
	for _, v := range offered {
		values = slices.DeleteFunc(values, func(earlier Value) bool { return earlier.Name == v.Name })
		values = append(values, Value{Name: v.Name, Value: v.Text, Secret: v.Secret})
	}
	return values, err
}

// OfferedValues returns what a scope inherits and then what it has itself, overridden values included.
func (s *Settings) OfferedValues(ctx context.Context, scope store.Scope) ([]store.Value, error) {
	own, err := s.Store.Values(ctx, scope)
	if err != nil || !scope.IsRepository() {
		return own, err
	}
	inherited, err := s.Store.Values(ctx, scope.Organization())
	isRepository := func(name string) bool { return strings.EqualFold(name, string(scope)) }
	inherited = slices.DeleteFunc(inherited, func(v store.Value) bool {
		return v.Selected != nil && !slices.ContainsFunc(v.Selected, isRepository)
	})
	return append(inherited, own...), err
}
