package pages

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// rolePrefix, followed by a repository's name, is the name of the form field for a role in that repository.
const rolePrefix = "role:"

var grantableRoles = []store.Role{store.Reader, store.Writer, store.RepositoryAdmin}

type peopleView struct {
	*tabView
	People []personRow
	Invite accessForm
	// IsHeld means that a restore has left access for an admin to confirm.
	IsHeld bool
}

type personRow struct {
	admin.Person
	Access accessForm
}

// accessForm has a choice of role for each plain git repository.
type accessForm struct {
	*form
	Repositories []string
}

func newAccessForm(c *gin.Context, name string, repos []string, person admin.Person) accessForm {
	f := newForm(c, name, url.Values{"is_admin": {checked(person.IsAdmin)}})
	for _, repo := range repos {
		f.choices[rolePrefix+repo] = append([]string{store.NoRole.String()},
			httpx.ListOf(grantableRoles, store.Role.String)...)
		f.values.Set(rolePrefix+repo, person.Roles[repo].String())
	}
	return accessForm{f, repos}
}

// RoleField describes the choice for one repository.
func (f accessForm) RoleField(repo string) field { return f.Field("select", rolePrefix+repo, repo, "") }

func (h *tabHandlers) plainRepositories(ctx context.Context) ([]string, error) {
	repos, err := h.store.Repositories(ctx)
	plain := slices.DeleteFunc(repos, store.Repository.OnGitHub)
	return httpx.ListOf(plain, func(r store.Repository) string { return r.Name }), err
}

func (h *tabHandlers) peopleTab(c *gin.Context, v *tabView) (any, error) {
	ctx := c.Request.Context()
	plain, err := h.plainRepositories(ctx)
	if err != nil {
		return nil, err
	}
	view := peopleView{tabView: v, Invite: newAccessForm(c, "invite", plain, admin.Person{})}
	v.restore(c, view.Invite.form)
	view.IsHeld, err = h.store.IsAccessHeld(ctx)
	if err != nil {
		return nil, err
	}
	people, err := h.people.List(ctx)
	for _, person := range people {
		name := "person-" + strconv.FormatInt(person.ID, 10)
		view.People = append(view.People, personRow{person, newAccessForm(c, name, plain, person)})
	}
	return view, err
}

func postedGrants(c *gin.Context) store.Grants {
	grants := store.Grants{}
	for name := range c.Request.PostForm {
		role := store.RoleNamed(c.PostForm(name))
		if repo, isRole := strings.CutPrefix(name, rolePrefix); isRole && role != store.NoRole {
			grants[strings.ToLower(repo)] = role
		}
	}
	return grants
}

func (h *tabHandlers) savePeople(c *gin.Context, v *tabView) (err error) {
	ctx := c.Request.Context()
	id := postedNumber[int64](c, "id")
	isAdmin := c.PostForm("is_admin") != ""
	var link string
	switch v.action {
	case "remove":
		return h.people.RemovePerson(ctx, id)
	case "access":
		return h.people.SetAccess(ctx, id, isAdmin, postedGrants(c))
	case "confirm":
		return h.people.ConfirmRestored(ctx, c.PostForm("keep_tokens") != "")
	case "link":
		link, err = h.people.InviteAgain(ctx, id)
	default:
		_, link, err = h.people.Invite(ctx, admin.Invitation{
			Name:    c.PostForm("name"),
			Email:   c.PostForm("email"),
			IsAdmin: isAdmin,
			Grants:  postedGrants(c),
		})
	}
	if err != nil {
		return err
	}
	v.Notes = []string{link}
	return nil
}
