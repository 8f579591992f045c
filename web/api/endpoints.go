package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

type webhookPath struct {
	Name string `path:"name" doc:"The webhook's ID"`
}

type deliveryPath struct {
	Name     string `path:"name" doc:"The webhook's ID"`
	Delivery string `path:"delivery"`
}

func (h *handlers) routeEndpointAPI(api huma.API) {
	register(api, operation("GET /api/webhooks", httpx.AdminOnly, http.StatusOK, "List outgoing webhooks"),
		h.resources.ListEndpoints)
	register(api, operation("POST /api/webhooks", httpx.AdminOnly, http.StatusCreated, "Add an outgoing webhook"),
		func(ctx context.Context, in *struct{ Body admin.NewEndpoint }) (resource.WebhookEndpoint, error) {
			e, secret, err := h.instance.AddEndpoint(ctx, in.Body)
			added := resource.WebhookEndpointOf(e)
			added.Secret = secret
			return added, err
		})
	huma.Register(api,
		operation("POST /api/webhooks/{name}/test", httpx.AdminOnly, http.StatusNoContent, "Test an outgoing webhook"),
		func(ctx context.Context, in *webhookPath) (*struct{}, error) {
			return nil, h.instance.TestEndpoint(ctx, in.Name)
		})
	register(api, operation("GET /api/webhooks/{name}/deliveries", httpx.AdminOnly, http.StatusOK, "List deliveries"),
		func(ctx context.Context, in *webhookPath) (resource.DeliveryList, error) {
			return h.resources.ListDeliveries(ctx, in.Name)
		})
	huma.Register(api, operation("POST /api/webhooks/{name}/deliveries/{delivery}/redeliver", httpx.AdminOnly,
		http.StatusNoContent, "Send a notice again"),
		func(ctx context.Context, in *deliveryPath) (*struct{}, error) {
			return nil, h.instance.Redeliver(ctx, in.Name, in.Delivery)
		})
	huma.Register(api,
		operation("DELETE /api/webhooks/{name}", httpx.AdminOnly, http.StatusNoContent, "Remove an outgoing webhook"),
		func(ctx context.Context, in *webhookPath) (*struct{}, error) {
			return nil, h.instance.RemoveEndpoint(ctx, in.Name)
		})
}
