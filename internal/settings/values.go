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

// Values returns the secrets and variables that a repository's tasks get: the organization's, then its own. If both
// have a name, only the repository's value is returned.
func (s *Settings) Values(ctx context.Context, repo store.Repository) ([]Value, error) {
	offered, err := s.OfferedValues(ctx, repo.Scope())
	var values []Value
	for _, v := range offered {
		values = slices.DeleteFunc(values, func(earlier Value) bool { return earlier.Name == v.Name })
		values = append(values, Value{Name: v.Name, Value: v.Text, Secret: v.Secret})
	}
	return values, err
}

// OfferedValues returns the values that a scope inherits, then its own. Inherited values that it overrides are
// included.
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
