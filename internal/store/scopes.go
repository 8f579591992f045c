package store

import (
	"context"
	"slices"
	"strings"
)

// Scope is what a setting belongs to: the Instance, an organization ("owner") or a repository
// ("owner/repo"). Its letter case does not matter.
type Scope string

// Instance is the scope above every organization.
const Instance Scope = ""

// Scope returns the repository's own scope.
func (r Repository) Scope() Scope { return Scope(r.Name) }

// IsRepository reports whether the scope is a repository's.
func (s Scope) IsRepository() bool { return strings.Contains(string(s), "/") }

// Organization returns the scope of a repository's owner. For an organization it returns the same scope.
func (s Scope) Organization() Scope {
	owner, _, _ := strings.Cut(string(s), "/")
	return Scope(owner)
}

// Lineage lists the scopes from the instance down to this one.
func (s Scope) Lineage() []Scope { return slices.Compact([]Scope{Instance, s.Organization(), s}) }

// Includes reports whether another scope is this one, or is below it.
func (s Scope) Includes(other Scope) bool {
	return slices.Contains(Scope(other.key()).Lineage(), Scope(s.key()))
}

func (s Scope) key() string { return repoKey(string(s)) }

// Organizations returns, in lower case, every owner that has a repository or a setting.
func (s *Store) Organizations(ctx context.Context) ([]Scope, error) {
	var scopes []Scope
	err := s.read(ctx).Raw(`SELECT name_key FROM repositories
		UNION SELECT scope FROM policies WHERE scope <> '' UNION SELECT scope FROM named_values`).Scan(&scopes).Error
	for i, scope := range scopes {
		scopes[i] = scope.Organization()
	}
	slices.Sort(scopes)
	return slices.Compact(scopes), err
}
