package access

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// ErrUnreachable means that a person's access is unknown, because GitHub did not answer. It is no refusal, so try again
// later.
var ErrUnreachable error = fault.Outage(fault.GitHub,
	errors.New("GitHub cannot be reached, so Handoff cannot check who has access. Try again later"))

var githubRoles = map[github.Permission]store.Role{
	github.PermissionRead:  store.Reader,
	github.PermissionWrite: store.Writer,
	github.PermissionAdmin: store.RepositoryAdmin,
}

// account identifies a person on a GitHub host.
type account struct {
	host string
	id   int64
}

func accountOf(user store.User) account { return account{user.GitHubURL, user.GitHubID} }

// lookupKey is the question of one person's role in one repository, whose name is in lower case.
type lookupKey struct {
	account
	login, repo string
}

func lookupKeyOf(user store.User, repo string) lookupKey {
	return lookupKey{accountOf(user), user.Login, strings.ToLower(repo)}
}

// listing is what a person's own token says of their access. The zero listing, that of a person without a working
// token, covers no repository.
type listing struct {
	// roles is keyed by the repository's name in lower case.
	roles map[string]store.Role
	// leavesOut reports whether a repository would be missing from roles even if the person had access.
	leavesOut func(repo string) bool
}

func (l listing) covers(repo string) bool {
	_, listed := l.roles[strings.ToLower(repo)]
	return listed || (l.leavesOut != nil && !l.leavesOut(repo))
}

// ForgetPermissions makes this node ask GitHub again about a repository, or for "", about all of them.
func (c *Checker) ForgetPermissions(repo string) {
	c.listings.forget(func(account) bool { return true })
	c.members.forget(func(string) bool { return true })
	c.lookups.forget(func(key lookupKey) bool { return repo == "" || strings.EqualFold(key.repo, repo) })
}

func (c *Checker) life() time.Duration { return cmp.Or(c.PermissionLife, defaultPermissionLife) }

// roleOnGitHub returns the role that a person was granted on GitHub. If the error is ErrUnreachable, the role is the
// one that was kept, if any.
func (c *Checker) roleOnGitHub(ctx context.Context, user store.User, repo store.Repository) (store.Role, error) {
	if user.GitHubID == 0 {
		return store.NoRole, nil
	}
	listed := c.listingOf(ctx, user, repo.EnabledAt)
	if !listed.kept() || !listed.value.covers(repo.Name) {
		return keptRole(c.lookUp(ctx, user, repo.Name))
	}
	return keptRole(answer[store.Role]{listed.value.roles[strings.ToLower(repo.Name)], listed.at, listed.err})
}

func keptRole(role answer[store.Role]) (store.Role, error) {
	switch {
	case role.err == nil:
		return role.value, nil
	case role.kept():
		return role.value, ErrUnreachable
	}
	return store.NoRole, ErrUnreachable
}

// listingOf returns a person's listing. One from before enabledAt is not used, because the App may have been installed
// on that repository only then.
func (c *Checker) listingOf(ctx context.Context, user store.User, enabledAt time.Time) answer[listing] {
	life := c.life()
	if age := time.Since(enabledAt); age > 0 {
		life = min(life, age)
	}
	return c.listings.get(ctx, accountOf(user), life, func(ctx context.Context) (listed listing, err error) {
		client, err := c.clientFor(ctx, user)
		if client == nil {
			return listed, err
		}
		err = c.Tokens().Use(ctx, client, user, func(token github.UserToken) (err error) {
			listed, err = c.list(ctx, client, user, token)
			return err
		})
		if err == nil {
			return listed, nil
		}
		if errors.Is(err, ErrNoToken) {
			return listing{}, nil
		}
		slog.Warn("GitHub did not list a person's repositories", "login", user.Login, "error", fault.Explain(err))
		if fault.Of(err).Kind != fault.Transient {
			// The trouble may be the person's own, such as a rate limit, and must not prolong the access that is kept.
			return listing{}, nil
		}
		return listing{}, err
	})
}

func (c *Checker) list(
	ctx context.Context, client *github.Client, user store.User, token github.UserToken,
) (listing, error) {
	grants, err := client.GrantsOf(ctx, user.GitHubID, token)
	if err != nil {
		return listing{}, err
	}
	ids, err := c.Store.GitHubIDs(ctx, client.WebURL())
	if err != nil {
		return listing{}, err
	}
	listed := listing{roles: make(map[string]store.Role, len(grants))}
	for _, grant := range grants {
		// Until Handoff has followed a rename, the name stands for the repository that had it before.
		name := strings.ToLower(grant.Repo)
		if ids[name] == 0 || ids[name] == grant.RepoID {
			listed.roles[name] = githubRoles[grant.Permission]
		}
	}
	listed.leavesOut, err = client.LeftToMachineUser(ctx)
	return listed, err
}

// lookUp asks about one repository with Handoff's own token.
func (c *Checker) lookUp(ctx context.Context, user store.User, repo string) answer[store.Role] {
	return c.lookups.get(ctx, lookupKeyOf(user, repo), c.life(), func(ctx context.Context) (store.Role, error) {
		client, err := c.clientFor(ctx, user)
		if client == nil {
			return store.NoRole, err
		}
		known, err := c.Store.Recall(ctx, store.Identity{Name: repo, GitHubURL: client.WebURL()})
		if err != nil {
			return store.NoRole, err
		}
		person := github.User{ID: user.GitHubID, Login: user.Login}
		permission, err := client.GrantedPermission(ctx, repo, known.IDOfName, person)
		if err == nil {
			return githubRoles[permission], nil
		}
		slog.Warn("GitHub did not give a permission", "repository", repo, "login", user.Login,
			"error", fault.Explain(err))
		if github.IsUnavailable(err) { // Handoff itself has no access to this repository.
			return store.NoRole, nil
		}
		return store.NoRole, err
	})
}

// clientFor returns nil if Handoff is not connected to the GitHub host that a person's account is on.
func (c *Checker) clientFor(ctx context.Context, user store.User) (*github.Client, error) {
	client, err := c.Settings.GitHubClient(ctx)
	if errors.Is(err, settings.ErrNoGitHub) || (err == nil && client.WebURL() != user.GitHubURL) {
		return nil, nil
	}
	return client, err
}
