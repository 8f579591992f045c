package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

type catalogueChange struct {
	Published *bool `json:"published,omitempty"`
}

type addedServer struct {
	registry.Server
	Notes []string `json:"notes,omitempty" doc:"What was left out of the request's server.json"`
}

func (h *handlers) routeCatalogueAPI(api huma.API) {
	register(api, operation("GET /api/catalogue", httpx.AdminOnly, http.StatusOK, "Get the MCP catalogue"),
		func(ctx context.Context, _ *struct{}) (resource.Catalogue, error) {
			return h.resources.LoadCatalogue(ctx)
		})
	register(api, operation("PUT /api/catalogue", httpx.AdminOnly, http.StatusOK,
		"Publish or withdraw the MCP catalogue"),
		func(ctx context.Context, in *struct{ Body catalogueChange }) (resource.Catalogue, error) {
			if in.Body.Published != nil {
				if err := h.instance.PublishCatalogue(ctx, *in.Body.Published); err != nil {
					return resource.Catalogue{}, err
				}
			}
			return h.resources.LoadCatalogue(ctx)
		})
	register(api,
		operation("POST /api/catalogue/servers", httpx.AdminOnly, http.StatusCreated,
			"Add a server to the MCP catalogue"),
		func(ctx context.Context, in *struct{ Body json.RawMessage }) (addedServer, error) {
			server, err := h.instance.AddToCatalogue(ctx, string(in.Body))
			return addedServer{server, admin.CatalogueNotes(string(in.Body), server)}, err
		})
	huma.Register(api, operation("DELETE /api/catalogue/servers", httpx.AdminOnly, http.StatusNoContent,
		"Remove a server from the MCP catalogue"),
		func(ctx context.Context, in *struct {
			Name    string `query:"name" required:"true"`
			Version string `query:"version" doc:"Without it, every version is removed"`
		}) (*struct{}, error) {
			return nil, h.instance.RemoveFromCatalogue(ctx, in.Name, in.Version)
		})
}
