package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/web/internal/httpx"
)

type engineList struct {
	Engines []settings.Engine `json:"engines"`
}

type enginePath struct {
	Name string `path:"name"`
}

func (h *handlers) routeEngineAPI(api huma.API) {
	register(api, operation("GET /api/engines", httpx.SignedIn, http.StatusOK, "List engines"), h.listEngines)
	register(api, operation("POST /api/engines", httpx.AdminOnly, http.StatusCreated, "Add or replace an engine"),
		func(ctx context.Context, in *struct{ Body settings.Engine }) (settings.Engine, error) {
			return h.instance.SaveEngine(ctx, in.Body)
		})
	huma.Register(
		api,
		operation("DELETE /api/engines/{name}", httpx.AdminOnly, http.StatusNoContent, "Remove an engine"),
		func(ctx context.Context, in *enginePath) (*struct{}, error) {
			return nil, h.instance.RemoveEngine(ctx, in.Name)
		},
	)
}

// listEngines shows the commands only to admins.
func (h *handlers) listEngines(ctx context.Context, _ *struct{}) (engineList, error) {
	engines, err := h.settings.Engines(ctx)
	for i := range engines {
		if !httpx.VisitorIn(ctx).IsAdmin {
			engines[i].Command = []string{}
		}
	}
	return engineList{httpx.OrEmpty(engines)}, err
}
