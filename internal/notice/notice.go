// Package notice sends outgoing webhooks to other systems, such as Slack, when a task needs a person.
package notice

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const deadline, longestWait = 24 * time.Hour, time.Hour

// client follows no redirects, which would send the notice to a host that no admin configured.
var client = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Sender delivers notices.
type Sender struct{ Settings *settings.Settings }

// Run is the job handler that delivers one notice. It retries for up to a day, roughly doubling the wait each time.
func (s Sender) Run(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var delivery store.Delivery
	if err := json.Unmarshal([]byte(lease.Payload), &delivery); err != nil {
		return 0, fmt.Errorf("decoding the notice: %w", err)
	}
	endpoint, err := s.Settings.Store.Endpoint(ctx, delivery.EndpointID)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("reading the endpoint: %w", err)
	}
	earlier, err := s.Settings.Store.DeliveryTo(ctx, endpoint.ID, lease.Subject)
	if err == nil && earlier.Problem == "" {
		return 0, nil // An admin has redelivered it meanwhile.
	}
	failure := s.Send(ctx, endpoint, lease.Subject, delivery.Notice)
	if failure == nil {
		return 0, nil
	}
	slog.Warn("a notice did not arrive", "task", delivery.Notice.TaskID, "webhook", endpoint.Name, "error", failure)
	refused, _ := errors.AsType[refusal](failure)
	if refused.final() || lease.Age() > deadline {
		return 0, nil
	}
	return min(max(lease.Age(), refused.retryAfter, time.Second), longestWait), nil
}

// Send makes one attempt at delivery, and stores its outcome. id must be the same for every attempt at one notice.
func (s Sender) Send(ctx context.Context, to store.Endpoint, id string, n task.Notice) error {
	failure := post(ctx, to.Target, id, s.messageOf(n))
	problem := ""
	if failure != nil {
		problem = failure.Error()
	}
	sent := store.Delivery{EndpointID: to.ID, Notice: n}
	if err := s.Settings.Store.RecordDelivery(ctx, id, sent, problem); err != nil {
		// Only log this error. Returning it would send the notice again.
		slog.Warn("storing a notice's outcome failed", "webhook", to.Name, "error", err)
	}
	return failure
}

// refusal is a response with a status of 300 or above.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("the receiver answered %d %s", r.status, http.StatusText(r.status))
}

// final reports whether sending the notice again is pointless.
func (r refusal) final() bool {
	return r.status >= 300 && r.status < 500 && r.status != http.StatusRequestTimeout &&
		r.status != http.StatusTooManyRequests
}

// post sends a message, signed according to the Standard Webhooks specification.
func post(ctx context.Context, to store.EndpointTarget, id string, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, to.Secret)
	fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"Handoff"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	response, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return refusal{response.StatusCode, time.Duration(seconds) * time.Second}
}

// withoutAddress strips the URL from an error, to keep it out of logs and pages. A webhook's URL is often its only
// credential.
func withoutAddress(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return errors.New(strings.TrimSuffix(fault.Explain(fault.Outage("the receiver", failed.Err)), "."))
	}
	return err
}
