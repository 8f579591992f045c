package pages

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

type openIDView struct {
	*tabView
	Connected      bool
	RedirectURI    string
	Groups         []admin.GroupRole
	Provider, Give *form
}

func (h *tabHandlers) openIDTab(c *gin.Context, v *tabView) (any, error) {
	ctx := c.Request.Context()
	provider, groups, err := h.people.Provider(ctx)
	if err != nil {
		return nil, err
	}
	plain, err := h.plainRepositories(ctx)
	give := newForm(c, "give", url.Values{"role": {store.Writer.String()}})
	give.choices["role"] = append(httpx.ListOf(grantableRoles, store.Role.String), admin.HandoffAdmin)
	give.choices["repository"] = append([]string{""}, plain...)
	give.labels = map[string]map[string]string{
		"role":       {admin.HandoffAdmin: "admin of Handoff"},
		"repository": {"": "Every plain git repository"},
	}
	return openIDView{
		tabView:     v,
		Connected:   provider.Issuer != "",
		RedirectURI: h.people.Accounts.OpenIDCallback(),
		Groups:      groups,
		Give:        v.restore(c, give),
		Provider: v.restore(c, newForm(c, "provider", url.Values{
			"issuer": {provider.Issuer}, "client_id": {provider.ClientID}, "label": {provider.Label},
			"groups_claim": {provider.GroupsClaim},
		})),
	}, err
}

func (h *tabHandlers) saveOpenID(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	role := admin.GroupRole{Group: c.PostForm("group"), Role: c.PostForm("role"), Repository: c.PostForm("repository")}
	switch v.action {
	case "give":
		return h.people.GiveGroupRole(ctx, role)
	case "take":
		return h.people.TakeGroupRole(ctx, role)
	case "remove":
		return h.people.RemoveProvider(ctx)
	}
	return h.people.SaveProvider(ctx, admin.Provider{
		Issuer: c.PostForm("issuer"), ClientID: c.PostForm("client_id"), ClientSecret: c.PostForm("client_secret"),
		Label: c.PostForm("label"), GroupsClaim: c.PostForm("groups_claim"),
	})
}
