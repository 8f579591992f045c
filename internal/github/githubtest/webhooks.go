package githubtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

// deliveryDeadline is how long github.com waits for an answer.
const deliveryDeadline = 10 * time.Second

// Delivery is a webhook event, and the result of sending it.
type Delivery struct {
	ID, Event, Action string
	Payload           []byte
	// Status is the receiver's response to the last attempt, or zero if there was none.
	Status int
}

type webhook struct {
	url, secret string
	// app is set if an App's manifest configured the webhook. Then only the events that the App subscribed to are sent,
	// and only from repositories where it is installed.
	app *App
	// previous is closed when the last queued delivery has ended. Waiting for it keeps deliveries in order.
	previous chan struct{}
}

// SetWebhook sends later events of every repository to url, signed with secret unless that is empty.
// With no URL they are only recorded, as if lost, and Redeliver can send them later.
func (s *Server) SetWebhook(url, secret string) {
	s.mu.Lock()
	defer s.unlock()
	s.hook.url = url
	s.hook.secret = secret
	s.hook.app = nil
}

// Deliveries returns every event so far, oldest first. Call Settle first to see their final statuses.
func (s *Server) Deliveries() []Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.deliveries)
}

// HoldDeliveries keeps later events back until ReleaseDeliveries or DropDeliveries.
func (s *Server) HoldDeliveries() {
	s.mu.Lock()
	defer s.unlock()
	s.holding = true
}

// ReleaseDeliveries stops holding, and sends what was held in order. Settle waits for that.
func (s *Server) ReleaseDeliveries() {
	s.mu.Lock()
	defer s.unlock()
	for _, at := range s.stopHolding() {
		s.enqueue(at)
	}
}

// DropDeliveries stops holding, and returns what was held, unsent. Redeliver sends any of it, in any order.
func (s *Server) DropDeliveries() []Delivery {
	s.mu.Lock()
	defer s.unlock()
	return each(s.stopHolding(), func(at int) Delivery { return s.deliveries[at] })
}

func (s *Server) stopHolding() []int {
	held := s.held
	s.holding = false
	s.held = nil
	return held
}

// Redeliver sends an event again under the same ID, and returns the receiver's status.
func (s *Server) Redeliver(id string) (int, error) {
	s.mu.Lock()
	hook := s.hook
	s.mu.Unlock()
	for at, delivery := range s.Deliveries() {
		if delivery.ID == id {
			return s.deliver(hook, at, delivery)
		}
	}
	return 0, fmt.Errorf("no delivery has the ID %q", id)
}

func (r *Repo) emit(by User, event string, payload object) {
	if app := r.server.hook.app; app != nil {
		if app.installationOn(r) == nil || !slices.Contains(app.events, event) {
			return
		}
		payload["installation"] = identified(app.installationOn(r).id, object{})
	}
	payload["repository"] = r.json()
	r.server.emit(by, event, payload)
}

func (s *Server) emit(by User, event string, payload object) {
	payload["sender"] = s.userJSON(by.Login)
	action, _ := payload["action"].(string)
	body, _ := json.Marshal(payload) // A payload always encodes.
	s.deliveries = append(s.deliveries, Delivery{ID: uuid.NewString(), Event: event, Action: action, Payload: body})
	at := len(s.deliveries) - 1
	if s.holding {
		s.held = append(s.held, at)
	} else {
		s.enqueue(at)
	}
}

func (s *Server) enqueue(at int) {
	if s.hook.url == "" {
		return
	}
	hook := s.hook
	delivery := s.deliveries[at]
	over := make(chan struct{})
	s.hook.previous = over
	s.background(func() {
		defer close(over)
		if hook.previous != nil {
			<-hook.previous
		}
		_, _ = s.deliver(hook, at, delivery) // GitHub never retries by itself.
	})
}

func (s *Server) deliver(hook webhook, at int, delivery Delivery) (int, error) {
	status, err := hook.post(s.ctx, delivery)
	s.mu.Lock()
	defer s.unlock()
	s.deliveries[at].Status = status
	return status, err
}

func (h webhook) post(ctx context.Context, delivery Delivery) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, deliveryDeadline)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(delivery.Payload))
	if err != nil {
		return 0, err
	}
	req.Close = true // The receiver may be restarted between deliveries.
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-GitHub-Event", delivery.Event)
	req.Header.Set("X-GitHub-Delivery", delivery.ID)
	if h.secret != "" {
		req.Header.Set("X-Hub-Signature-256", Sign(h.secret, delivery.Payload))
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return 0, fmt.Errorf("delivering %s: %w", delivery.Event, err)
	}
	return resp.StatusCode, resp.Body.Close()
}

// Sign returns the X-Hub-Signature-256 of a body.
func Sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
