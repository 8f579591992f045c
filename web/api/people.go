package api

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

type account struct {
	ID      int64             `json:"id"`
	Name    string            `json:"name"`
	Email   string            `json:"email,omitempty"`
	Login   string            `json:"login,omitempty" doc:"On GitHub"`
	SignIn  string            `json:"sign_in" enum:"link,github,openid"`
	IsAdmin bool              `json:"is_admin"`
	IsHeld  bool              `json:"is_held,omitempty" doc:"Restored from a backup, and not yet confirmed"`
	Roles   map[string]string `json:"roles" doc:"In plain git repositories, by name"`
	Link    string            `json:"link,omitempty" doc:"Signs the person in, once. Given only when it is made"`
}

func accountOf(p admin.Person) account {
	a := account{ID: p.ID, Name: p.Name, Login: p.Login, SignIn: "link", IsAdmin: p.IsAdmin, Roles: map[string]string{}}
	a.IsHeld = p.IsHeld
	if p.Email != access.NoEmail {
		a.Email = p.Email
	}
	if p.GitHubID != 0 {
		a.SignIn = "github"
	} else if p.Subject != "" {
		a.SignIn = "openid"
	}
	for repo, role := range p.Roles {
		a.Roles[repo] = role.String()
	}
	return a
}

type accountList struct {
	People []account `json:"people"`
}

type accessChange struct {
	IsAdmin *bool             `json:"is_admin,omitempty"`
	Roles   map[string]string `json:"roles,omitempty" doc:"By repository: read, write, admin or none. Others are kept"`
}

// grantsAfter returns a person's roles with the change made.
func (c accessChange) grantsAfter(current map[string]string) (store.Grants, error) {
	grants := store.Grants{}
	for _, roles := range []map[string]string{current, c.Roles} {
		for repo, name := range roles {
			role := store.RoleNamed(name)
			if role.String() != name {
				return nil, refuse.Input("roles", "A role is read, write, admin or none.")
			}
			grants[strings.ToLower(repo)] = role
		}
	}
	maps.DeleteFunc(grants, func(_ string, role store.Role) bool { return role == store.NoRole })
	return grants, nil
}

type invitation struct {
	Name    string            `json:"name"`
	Email   string            `json:"email,omitempty"`
	IsAdmin bool              `json:"is_admin,omitempty"`
	Roles   map[string]string `json:"roles,omitempty" doc:"By plain git repository: read, write or admin"`
}

type confirmation struct {
	KeepTokens bool `json:"keep_tokens,omitempty" doc:"Keeps the backup's sign-ins, links and API tokens"`
}

type personPath struct {
	ID int64 `path:"person"`
}

func (h *handlers) routePeopleAPI(api huma.API) {
	const one = "/api/people/{person}"
	register(api, operation("GET /api/user", httpx.SignedIn, http.StatusOK, "Get your account"),
		func(ctx context.Context, _ *struct{}) (account, error) {
			return h.loadAccount(ctx, httpx.VisitorIn(ctx).ID, "")
		})
	register(api, operation("GET /api/people", httpx.AdminOnly, http.StatusOK, "List people"),
		func(ctx context.Context, _ *struct{}) (accountList, error) {
			people, err := h.people.List(ctx)
			return accountList{httpx.ListOf(people, accountOf)}, err
		})
	register(api, operation("POST /api/people", httpx.AdminOnly, http.StatusCreated, "Invite a person"), h.invite)
	register(api, operation("GET "+one, httpx.AdminOnly, http.StatusOK, "Get a person"),
		func(ctx context.Context, in *personPath) (account, error) { return h.loadAccount(ctx, in.ID, "") })
	register(api, operation("PATCH "+one, httpx.AdminOnly, http.StatusOK, "Change the access of a person"),
		h.changeAccess)
	register(api, operation("POST "+one+"/link", httpx.AdminOnly, http.StatusOK, "Replace an invitation link"),
		func(ctx context.Context, in *personPath) (account, error) {
			link, err := h.people.InviteAgain(ctx, in.ID)
			if err != nil {
				return account{}, err
			}
			return h.loadAccount(ctx, in.ID, link)
		})
	huma.Register(api,
		operation("POST /api/restore/confirm", httpx.AdminOnly, http.StatusNoContent, "Confirm access after a restore"),
		func(ctx context.Context, in *struct{ Body confirmation }) (*struct{}, error) {
			return nil, h.people.ConfirmRestored(ctx, in.Body.KeepTokens)
		})
	huma.Register(api, operation("DELETE "+one, httpx.AdminOnly, http.StatusNoContent, "Remove a person"),
		func(ctx context.Context, in *personPath) (*struct{}, error) {
			return nil, h.people.RemovePerson(ctx, in.ID)
		})
}

func (h *handlers) loadAccount(ctx context.Context, id int64, link string) (account, error) {
	people, err := h.people.List(ctx)
	if err != nil {
		return account{}, err
	}
	i := slices.IndexFunc(people, func(p admin.Person) bool { return p.ID == id })
	if i < 0 {
		return account{}, fmt.Errorf("the person %d was %w", id, store.ErrNotFound)
	}
	found := accountOf(people[i])
	found.Link = link
	return found, nil
}

func (h *handlers) invite(ctx context.Context, in *struct{ Body invitation }) (account, error) {
	grants, err := accessChange{Roles: in.Body.Roles}.grantsAfter(nil)
	if err != nil {
		return account{}, err
	}
	user, link, err := h.people.Invite(ctx,
		admin.Invitation{Name: in.Body.Name, Email: in.Body.Email, IsAdmin: in.Body.IsAdmin, Grants: grants})
	if err != nil {
		return account{}, err
	}
	return h.loadAccount(ctx, user.ID, link)
}

type accessRequest struct {
	ID   int64 `path:"person"`
	Body accessChange
}

func (h *handlers) changeAccess(ctx context.Context, in *accessRequest) (account, error) {
	current, err := h.loadAccount(ctx, in.ID, "")
	if err != nil {
		return current, err
	}
	grants, err := in.Body.grantsAfter(current.Roles)
	if err != nil {
		return current, err
	}
	if in.Body.IsAdmin != nil {
		current.IsAdmin = *in.Body.IsAdmin
	}
	if err := h.people.SetAccess(ctx, in.ID, current.IsAdmin, grants); err != nil {
		return current, err
	}
	return h.loadAccount(ctx, in.ID, "")
}
