package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/web/internal/httpx"
)

type openIDSettings struct {
	admin.Provider
	RedirectURI string            `json:"redirect_uri" doc:"The address to register at the provider"`
	Groups      []admin.GroupRole `json:"groups"`
}

type groupRoleQuery struct {
	Group      string `query:"group" required:"true"`
	Role       string `query:"role" required:"true"`
	Repository string `query:"repository"`
}

func (h *handlers) routeOpenIDAPI(api huma.API) {
	const path = "/api/openid"
	register(api, operation("GET "+path, httpx.AdminOnly, http.StatusOK, "Get the OpenID Connect provider"),
		func(ctx context.Context, _ *struct{}) (openIDSettings, error) { return h.openIDAfter(ctx, nil) })
	register(api, operation("PUT "+path, httpx.AdminOnly, http.StatusOK, "Set the OpenID Connect provider"),
		func(ctx context.Context, in *struct{ Body admin.Provider }) (openIDSettings, error) {
			return h.openIDAfter(ctx, h.people.SaveProvider(ctx, in.Body))
		})
	huma.Register(api,
		operation("DELETE "+path, httpx.AdminOnly, http.StatusNoContent, "Remove the OpenID Connect provider"),
		func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, h.people.RemoveProvider(ctx) })
	register(api, operation("POST "+path+"/groups", httpx.AdminOnly, http.StatusOK, "Give a group a role"),
		func(ctx context.Context, in *struct{ Body admin.GroupRole }) (openIDSettings, error) {
			return h.openIDAfter(ctx, h.people.GiveGroupRole(ctx, in.Body))
		})
	huma.Register(api,
		operation("DELETE "+path+"/groups", httpx.AdminOnly, http.StatusNoContent, "Take a role from a group"),
		func(ctx context.Context, in *groupRoleQuery) (*struct{}, error) {
			return nil, h.people.TakeGroupRole(ctx, admin.GroupRole(*in))
		})
}

// openIDAfter returns the settings, unless the change that came before has failed.
func (h *handlers) openIDAfter(ctx context.Context, changeErr error) (openIDSettings, error) {
	if changeErr != nil {
		return openIDSettings{}, changeErr
	}
	provider, groups, err := h.people.Provider(ctx)
	return openIDSettings{provider, h.accounts.OpenIDCallback(), groups}, err
}
