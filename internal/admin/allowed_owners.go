package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxAllowedOwners = 100

// AllowOwners replaces the list of the accounts whose installations of the GitHub App count.
func (s *Instance) AllowOwners(ctx context.Context, names []string) error {
	current, err := s.Settings.GitHub(ctx)
	if err != nil {
		return err
	}
	if current.App == nil {
		return refuse.Input("", "Handoff has no GitHub App. Create it first.")
	}
	owners, err := allowedOwners(names, current.App.Public)
	if err != nil {
		return err
	}
	if err := s.Settings.SaveAllowedOwners(ctx, owners); err != nil {
		return err
	}
	return s.Access.ForgetAfter(ctx, github.Hint{Event: "installation"})
}

// allowedOwners checks a list of owners, and returns it in lower case, sorted and without repeats.
func allowedOwners(names []string, public bool) ([]string, error) {
	var owners []string
	for _, name := range names {
		name = strings.ToLower(strings.TrimPrefix(untrusted.Pasted(name), "@"))
		if name == "" {
			continue
		}
		if !isOwnerName(name) {
			return nil, refuse.Input("owners", "Enter each owner's name alone, such as acme.")
		}
		owners = append(owners, name)
	}
	slices.Sort(owners)
	owners = slices.Compact(owners)
	switch {
	case public && len(owners) == 0:
		return nil, refuse.Input("owners", "Name at least one owner, because anybody can install a public App.")
	case len(owners) > maxAllowedOwners:
		return nil, refuse.Input("owners", "Name at most %d owners.", maxAllowedOwners)
	}
	return owners, nil
}
