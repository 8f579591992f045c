package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"sync/atomic"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
)

// User is an account. GitHub gives Name only for the viewer and for a person who signs in.
type User struct {
	ID          int64
	Login, Name string
	Bot         bool
}

func userFrom(u *gh.User) User {
	return User{ID: u.GetID(), Login: u.GetLogin(), Name: u.GetName(), Bot: u.GetType() == "Bot"}
}

// Viewer returns the machine user, or ErrNoMachineUser. The first successful result is cached.
func (c *Client) Viewer(ctx context.Context) (User, error) {
	if !c.hasMachineUser() {
		return User{}, fault.Permanent(fixToken, "%w", ErrNoMachineUser)
	}
	return cachedUser(&c.viewer, func() (*gh.User, error) {
		account, _, err := c.api.Users.Get(ctx, "")
		return account, c.classify(err, "asking %s whose token this is", c.web.Host)
	})
}

// Actor returns the account that Handoff uses in repo: the App's bot if the App is installed there, and otherwise the
// machine user.
func (c *Client) Actor(ctx context.Context, repo string) (User, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return User{}, err
	}
	acting, err := r.credential(ctx, fullAccess)
	if err != nil {
		return User{}, err
	}
	if acting.holder != installationAccount {
		return c.Viewer(ctx)
	}
	return c.botUser(ctx)
}

// Selves returns the accounts that Handoff writes as: the machine user, the App's bot, or both.
func (c *Client) Selves(ctx context.Context) ([]User, error) {
	var selves []User
	if c.hasMachineUser() {
		viewer, err := c.Viewer(ctx)
		if err != nil {
			return nil, err
		}
		selves = append(selves, viewer)
	}
	if c.app == nil {
		return selves, nil
	}
	bot, err := c.botUser(ctx)
	if err != nil {
		return nil, err
	}
	return append(selves, bot), nil
}

// LoneBot returns the App's account, and false unless that is Handoff's only one. It does not ask GitHub, so the
// account has no ID.
func (c *Client) LoneBot() (User, bool) {
	if c.app == nil || c.hasMachineUser() {
		return User{}, false
	}
	return User{Login: c.app.Slug + "[bot]", Bot: true}, true
}

func (c *Client) botUser(ctx context.Context) (User, error) {
	return cachedUser(&c.bot, func() (*gh.User, error) {
		api, slug, err := c.anyInstallationAPI(ctx)
		if err != nil {
			return nil, err
		}
		account, _, err := api.Users.Get(ctx, url.PathEscape(cmp.Or(slug, c.app.Slug)+"[bot]"))
		return account, c.classify(err, "reading the account of the GitHub App")
	})
}

// cachedUser returns the user in cache. If there is none yet, it calls fetch and stores the result.
func cachedUser(cache *atomic.Pointer[User], fetch func() (*gh.User, error)) (User, error) {
	if known := cache.Load(); known != nil {
		return *known, nil
	}
	account, err := fetch()
	if err != nil {
		return User{}, err
	}
	user := userFrom(account)
	cache.Store(&user)
	return user, nil
}

// NoReplyEmail returns the email address that makes GitHub attribute a commit to u.
func (c *Client) NoReplyEmail(u User) string {
	if u.ID == 0 {
		return u.Login + "@users.noreply." + c.web.Hostname()
	}
	return fmt.Sprintf("%d+%s@users.noreply.%s", u.ID, u.Login, c.web.Hostname())
}
