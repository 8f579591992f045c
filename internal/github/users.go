package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v62/github"
)

// User is an account. GitHub gives Name only for the viewer.
type User struct {
	ID          int64
	Login, Name string
	Bot         bool
}

func userFrom(u *gh.User) User {
	return User{ID: u.GetID(), Login: u.GetLogin(), Name: u.GetName(), Bot: u.GetType() == "Bot"}
}

// Viewer returns the machine user. GitHub is asked until it has answered once.
func (c *Client) Viewer(ctx context.Context) (User, error) {
	if known := c.viewer.Load(); known != nil {
		return *known, nil
	}
	account, _, err := c.api.Users.Get(ctx, "")
	if err != nil {
		return User{}, c.classify(err, "asking %s whose token this is", c.web.Host)
	}
	viewer := userFrom(account)
	c.viewer.Store(&viewer)
	return viewer, nil
}

// NoReplyEmail returns the address by which GitHub credits a commit to u.
func (c *Client) NoReplyEmail(u User) string {
	return fmt.Sprintf("%d+%s@users.noreply.%s", u.ID, u.Login, c.web.Hostname())
}

// CanWrite reports whether login may push to repo. An unknown or deleted account may not.
func (c *Client) CanWrite(ctx context.Context, repo, login string) (bool, error) {
	r, err := c.in(repo)
	if err != nil || login == "" {
		return false, err
	}
	level, _, err := r.api.Repositories.GetPermissionLevel(ctx, r.owner, r.name, url.PathEscape(login))
	err = r.classify(err, "reading the permission of %s on %s", login, r)
	if refused(err, http.StatusNotFound) {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}
