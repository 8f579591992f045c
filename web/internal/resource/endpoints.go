package resource

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// WebhookEndpoint is an outgoing webhook. It shows only the host of its URL, because the path may be a secret.
type WebhookEndpoint struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Host        string    `json:"host"`
	Events      []string  `json:"events"`
	Scopes      []string  `json:"scopes"`
	LastTriedAt time.Time `json:"last_tried_at,omitzero" required:"false"`
	LastProblem string    `json:"last_problem"`
	Secret      string    `json:"secret,omitempty" doc:"Only when it is added"`
}

// WebhookEndpointOf converts a stored endpoint.
func WebhookEndpointOf(e store.Endpoint) WebhookEndpoint {
	return WebhookEndpoint{
		ID:          e.ID,
		Name:        e.Name,
		Host:        e.Host,
		Events:      e.Events,
		Scopes:      httpx.OrEmpty(e.Scopes),
		LastTriedAt: e.Last.At,
		LastProblem: e.Last.Problem,
	}
}

// WebhookList has the instance's outgoing webhooks.
type WebhookList struct {
	Webhooks []WebhookEndpoint `json:"webhooks"`
}

// ListEndpoints returns the outgoing webhooks. The empty argument lets huma call it directly.
func (s *Service) ListEndpoints(ctx context.Context, _ *struct{}) (WebhookList, error) {
	endpoints, err := s.store.Endpoints(ctx)
	return WebhookList{httpx.ListOf(endpoints, WebhookEndpointOf)}, err
}
