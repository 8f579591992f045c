package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/task"
)

// NoticeJob delivers one notice to one endpoint. Its payload is a Delivery.
const NoticeJob JobKind = "notice"

// Endpoint receives outgoing webhooks. Its JSON tags are a storage format.
type Endpoint struct {
	ID     string   `json:"id"`
	Name   string   `json:"name"`
	Host   string   `json:"host"`
	Events []string `json:"events"`
	// Scopes are the repositories and organizations whose tasks it is notified about. Empty means all.
	Scopes []string        `json:"scopes,omitempty"`
	Target EndpointTarget  `json:"-"`
	Last   DeliveryOutcome `json:"-"`
}

// EndpointTarget is the part of an endpoint that is stored encrypted.
type EndpointTarget struct {
	URL    string `json:"url"`
	Secret []byte `json:"secret"`
}

// DeliveryOutcome is the result of the latest delivery attempt. Problem is empty if it succeeded.
type DeliveryOutcome struct {
	At      time.Time `json:"at,omitzero"`
	Problem string    `json:"problem,omitempty"`
}

// Delivery is a notice that is yet to be sent to an endpoint. Its JSON tags are a storage format.
type Delivery struct {
	EndpointID string      `json:"endpoint_id"`
	Notice     task.Notice `json:"notice"`
}

type endpointRow struct {
	ID       string
	Document Endpoint `gorm:"serializer:json"`
	Sealed   string
	Outcome  DeliveryOutcome `gorm:"serializer:json"`
}

func (endpointRow) TableName() string { return "endpoints" }

func (e Endpoint) wants(n task.Notice) bool {
	if !slices.Contains(e.Events, n.Event) {
		return false
	}
	covers := func(scope string) bool { return strings.HasPrefix(repoKey(n.Repo)+"/", repoKey(scope)+"/") }
	return len(e.Scopes) == 0 || slices.ContainsFunc(e.Scopes, covers)
}

// Endpoints returns every endpoint, with its target.
func (s *Store) Endpoints(ctx context.Context) ([]Endpoint, error) {
	rows, err := gorm.G[endpointRow](s.reader).Order("id").Find(ctx)
	endpoints := make([]Endpoint, len(rows))
	for i, row := range rows {
		endpoints[i] = row.Document
		endpoints[i].Last = row.Outcome
		if err := s.unseal("webhook "+row.ID, row.Sealed, &endpoints[i].Target); err != nil {
			return nil, err
		}
	}
	return endpoints, err
}

// Endpoint returns the endpoint with the given ID, with its target.
func (s *Store) Endpoint(ctx context.Context, id string) (Endpoint, error) {
	endpoints, err := s.Endpoints(ctx)
	if err != nil {
		return Endpoint{}, err
	}
	if i := slices.IndexFunc(endpoints, func(e Endpoint) bool { return e.ID == id }); i >= 0 {
		return endpoints[i], nil
	}
	return Endpoint{}, fmt.Errorf("the webhook %.60q was %w", id, ErrNotFound)
}

// AddEndpoint stores a new endpoint.
func (s *Store) AddEndpoint(ctx context.Context, e Endpoint) error {
	sealed, err := s.seal("webhook "+e.ID, e.Target)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		tx.auditChanges("webhook.added", Instance, audit.Changes(nil, e))
		return tx.Create(&endpointRow{ID: e.ID, Document: e, Sealed: sealed}).Error
	})
}

// RemoveEndpoint deletes an endpoint. Its pending notices are dropped.
func (s *Store) RemoveEndpoint(ctx context.Context, id string) error {
	e, err := s.Endpoint(ctx, id)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error { return tx.removeEndpoint(e) })
}

func (tx *transaction) removeEndpoint(e Endpoint) error {
	tx.audit("webhook.removed", Instance, e.Name)
	return touched(tx.Delete(&endpointRow{}, "id = ?", e.ID), ErrNotFound)
}

// notify schedules a delivery to each endpoint that subscribes to this change of a task.
func (tx *transaction) notify(before, after task.Task) error {
	notice, notable := after.NoticeSince(before)
	if !notable {
		return nil
	}
	var rows []endpointRow
	if err := tx.Select("document").Find(&rows).Error; err != nil {
		return err
	}
	for _, row := range rows {
		if !row.Document.wants(notice) {
			continue
		}
		payload, err := json.Marshal(Delivery{row.Document.ID, notice})
		if err != nil {
			return err
		}
		job := Job{Kind: NoticeJob, Subject: rand.Text()}
		if err := tx.insertJob(job, string(payload), tx.now, "DO NOTHING").Error; err != nil {
			return err
		}
	}
	return nil
}
