package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// Limits on the secrets and variables of one organization or repository, which must fit in a process's environment.
const (
	MaxValues      = 100
	MaxValueBytes  = 48 << 10
	MaxValuesBytes = 256 << 10
	maxSelected    = 1000
)

var (
	valueName = lazyregexp.New(`^[A-Za-z_]\w{0,199}$`)
	// reservedName matches what the sandbox sets itself, and what makes a shell, git or the loader run other code.
	reservedName = lazyregexp.New(`^(PATH|HOME|SHELL|USER|LOGNAME|PWD|OLDPWD|TMPDIR|_|` +
		`ENV|IFS|CDPATH|GLOBIGNORE|PS[0-4]|PROMPT_COMMAND|SHELLOPTS|BASH|BASHOPTS|POSIXLY_CORRECT|` +
		`GCONV_PATH|GLIBC_TUNABLES|XDG_CONFIG_HOME|(HTTP|HTTPS|ALL|NO)_PROXY|(LD|DYLD|BASH|GIT|GITHUB|HANDOFF)_.*)$`)
)

// ValueChange sets a secret or a variable. A nil field keeps its value.
type ValueChange struct {
	Name   string
	Secret bool
	Text   *string
	// AllRepositories and Selected say which of an organization's repositories get the value. By default, all do.
	AllRepositories *bool
	Selected        *[]string
}

// SetValue stores a secret or a variable of an organization or a repository.
func (s *Values) SetValue(ctx context.Context, scope store.Scope, change ValueChange) (store.Value, error) {
	name, err := checkValueName(change.Name)
	if err != nil {
		return store.Value{}, err
	}
	scope, err = s.Repositories.ScopeToChange(ctx, scope)
	if err != nil {
		return store.Value{}, err
	}
	repos, err := s.Store.Repositories(ctx)
	if err != nil {
		return store.Value{}, err
	}
	if change.Secret && change.Text != nil {
		if err := s.checkChecksLack(ctx, scope, name, strings.TrimSpace(*change.Text), repos); err != nil {
			return store.Value{}, err
		}
	}
	return s.Store.ChangeValue(ctx, scope, name, func(value *store.Value, others []store.Value) error {
		if err := change.applyTo(value); err != nil {
			return err
		}
		if err := checkLimits(*value, others); err != nil {
			return err
		}
		return checkExposure(*value, others, repos)
	})
}

// applyTo checks and makes the change. It runs under a lock, so it does no I/O.
func (c ValueChange) applyTo(value *store.Value) error {
	isNew := value.UpdatedAt.IsZero()
	if isNew && c.Text == nil {
		return refuse.Input("value", "A new %s needs a value.", store.ValueKind(c.Secret))
	}
	if !isNew && value.Secret != c.Secret {
		return refuse.Input("name", "%s is already a %s here. Remove that first, or choose another name.",
			value.Name, store.ValueKind(value.Secret))
	}
	value.Secret = c.Secret
	if err := changeText(value, c.Text); err != nil {
		return err
	}
	return changeSelection(value, c)
}

// checkExposure refuses a value that would let people read a secret back from a variable or an MCP configuration.
// It checks both directions, since either the secret or the readable text may be saved first.
func checkExposure(value store.Value, others []store.Value, repos []store.Repository) error {
	mask := secret.Masker(value.Text)
	for _, other := range others {
		switch {
		case other.Secret == value.Secret || !overlap(other.Scope, value.Scope):
		case value.Secret && mask(other.Text) != other.Text:
			return refuse.Input("value", "The variable %s of %s holds this value, and can be read back. "+
				"Remove it first.", other.Name, other.Scope)
		case other.Secret && secret.Masker(other.Text)(value.Text) != value.Text:
			return refuse.Input("value",
				"The variable holds the value of a stored secret, and could be read back. Store it as a secret.")
		}
	}
	if !value.Secret {
		return nil
	}
	for _, repo := range repos {
		if overlap(repo.Scope(), value.Scope) && secret.InJSON([]byte(repo.MCPConfiguration), mask) {
			return refuse.Input("value", "The MCP configuration of %s holds this value, and can be read back. "+
				"Write ${COPILOT_MCP_%s} in its place first, then add the secret of that name.",
				repo.Name, strings.TrimPrefix(value.Name, "COPILOT_MCP_"))
		}
	}
	return nil
}

// overlap reports whether two scopes are the same, or an organization and one of its repositories.
func overlap(a, b store.Scope) bool {
	if a.IsRepository() != b.IsRepository() {
		a = a.Organization()
		b = b.Organization()
	}
	return strings.EqualFold(string(a), string(b))
}

// Values lists a scope's own secrets, without their text, or its own variables.
func (s *Values) Values(ctx context.Context, scope store.Scope, isSecret bool) ([]store.Value, error) {
	offered, err := s.OfferedValues(ctx, scope)
	return slices.DeleteFunc(offered, func(v store.Value) bool {
		return v.Secret != isSecret || v.Scope.IsRepository() != scope.IsRepository()
	}), err
}

// OfferedValues lists what a scope inherits, then what it has itself. Secrets come without their text.
func (s *Values) OfferedValues(ctx context.Context, scope store.Scope) ([]store.Value, error) {
	scope, err := s.Repositories.Scope(ctx, scope)
	if err != nil {
		return nil, err
	}
	values, err := s.Settings.OfferedValues(ctx, scope)
	for i := range values {
		if values[i].Secret {
			values[i].Text = ""
		}
	}
	return values, err
}

// Value returns one of a scope's own secrets, without its text, or one of its own variables.
func (s *Values) Value(ctx context.Context, scope store.Scope, isSecret bool, name string) (store.Value, error) {
	values, err := s.Values(ctx, scope, isSecret)
	if err != nil {
		return store.Value{}, err
	}
	at := slices.IndexFunc(values, func(v store.Value) bool { return strings.EqualFold(v.Name, name) })
	if at < 0 {
		return store.Value{}, fmt.Errorf("the %s %q was %w in %s",
			store.ValueKind(isSecret), untrusted.Line(name, 200), store.ErrNotFound, scope)
	}
	return values[at], nil
}

// RemoveValue deletes a secret or a variable.
func (s *Values) RemoveValue(ctx context.Context, scope store.Scope, isSecret bool, name string) error {
	value, err := s.Value(ctx, scope, isSecret, name)
	if err != nil {
		return err
	}
	err = s.Store.DeleteValue(ctx, scope, value.Name)
	if errors.Is(err, store.ErrNotFound) {
		return nil // Someone else has just removed it.
	}
	return err
}

// checkValueName returns a valid name in upper case. Its refusal does not repeat a malformed name, which may be a
// secret that was pasted into the wrong field.
func checkValueName(given string) (string, error) {
	given = untrusted.Pasted(given)
	if !valueName.MatchString(given) {
		return "", refuse.Input("name",
			"A name has up to 200 letters, digits and underscores, and does not start with a digit.")
	}
	name := strings.ToUpper(given)
	if reservedName.MatchString(name) {
		return "", refuse.Input("name",
			"The name %s is reserved, because setting it could break or take over the sandbox. Choose another.", name)
	}
	return name, nil
}

func changeText(value *store.Value, given *string) error {
	if given == nil {
		return nil
	}
	value.Text = strings.TrimRight(strings.ReplaceAll(*given, "\r\n", "\n"), "\r\n")
	switch text := value.Text; {
	case len(text) > MaxValueBytes:
		return refuse.Input("value", "The value has %d bytes, and the limit is %d.", len(text), MaxValueBytes)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return refuse.Input("value",
			"The value holds a NUL or bytes that are not UTF-8. Encode it first, for example with base64.")
	case value.Secret && utf8.RuneCountInString(strings.TrimSpace(text)) < secret.MinLength:
		return refuse.Input("value",
			"A secret needs at least %d characters, so that it can be masked. Store a shorter value as a variable.",
			secret.MinLength)
	}
	return nil
}

func changeSelection(value *store.Value, change ValueChange) error {
	all := change.AllRepositories
	switch {
	case all == nil && change.Selected == nil:
		return nil
	case value.Scope.IsRepository():
		return refuse.Input("visibility", "Only an organization's secrets and variables have a choice of repositories.")
	case all != nil && *all && change.Selected != nil && len(*change.Selected) > 0:
		return refuse.Input("selected_repositories", "Choose either all repositories or selected ones.")
	case all != nil && *all:
		value.Selected = nil
		return nil
	case change.Selected == nil:
		// Nil would mean all repositories, so an empty selection must be an empty slice.
		value.Selected = append([]string{}, value.Selected...)
		return nil
	case len(*change.Selected) > maxSelected:
		return refuse.Input("selected_repositories", "Up to %d repositories can be selected.", maxSelected)
	}
	value.Selected = []string{}
	for _, given := range *change.Selected {
		name, err := repositoryOf(value.Scope, given, "selected_repositories")
		if err != nil {
			return err
		}
		value.Selected = append(value.Selected, strings.ToLower(name))
	}
	slices.Sort(value.Selected)
	value.Selected = slices.Compact(value.Selected)
	return nil
}

// checkLimits refuses a value that would give its scope too many values, or too many bytes of them.
func checkLimits(value store.Value, others []store.Value) error {
	others = slices.DeleteFunc(slices.Clone(others), func(other store.Value) bool {
		return !strings.EqualFold(string(other.Scope), string(value.Scope))
	})
	if len(others) >= MaxValues {
		return refuse.Input("name", "%s has %d secrets and variables, which is the limit. Remove one first.",
			value.Scope, MaxValues)
	}
	total := len(value.Text)
	for _, other := range others {
		total += len(other.Text)
	}
	if total > MaxValuesBytes {
		return refuse.Input("value",
			"The secrets and variables of %s would have %d bytes together, and the limit is %d.", value.Scope, total,
			MaxValuesBytes)
	}
	return nil
}
