package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/web/internal/httpx"
)

type allowedOwners struct {
	Owners []string `json:"owners" doc:"The accounts whose installations of the App count. If empty, all do"`
}

func (h *handlers) routeAllowedOwnersAPI(api huma.API) {
	const path = "/api/github/allowed-owners"
	register(api, operation("GET "+path, httpx.AdminOnly, http.StatusOK, "List the GitHub App's allowed owners"),
		func(ctx context.Context, _ *struct{}) (allowedOwners, error) { return h.loadAllowedOwners(ctx) })
	register(api, operation("PUT "+path, httpx.AdminOnly, http.StatusOK, "Replace the GitHub App's allowed owners"),
		func(ctx context.Context, in *struct{ Body allowedOwners }) (allowedOwners, error) {
			if err := h.instance.AllowOwners(ctx, in.Body.Owners); err != nil {
				return allowedOwners{}, err
			}
			return h.loadAllowedOwners(ctx)
		})
}

func (h *handlers) loadAllowedOwners(ctx context.Context) (allowedOwners, error) {
	connection, err := h.settings.GitHub(ctx)
	return allowedOwners{httpx.OrEmpty(connection.Owners)}, err
}
