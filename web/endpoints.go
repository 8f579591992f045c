package web

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

type webhookEndpoint struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Host        string    `json:"host"`
	Events      []string  `json:"events"`
	Scopes      []string  `json:"scopes"`
	LastTriedAt time.Time `json:"last_tried_at,omitzero" required:"false"`
	LastProblem string    `json:"last_problem"`
	Secret      string    `json:"secret,omitempty" doc:"Only when it is added"`
}

func webhookEndpointOf(e store.Endpoint) webhookEndpoint {
	return webhookEndpoint{
		ID:          e.ID,
		Name:        e.Name,
		Host:        e.Host,
		Events:      e.Events,
		Scopes:      orEmpty(e.Scopes),
		LastTriedAt: e.Last.At,
		LastProblem: e.Last.Problem,
	}
}

type webhookList struct {
	Webhooks []webhookEndpoint `json:"webhooks"`
}

type webhookPath struct {
	Name string `path:"name" doc:"The webhook's ID"`
}

func (s *server) listEndpoints(ctx context.Context, _ *struct{}) (webhookList, error) {
	endpoints, err := s.store.Endpoints(ctx)
	return webhookList{listOf(endpoints, webhookEndpointOf)}, err
}

func (s *server) routeEndpointAPI(api huma.API) {
	register(api, operation("GET /api/webhooks", adminOnly, http.StatusOK, "List outgoing webhooks"), s.listEndpoints)
	register(api, operation("POST /api/webhooks", adminOnly, http.StatusCreated, "Add an outgoing webhook"),
		func(ctx context.Context, in *struct{ Body admin.NewEndpoint }) (webhookEndpoint, error) {
			e, secret, err := s.instance.AddEndpoint(ctx, in.Body)
			added := webhookEndpointOf(e)
			added.Secret = secret
			return added, err
		})
	huma.Register(api,
		operation("POST /api/webhooks/{name}/test", adminOnly, http.StatusNoContent, "Test an outgoing webhook"),
		func(ctx context.Context, in *webhookPath) (*struct{}, error) {
			return nil, s.instance.TestEndpoint(ctx, in.Name)
		})
	huma.Register(api,
		operation("DELETE /api/webhooks/{name}", adminOnly, http.StatusNoContent, "Remove an outgoing webhook"),
		func(ctx context.Context, in *webhookPath) (*struct{}, error) {
			return nil, s.instance.RemoveEndpoint(ctx, in.Name)
		})
}

type endpointsView struct {
	*tabView
	webhookList
	Add *form
}

func (s *server) endpointsTab(c *gin.Context, v *tabView) (any, error) {
	list, err := s.listEndpoints(c.Request.Context(), nil)
	return endpointsView{v, list, v.restore(c, newForm(c, "add", url.Values{"events": task.NoticeEvents}))}, err
}

func (s *server) saveEndpoint(c *gin.Context, v *tabView) error {
	switch ctx := c.Request.Context(); v.action {
	case "remove":
		return s.instance.RemoveEndpoint(ctx, c.PostForm("id"))
	case "test":
		return s.instance.TestEndpoint(ctx, c.PostForm("id"))
	}
	_, secret, err := s.instance.AddEndpoint(c.Request.Context(), admin.NewEndpoint{
		Name: c.PostForm("name"), URL: c.PostForm("url"), Events: orEmpty(c.PostFormArray("events")),
		Scopes: postedWords(c, "scopes"),
	})
	if err == nil {
		v.Notes = []string{secret}
	}
	return err
}
