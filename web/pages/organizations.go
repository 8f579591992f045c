package pages

import (
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

type organization struct {
	Name         store.Scope
	Agent        policy.Decision
	Repositories []resource.RepositoryState
}

func organizationOf(name store.Scope, repos []resource.RepositoryState, policies store.Policies) organization {
	own := slices.DeleteFunc(slices.Clone(repos), func(r resource.RepositoryState) bool {
		return !strings.EqualFold(string(r.Scope().Organization()), string(name))
	})
	return organization{name, settings.StackAt(policies, name).Agent(), own}
}

type organizationsView struct {
	*tabView
	Form          *form
	Organizations []organization
}

func (h *tabHandlers) organizationsTab(c *gin.Context, v *tabView) (any, error) {
	repos, policies, err := h.resources.RepositoriesFor(c.Request.Context(), store.Reader)
	if err != nil {
		return nil, err
	}
	names, err := h.store.Organizations(c.Request.Context())
	listed := httpx.ListOf(names, func(name store.Scope) organization { return organizationOf(name, repos, policies) })
	return organizationsView{v, v.restore(c, newForm(c, "open", url.Values{})), listed}, err
}

func (h *tabHandlers) openOrganization(c *gin.Context, v *tabView) error {
	name := store.Scope(strings.TrimSpace(c.PostForm("organization")))
	if name == store.Instance || name.IsRepository() {
		return &refuse.InputError{Field: "organization", Message: "Enter the owner's name alone, such as acme."}
	}
	name, err := h.repositories.Scope(c.Request.Context(), name)
	v.next = pagesOf(name) + "/policy"
	return err
}

type organizationView struct {
	*tabView
	organization
	Form *form
}

func (h *tabHandlers) organizationTab(c *gin.Context, v *tabView) (any, error) {
	repos, policies, err := h.resources.RepositoriesFor(c.Request.Context(), store.Reader)
	return organizationView{
		v,
		organizationOf(v.Scope, repos, policies),
		v.restore(c, newForm(c, "open", url.Values{})),
	}, err
}

func (h *tabHandlers) addToOrganization(c *gin.Context, v *tabView) error {
	repo, err := h.repositories.AddToOrganization(c.Request.Context(), v.Scope, c.PostForm("repository"))
	v.next = pagesOf(repo) + "/policy"
	return err
}
