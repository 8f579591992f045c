package github

import (
	"context"
	"net/http"
	"net/url"
)

// Permission is a person's access to a repository. GitHub reports the role maintain as write, and triage as read.
type Permission string

// The permissions, weakest first. Everybody has PermissionRead on a public repository.
const (
	PermissionNone  Permission = "none"
	PermissionRead  Permission = "read"
	PermissionWrite Permission = "write"
	PermissionAdmin Permission = "admin"
)

// CanWrite reports whether the permission allows a push.
func (p Permission) CanWrite() bool { return p == PermissionWrite || p == PermissionAdmin }

// Permission returns the access of the account that has login now. An unknown or deleted account has none.
func (c *Client) Permission(ctx context.Context, repo, login string) (Permission, error) {
	permission, _, err := c.permission(ctx, repo, login)
	return permission, err
}

// PermissionOf is like Permission, but also checks the account's ID. It returns PermissionNone if the user's login now
// belongs to another account.
func (c *Client) PermissionOf(ctx context.Context, repo string, user User) (Permission, error) {
	permission, id, err := c.permission(ctx, repo, user.Login)
	if id != user.ID {
		return PermissionNone, err
	}
	return permission, err
}

// CanWrite reports whether login may push to repo.
func (c *Client) CanWrite(ctx context.Context, repo, login string) (bool, error) {
	permission, err := c.Permission(ctx, repo, login)
	return permission.CanWrite(), err
}

func (c *Client) permission(ctx context.Context, repo, login string) (permission Permission, account int64, err error) {
	r, err := c.forRepo(repo)
	if err != nil || login == "" {
		return PermissionNone, 0, err
	}
	permission, account, err = r.permissionLevel(ctx, login)
	if refused(err, http.StatusNotFound) {
		return PermissionNone, 0, nil
	}
	return permission, account, err
}

func (r repoClient) permissionLevel(ctx context.Context, login string) (_ Permission, account int64, err error) {
	level, _, err := r.api.Repositories.GetPermissionLevel(ctx, r.owner, r.name, url.PathEscape(login))
	permission := Permission(level.GetPermission())
	if permission != PermissionRead && !permission.CanWrite() {
		permission = PermissionNone
	}
	return permission, level.GetUser().GetID(), r.classify(err, "reading the permission of %s on %s", login, r)
}
