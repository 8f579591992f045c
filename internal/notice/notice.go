// Package notice tells other systems, such as Slack, when a task becomes a person's move.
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
	"time"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const deadline, longestWait = 24 * time.Hour, time.Hour

// A redirect would take the notice to a host that no admin named.
var client = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Sender delivers notices.
type Sender struct{ *settings.Settings }

// Run is the job that delivers one. It tries for a day, waiting as long again as it has waited so far.
func (s Sender) Run(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var delivery store.Delivery
	if err := json.Unmarshal([]byte(lease.Payload), &delivery); err != nil {
		return 0, err
	}
	endpoint, err := s.Store.Endpoint(ctx, delivery.EndpointID)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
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

// Send tries once, and keeps the outcome. The ID stays the same in each try of one notice.
func (s Sender) Send(ctx context.Context, to store.Endpoint, id string, n task.Notice) error {
	failure := post(ctx, to.Target, id, s.messageOf(n))
	problem := ""
	if failure != nil {
		problem = failure.Error()
	}
	if err := s.Store.RecordDelivery(ctx, to.ID, problem); err != nil {
		slog.Warn("storing a notice's outcome failed", "webhook", to.Name, "error", err) // No reason to send it again.
	}
	return failure
}

type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("the receiver answered %d %s", r.status, http.StatusText(r.status))
}

func (r refusal) final() bool {
	return r.status >= 300 && r.status < 500 && r.status != http.StatusRequestTimeout &&
		r.status != http.StatusTooManyRequests
}

// post signs as the Standard Webhooks specification says.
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

// withoutAddress keeps a URL out of logs and pages, since it may be all that the receiver asks for.
func withoutAddress(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
