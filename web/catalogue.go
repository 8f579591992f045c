package web

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/registry"
)

// cataloguePath is public, once an admin has published the catalogue.
const cataloguePath = "/v0.1/servers"

type catalogue struct {
	Published bool            `json:"published"`
	URL       string          `json:"url" doc:"The registry address to give to clients"`
	Servers   []registry.Item `json:"servers"`
}

type catalogueChange struct {
	Published *bool `json:"published,omitempty"`
}

func (s *server) loadCatalogue(ctx context.Context, failure error) (loaded catalogue, err error) {
	if failure != nil {
		return loaded, failure
	}
	loaded.URL = s.settings.Env.PublicURL
	loaded.Published, err = s.settings.CataloguePublished(ctx)
	if err == nil {
		loaded.Servers, err = s.store.Catalogue(ctx)
	}
	return loaded, err
}

func (s *server) routeCatalogueAPI(api huma.API) {
	register(api, operation("GET /api/catalogue", adminOnly, http.StatusOK, "Get the MCP catalogue"),
		func(ctx context.Context, _ *struct{}) (catalogue, error) { return s.loadCatalogue(ctx, nil) })
	register(api, operation("PUT /api/catalogue", adminOnly, http.StatusOK, "Publish or withdraw the MCP catalogue"),
		func(ctx context.Context, in *struct{ Body catalogueChange }) (_ catalogue, err error) {
			if in.Body.Published != nil {
				err = s.instance.PublishCatalogue(ctx, *in.Body.Published)
			}
			return s.loadCatalogue(ctx, err)
		})
	register(api,
		operation("POST /api/catalogue/servers", adminOnly, http.StatusCreated, "Add a server to the MCP catalogue"),
		func(ctx context.Context, in *struct{ Body json.RawMessage }) (registry.Server, error) {
			return s.instance.AddToCatalogue(ctx, string(in.Body))
		})
	huma.Register(api, operation("DELETE /api/catalogue/servers", adminOnly, http.StatusNoContent,
		"Remove a server from the MCP catalogue"),
		func(ctx context.Context, in *struct {
			Name    string `query:"name" required:"true"`
			Version string `query:"version" doc:"Without it, every version is removed"`
		}) (*struct{}, error) {
			return nil, s.instance.RemoveFromCatalogue(ctx, in.Name, in.Version)
		})
}

type catalogueView struct {
	*tabView
	catalogue
	Form *form
}

func (s *server) catalogueTab(c *gin.Context, v *tabView) (any, error) {
	loaded, err := s.loadCatalogue(c.Request.Context(), nil)
	return catalogueView{v, loaded, v.restore(c, newForm(c, "server", url.Values{}))}, err
}

func (s *server) saveCatalogue(c *gin.Context, v *tabView) (err error) {
	switch ctx := c.Request.Context(); v.action {
	case "publish", "withdraw":
		return s.instance.PublishCatalogue(ctx, v.action == "publish")
	case "remove":
		return s.instance.RemoveFromCatalogue(ctx, c.PostForm("name"), c.PostForm("version"))
	default:
		_, err = s.instance.AddToCatalogue(ctx, c.PostForm("server"))
		return err
	}
}
