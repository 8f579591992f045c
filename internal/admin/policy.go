package admin

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxAddressBytes = 2000

// PolicyChange holds the settings to change at one level. A nil field keeps its value.
type PolicyChange struct {
	Agent, MCP, Memory *string
	RegistryOnly       *bool
	RegistryURL        *string
	// ManagedSettings is the text of a managed-settings.json. Empty text clears it.
	ManagedSettings *string
	FirewallChange
}

// Policy returns what a scope has set itself, and the policies of every level from the instance down to the scope.
func (s *Repositories) Policy(
	ctx context.Context, scope store.Scope,
) (own policy.Level, stack policy.Stack, err error) {
	if scope.IsRepository() {
		repo, err := s.Repository(ctx, string(scope))
		if err != nil {
			return own, stack, err
		}
		stack, err = s.Settings.Policy(ctx, repo)
		return stack.Repository, stack, err
	}
	if _, err := s.Scope(ctx, scope); err != nil {
		return own, stack, err
	}
	policies, err := s.Store.Policies(ctx, scope.Lineage()...)
	return policies.Of(scope).Level, settings.StackAt(policies, scope), err
}

// SetPolicy changes the policy of the instance, an organization or a repository.
func (s *Repositories) SetPolicy(ctx context.Context, by store.User, scope store.Scope, change PolicyChange) error {
	if err := change.check(); err != nil {
		return err
	}
	scope, err := s.ScopeToChange(ctx, scope)
	if err != nil {
		return err
	}
	if err := s.checkReservedRegistry(ctx, by, scope, change.RegistryURL); err != nil {
		return err
	}
	editFirewall, err := s.firewallEdit(ctx, by, scope, change.FirewallChange)
	if err != nil {
		return err
	}
	if scope.IsRepository() && change.Agent != nil {
		if err := s.switchRepository(ctx, by, scope, *change.Agent); err != nil {
			return err
		}
		change.Agent = nil
	}
	err = s.Store.ChangePolicy(ctx, scope, func(level *policy.Level) {
		change.apply(level)
		editFirewall(level)
	})
	if err != nil {
		return err
	}
	return s.applyToTasks(ctx, by, scope)
}

// switchRepository sets a repository's on/off switch. That is stored with the repository and not with its policy,
// and switching a repository on tests it first.
func (s *Repositories) switchRepository(ctx context.Context, by store.User, scope store.Scope, agent string) error {
	own, _, err := s.Policy(ctx, scope)
	if err != nil || own.Agent == agent {
		return err
	}
	_, err = s.UpdateRepository(ctx, by, string(scope), RepositoryChange{Agent: &agent})
	return err
}

func (c PolicyChange) check() error {
	var level policy.Level
	c.apply(&level)
	c.applySwitches(&level)
	switch {
	case len(level.ManagedSettings) > refuse.MaxDocumentBytes:
		return refuse.TooLarge("managed_settings", "The managed settings")
	case len(level.RegistryURL) > maxAddressBytes:
		return refuse.Input("registry_url", "The registry's address can have up to %d characters.", maxAddressBytes)
	}
	if err := level.Validate(); err != nil {
		field, _, _ := strings.Cut(err.Error(), ":")
		return refuse.Input(field, "The policy was not saved. %s.", untrusted.Clip(err.Error(), 2000))
	}
	return nil
}

func (c PolicyChange) apply(level *policy.Level) {
	set(&level.Agent, c.Agent)
	set(&level.MCP, c.MCP)
	set(&level.Memory, c.Memory)
	set(&level.RegistryOnly, c.RegistryOnly)
	setPasted(&level.RegistryURL, c.RegistryURL)
	if c.ManagedSettings == nil {
		return
	}
	switch text := untrusted.Pasted(*c.ManagedSettings); {
	case text == "":
		level.ManagedSettings = nil
	case json.Valid([]byte(text)):
		level.ManagedSettings = json.RawMessage(text)
	default:
		// The text is stored as a JSON string, which keeps its comments. Encoding a string cannot fail.
		level.ManagedSettings, _ = json.Marshal(text)
	}
}

// checkReservedRegistry lets only an instance admin change the registry's address. The web node fetches from that
// address and shows the answer, so it could be used to read a private service.
func (s *Repositories) checkReservedRegistry(
	ctx context.Context, by store.User, scope store.Scope, address *string,
) error {
	if address == nil || access.IsAdmin(by) {
		return nil
	}
	own, _, err := s.Policy(ctx, scope)
	if err == nil && untrusted.Pasted(*address) != own.RegistryURL {
		return refuse.Input("registry_url", "Only an admin of Handoff can change the registry's address.")
	}
	return err
}
