package access

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var (
	errNotAdmitted = &DeniedError{"You have access to no repository that is enabled in Handoff. Being able to read a " +
		"public repository is not enough, so ask an admin of the repository for access. " + github.FixSingleSignOn}
	errStillLooking = &DeniedError{"Handoff has not yet found a repository that you have access to, and has more " +
		"to check. Sign in with GitHub again, or try again in a minute."}
)

// IsNotAdmitted reports whether an error refuses someone the whole site.
func IsNotAdmitted(err error) bool { return errors.Is(err, errNotAdmitted) }

// admit refuses a person who was not invited, unless they have a role in some repository.
func (c *Checker) admit(ctx context.Context, user store.User) error {
	if user.IsAdmin || user.Invited() {
		return nil
	}
	if user.Subject != "" {
		return c.admitByGroups(ctx, user)
	}
	// Trying the repository that admitted the person last time saves reading them all.
	if last, ok := c.admittedBy.Load(accountOf(user)); ok {
		role, err := c.roleIn(ctx, user, last.(string))
		if err == nil && role != store.NoRole {
			return nil
		}
	}
	repo, err := c.anyRepositoryOf(ctx, user)
	switch {
	case err != nil:
		return err
	case repo != "":
		c.admittedBy.Store(accountOf(user), repo)
		return nil
	case c.DoubtAbout(user) == Unreachable:
		return ErrUnreachable
	case c.DoubtAbout(user) == Incomplete:
		return errStillLooking
	}
	return errNotAdmitted
}

// anyRepositoryOf returns the name of an enabled repository in which a person has a role, or nothing.
func (c *Checker) anyRepositoryOf(ctx context.Context, user store.User) (string, error) {
	accessible, err := c.Accessible(ctx, user)
	if err != nil {
		return "", err
	}
	if len(accessible) > 0 {
		return accessible[0].Name, nil
	}
	// An organization or the instance may enable a repository that is not stored yet.
	policies, err := c.Store.Policies(ctx)
	if err != nil {
		return "", err
	}
	for name := range c.listings.peek(accountOf(user)).value.roles {
		if !settings.StackAt(policies, store.Scope(name)).Agent().Allowed {
			continue
		}
		role, err := c.roleIn(ctx, user, name)
		if role != store.NoRole {
			return name, nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

// admitSignIn is admit for someone who is signing in, and of whom nothing may be stored yet.
func (c *Checker) admitSignIn(
	ctx context.Context, client *github.Client, user store.User, token github.UserToken,
) error {
	known, err := c.Store.UserOf(ctx, task.Person{ID: user.GitHubID, Login: user.Login})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if accountOf(known) == accountOf(user) {
		user.ID = known.ID
		user.IsAdmin = known.IsAdmin
	}
	if user.IsAdmin {
		return nil
	}
	listed := c.listings.get(ctx, accountOf(user), 0, func(ctx context.Context) (listing, error) {
		return c.list(ctx, client, user, token)
	})
	if listed.err != nil {
		return refuse.Because("", listed.err)
	}
	return c.admit(ctx, user)
}
