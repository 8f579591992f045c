package access

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/access/openid"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// openIDSessionLife is short, because some providers name a person's groups only at a sign-in.
const openIDSessionLife = 24 * time.Hour

var errNoGroup = &DeniedError{"None of your groups has a role in Handoff. Ask an admin to add you to one that has, " +
	"and then sign in again."}

// OpenIDCallback returns the address to which the provider sends people back.
func (a *Accounts) OpenIDCallback() string {
	return a.Settings.Env.PublicURL + "/login/openid/callback"
}

func (a *Accounts) openIDClient(ctx context.Context) (*openid.Client, store.OpenID, error) {
	provider, err := a.Store.OpenID(ctx)
	if err != nil {
		return nil, provider, err
	}
	if provider.Issuer == "" {
		return nil, provider, refuse.Input(
			"",
			"No OpenID Connect provider is set up. An admin can add one in Settings.",
		)
	}
	client, err := openid.Discover(ctx, provider, a.OpenIDCallback())
	if err != nil {
		slog.Warn("the OpenID Connect provider did not answer", "error", err)
		return nil, provider, refuse.Input("", "%s did not answer. Try again in a few minutes, or tell an admin.",
			provider.Label)
	}
	return client, provider, nil
}

// OpenIDSignInURL returns where to send a person to sign in. SignInWithOpenID needs the same values again.
func (a *Accounts) OpenIDSignInURL(ctx context.Context, state, verifier string) (string, error) {
	client, _, err := a.openIDClient(ctx)
	if err != nil {
		return "", err
	}
	return client.AuthorizeURL(openid.Attempt{State: state, Verifier: verifier}), nil
}

// SignInWithOpenID exchanges the provider's code for the token of a new browser session. It refuses someone whose
// groups have no role.
func (a *Accounts) SignInWithOpenID(ctx context.Context, code, state, verifier string) (string, error) {
	client, provider, err := a.openIDClient(ctx)
	if err != nil {
		return "", err
	}
	person, err := client.SignIn(ctx, openid.Attempt{State: state, Verifier: verifier}, code)
	if err != nil {
		return "", refuse.Because("", err)
	}
	user := store.User{
		Issuer: provider.Issuer, Subject: person.Subject, GroupNames: groupNames(person),
		Name: cmp.Or(nameForCommits(person.Name), "Unnamed"), Email: NoEmail,
	}
	if withEmail, err := WithProfile(user, user.Name, person.Email); err == nil {
		user = withEmail
	}
	user, err = a.Store.SaveOpenIDUser(ctx, user, person.RefreshToken)
	switch {
	case errors.Is(err, store.ErrNotFound) && groupNames(person) == "":
		return "", &DeniedError{"The provider named no group for you in its claim “" + provider.GroupsClaim +
			"”. Ask an admin to add you to a group, or to have the provider send that claim."}
	case errors.Is(err, store.ErrNotFound):
		return "", errNoGroup
	case err != nil:
		return "", err
	}
	return a.Store.IssueToken(ctx, store.BrowserSession, user.ID, openIDSessionLife)
}

// groupNames returns a person's groups as a store.User has them.
func groupNames(person openid.Person) string {
	groups := slices.DeleteFunc(slices.Clone(person.Groups), func(name string) bool { return !IsGroupName(name) })
	return strings.Join(groups, "\n")
}

// IsGroupName reports whether a name is one short line of visible text.
func IsGroupName(name string) bool { return name != "" && untrusted.Line(name, 256) == name }

// admitByGroups refuses someone who signs in with OpenID Connect, unless one of their groups has a role.
func (c *Checker) admitByGroups(ctx context.Context, user store.User) error {
	provider, err := c.Store.OpenID(ctx)
	if err == nil && len(provider.RolesOf(user)) == 0 {
		return errNoGroup
	}
	return err
}

// PlainGitRoles returns a function that gives a person's role in a plain git repository: that of their groups if they
// sign in with OpenID Connect, and otherwise the one that an admin gave them.
func (c *Checker) PlainGitRoles(ctx context.Context, user store.User) (func(store.Repository) store.Role, error) {
	if user.Subject != "" {
		provider, err := c.Store.OpenID(ctx)
		return func(repo store.Repository) store.Role { return provider.RoleIn(user, repo) }, err
	}
	grants, err := c.Store.Grants(ctx, user.ID)
	return func(repo store.Repository) store.Role { return grants.On(repo.Name) }, err
}
