package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"
)

// parallelPages is how many pages of a listing are read at once.
const parallelPages = 10

// Grant is the access that a person was given to a repository.
type Grant struct {
	Repo       string
	RepoID     int64
	Permission Permission
}

// GrantsOf uses a person's own token to list the repositories of the App's installations to which they were given
// access. GitHub leaves out those that they can read only because they are public. The requests count against the
// person's rate limit, and not an installation's. It returns ErrSignedOut if GitHub no longer takes the token.
func (c *Client) GrantsOf(ctx context.Context, userID int64, token UserToken) ([]Grant, error) {
	// The responses are not cached. They are large, and would push out the poller's.
	api := c.apiAs(credential{holder: personAccount, token: token.Access, quota: fmt.Sprint("person ", userID)}.fixed)
	grants, err := c.listGrants(ctx, api)
	err = c.classify(err, "listing a person's repositories")
	if refused(err, http.StatusUnauthorized) {
		return nil, ErrSignedOut
	}
	return grants, err
}

func (c *Client) listGrants(ctx context.Context, api *gh.Client) ([]Grant, error) {
	installations, err := allPages(func(page gh.ListOptions) ([]installation, *gh.Response, error) {
		var response struct{ Installations []installation }
		path := fmt.Sprintf("user/installations?page=%d&per_page=%d", page.Page, page.PerPage)
		resp, err := call(ctx, api, http.MethodGet, path, nil, &response)
		return response.Installations, resp, err
	})
	if err != nil {
		return nil, err
	}
	installations, err = c.counting(ctx, installations)
	if err != nil {
		return nil, err
	}
	var grants []Grant
	for _, in := range installations {
		repos, err := listRepositories(ctx, api, fmt.Sprintf("user/installations/%d/repositories", in.ID))
		if err != nil {
			return nil, err
		}
		grants = append(grants, convert(repos, ListedRepository.grant)...)
	}
	return grants, nil
}

func (r ListedRepository) grant() Grant {
	grant := Grant{Repo: r.FullName, RepoID: r.ID, Permission: PermissionRead}
	switch {
	case r.Permissions.Admin:
		grant.Permission = PermissionAdmin
	case r.Permissions.Push:
		grant.Permission = PermissionWrite
	}
	return grant
}

// listRepositories reads a listing of an installation's repositories. Somebody may be waiting for it, so the pages
// after the first are read at the same time.
func listRepositories(ctx context.Context, api *gh.Client, path string) ([]ListedRepository, error) {
	type page struct {
		Total        int `json:"total_count"`
		Repositories []ListedRepository
	}
	read := func(number int) (p page, err error) {
		query := fmt.Sprintf("?page=%d&per_page=%d", number, MaxPageSize)
		_, err = call(ctx, api, http.MethodGet, path+query, nil, &p)
		return p, err
	}
	first, err := read(1)
	size := len(first.Repositories)
	if err != nil || size == 0 || first.Total <= size {
		return first.Repositories, err
	}
	pages := make([][]ListedRepository, (first.Total+size-1)/size)
	pages[0] = first.Repositories
	var readers errgroup.Group
	readers.SetLimit(parallelPages)
	for i := 1; i < len(pages); i++ {
		readers.Go(func() error {
			p, err := read(i + 1)
			pages[i] = p.Repositories
			return err
		})
	}
	err = readers.Wait()
	return slices.Concat(pages...), err
}

// GrantedPermission is like PermissionOf, but returns PermissionNone for someone who can read the repository only
// because it is public or internal. Unless repoID is zero, it also does so if the name now leads to another repository.
func (c *Client) GrantedPermission(ctx context.Context, repo string, repoID int64, user User) (Permission, error) {
	r, err := c.forRepo(repo)
	if err != nil || user.Login == "" {
		return PermissionNone, err
	}
	var permission Permission
	err = r.readCheaply(ctx, func(r repoClient) (err error) {
		permission, err = r.grantedPermission(ctx, user)
		if err != nil || permission == PermissionNone || repoID == 0 {
			return err
		}
		var found struct{ ID int64 }
		_, err = r.send(ctx, http.MethodGet, "", nil, &found)
		if found.ID != repoID {
			permission = PermissionNone
		}
		return r.classify(err, "reading the repository %s", r)
	})
	if refused(err, http.StatusNotFound) || errors.Is(err, ErrNotInstalled) {
		return PermissionNone, nil
	}
	return permission, err
}

func (r repoClient) grantedPermission(ctx context.Context, user User) (Permission, error) {
	permission, id, err := r.permissionLevel(ctx, user.Login)
	if err != nil || id != user.ID {
		return PermissionNone, err
	}
	if permission != PermissionRead {
		return permission, nil
	}
	granted, _, err := r.api.Repositories.IsCollaborator(ctx, r.owner, r.name, user.Login)
	if !granted {
		return PermissionNone, r.classify(err, "asking whether %s is a collaborator on %s", user.Login, r)
	}
	return PermissionRead, nil
}
