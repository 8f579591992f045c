package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/notice"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxEndpoints = 50

// NewEndpoint is an outgoing webhook to add.
type NewEndpoint struct {
	Name   string   `json:"name,omitempty"`
	URL    string   `json:"url" maxLength:"2000" doc:"Never read back"`
	Events []string `json:"events,omitempty" doc:"needs_human, approval and review. The default is all three"`
	Scopes []string `json:"scopes,omitempty" maxItems:"200" doc:"Repositories and organizations. The default is all"`
}

// AddEndpoint stores an outgoing webhook, and returns it with its signing secret, which is not shown again.
func (s *Instance) AddEndpoint(ctx context.Context, given NewEndpoint) (e store.Endpoint, secret string, err error) {
	address, err := url.Parse(untrusted.Pasted(given.URL))
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" {
		return e, "", refuse.Input("url", "The address must start with https:// or http://.")
	}
	if given.Events == nil {
		given.Events = task.NoticeEvents
	}
	isUnknown := func(event string) bool { return !slices.Contains(task.NoticeEvents, event) }
	if len(given.Events) == 0 || slices.ContainsFunc(given.Events, isUnknown) {
		return e, "", refuse.Input("events", "Choose one or more of the events %s.",
			strings.Join(task.NoticeEvents, ", "))
	}
	for _, scope := range given.Scopes {
		if !settings.IsRepositoryName(scope) && !isOwnerName(scope) {
			return e, "", refuse.Input("scopes",
				"%q is neither an organization, such as acme, nor a repository, such as acme/shop.",
				untrusted.Line(scope, 100))
		}
	}
	others, err := s.Store.Endpoints(ctx)
	if err != nil {
		return e, "", err
	}
	if len(others) >= maxEndpoints {
		return e, "", refuse.Input("", "Handoff has at most %d outgoing webhooks.", maxEndpoints)
	}
	e = store.Endpoint{
		ID:     uuid.Must(uuid.NewV7()).String(),
		Name:   cmp.Or(untrusted.Line(given.Name, 100), address.Host),
		Host:   address.Host,
		Events: given.Events,
		Scopes: given.Scopes,
		Target: store.EndpointTarget{URL: address.String(), Secret: make([]byte, 32)},
	}
	_, _ = rand.Read(e.Target.Secret) // It never fails.
	return e, "whsec_" + base64.StdEncoding.EncodeToString(e.Target.Secret), s.Store.AddEndpoint(ctx, e)
}

// TestEndpoint sends a notice now, and refuses with the cause if it does not arrive.
func (s *Instance) TestEndpoint(ctx context.Context, id string) error {
	e, err := s.Store.Endpoint(ctx, id)
	if err != nil {
		return err
	}
	sender := notice.Sender{Settings: s.Settings}
	test := task.Notice{Event: notice.Test, At: time.Now().UTC()}
	if err := sender.Send(ctx, e, rand.Text(), test); err != nil {
		return refuse.Input("", "The test did not arrive: %v.", err)
	}
	return nil
}

// Redeliver sends an earlier notice again now, under the same ID. It refuses with the cause if that does not arrive.
func (s *Instance) Redeliver(ctx context.Context, endpointID, id string) error {
	e, err := s.Store.Endpoint(ctx, endpointID)
	if err != nil {
		return err
	}
	earlier, err := s.Store.DeliveryTo(ctx, e.ID, id)
	if err != nil {
		return err
	}
	if err := s.Store.Audit(ctx, "webhook.redelivered", e.Name+", notice "+id); err != nil {
		return err
	}
	sender := notice.Sender{Settings: s.Settings}
	if err := sender.Send(context.WithoutCancel(ctx), e, id, earlier.Notice); err != nil {
		return refuse.Input("", "The notice did not arrive: %v. Check the receiver, then redeliver it.", err)
	}
	return nil
}

// RemoveEndpoint deletes an outgoing webhook.
func (s *Instance) RemoveEndpoint(ctx context.Context, id string) error {
	return s.Store.RemoveEndpoint(ctx, id)
}
