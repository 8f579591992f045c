package github

import (
	"context"
	"net/url"
	"slices"
)

// Abilities says how Handoff reaches a repository, and what it is not allowed there.
type Abilities struct {
	// HasApp and HasMachineUser say which accounts are connected. AsApp means that the App is installed there.
	HasApp, HasMachineUser, AsApp bool
	// UnlistedOwner is set if the App is installed there by an owner who is not allowed.
	UnlistedOwner string
	// MissingPermissions are those that a new App asks for and the installation lacks, as in "checks: read".
	MissingPermissions []string
	ReadsChecks        bool
}

// Abilities tries out what Handoff may do in a repository that has the given branch.
func (c *Client) Abilities(ctx context.Context, repo, branch string) (Abilities, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return Abilities{}, err
	}
	installed, err := r.installation(ctx)
	if err != nil {
		return Abilities{}, err
	}
	a := Abilities{HasApp: c.app != nil, HasMachineUser: c.hasMachineUser(), AsApp: installed.ID != 0}
	if !a.AsApp {
		a.UnlistedOwner = r.lastLookup().owner
	}
	for name, level := range appPermissions {
		if held := installed.Permissions[name]; a.AsApp && held != level && held != "write" {
			a.MissingPermissions = append(a.MissingPermissions, name+": "+level)
		}
	}
	slices.Sort(a.MissingPermissions)
	path := "/commits/" + url.PathEscape(branch) + "/check-runs?per_page=1"
	a.ReadsChecks, err = r.readIfOffered(ctx, path, "the checks", nil)
	return a, err
}

// IsInstalledAnywhere reports whether the App has an installation that is not suspended. It returns ErrNoApp if there
// is no App.
func (c *Client) IsInstalledAnywhere(ctx context.Context) (bool, error) {
	if c.app == nil {
		return false, ErrNoApp
	}
	all, err := c.allInstallations(ctx)
	return slices.ContainsFunc(all, func(in installation) bool { return in.SuspendedAt == nil }), err
}
