package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/web/internal/httpx"
)

func (h *handlers) routeWorkerAPI(api huma.API) {
	register(api, operation("GET /api/workers", httpx.AdminOnly, http.StatusOK, "List workers"),
		h.resources.ListWorkers)
}
