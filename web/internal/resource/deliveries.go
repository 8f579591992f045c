package resource

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// Delivery is a notice that was sent to a webhook, with the result of the latest attempt.
type Delivery struct {
	ID        string    `json:"id" doc:"Its Webhook-Id"`
	WebhookID string    `json:"webhook_id"`
	Event     string    `json:"event"`
	TaskID    string    `json:"task_id"`
	TaskTitle string    `json:"task_title"`
	State     string    `json:"state" enum:"delivered,retrying,failed"`
	Problem   string    `json:"problem"`
	Attempts  int64     `json:"attempts"`
	TriedAt   time.Time `json:"last_tried_at"`
}

// DeliveryList has the latest deliveries.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries" doc:"Newest first"`
}

func deliveryOf(r store.DeliveryRecord) Delivery {
	state := "failed"
	if r.Problem == "" {
		state = "delivered"
	} else if r.Scheduled {
		state = "retrying"
	}
	return Delivery{
		ID: r.ID, WebhookID: r.EndpointID, Event: r.Notice.Event, TaskID: r.TaskID, TaskTitle: r.Notice.Title,
		State: state, Problem: r.Problem, Attempts: r.Attempts, TriedAt: time.UnixMilli(r.TriedAt).UTC(),
	}
}

// ListDeliveries returns the latest deliveries to a webhook, or for "" to any.
func (s *Service) ListDeliveries(ctx context.Context, webhookID string) (DeliveryList, error) {
	if webhookID != "" {
		if _, err := s.store.Endpoint(ctx, webhookID); err != nil {
			return DeliveryList{}, err
		}
	}
	records, err := s.store.Deliveries(ctx, webhookID)
	return DeliveryList{httpx.ListOf(records, deliveryOf)}, err
}
