package pages

import (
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
}

type personRow struct {
	store.User
	// Roles describes the person's grants. Fixed marks the built-in admin, who cannot be changed or removed.
	Roles  []string
	Fixed  bool
	Access accessForm
}

// accessForm has a choice of role for each plain git repository.
type accessForm struct {
	*form
	Repositories []string
}

func newAccessForm(c *gin.Context, name string, repos []string, isAdmin bool, grants store.Grants) accessForm {
	f := newForm(c, name, url.Values{"is_admin": {checked(isAdmin)}})
	for _, repo := range repos {
		f.choices[rolePrefix+repo] = append([]string{store.NoRole.String()},
			httpx.ListOf(grantableRoles, store.Role.String)...)
		f.values.Set(rolePrefix+repo, grants.On(repo).String())
	}
	return accessForm{f, repos}
}

// RoleField describes the choice for one repository.
func (f accessForm) RoleField(repo string) field { return f.Field("select", rolePrefix+repo, repo, "") }

func (h *tabHandlers) peopleTab(c *gin.Context, v *tabView) (any, error) {
	ctx := c.Request.Context()
	repos, err := h.store.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	plain := httpx.ListOf(slices.DeleteFunc(repos, store.Repository.OnGitHub),
		func(r store.Repository) string { return r.Name })
	view := peopleView{tabView: v, Invite: newAccessForm(c, "invite", plain, false, nil)}
	v.restore(c, view.Invite.form)
	users, err := h.store.Users(ctx)
	for i, user := range users {
		grants, err := h.store.Grants(ctx, user.ID)
		if err != nil {
			return nil, err
		}
		row := personRow{
			User:   user,
			Fixed:  i == 0,
			Access: newAccessForm(c, "person-"+strconv.FormatInt(user.ID, 10), plain, user.IsAdmin, grants),
		}
		for _, repo := range plain {
			if role := grants.On(repo); role != store.NoRole {
				row.Roles = append(row.Roles, repo+": "+role.String())
			}
		}
		view.People = append(view.People, row)
	}
	return view, err
}

func postedGrants(c *gin.Context) store.Grants {
	grants := store.Grants{}
	for name := range c.Request.PostForm {
		for _, role := range grantableRoles {
			if repo, isRole := strings.CutPrefix(name, rolePrefix); isRole && c.PostForm(name) == role.String() {
				grants[strings.ToLower(repo)] = role
			}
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
	case "link":
		link, err = h.people.InviteAgain(ctx, id)
	default:
		link, err = h.people.Invite(ctx, admin.Invitation{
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
