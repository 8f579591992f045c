package delegate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// deliveryDeadline is how long a delivery is followed up while GitHub fails.
const deliveryDeadline = 12 * time.Hour

// ReceiveWebhook verifies a delivery and stores it for a worker. Its refusals are github.ReadWebhook's.
func (s *Service) ReceiveWebhook(request *http.Request) error {
	ctx := request.Context()
	connection, err := s.Settings.GitHub(ctx)
	if err != nil {
		return err
	}
	hint, err := github.ReadWebhook(request, connection.WebhookSecret)
	if err != nil {
		return err
	}
	if !isAssignment(hint) && hint.PullRequest == 0 && hint.SHA == "" {
		return nil
	}
	payload, err := json.Marshal(hint)
	if err != nil {
		return err
	}
	// The delivery's header is not signed, so it is no fit key by itself.
	return s.Store.AddDelivery(ctx, fmt.Sprintf("%x", sha256.Sum256(payload)), payload)
}

func isAssignment(hint github.Hint) bool { return hint.Event == "issues" && hint.Action == "assigned" }

// FollowUpWebhook looks where a stored delivery points. It returns when to try again, if at all.
func (s *Service) FollowUpWebhook(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	var hint github.Hint
	if err := json.Unmarshal([]byte(lease.Payload), &hint); err != nil {
		return 0, err
	}
	err := s.followUp(ctx, hint)
	if err == nil {
		return 0, nil
	}
	// Even a refused token gets the deadline: an admin may renew it, and GitHub never sends a delivery again.
	cause, age := fault.Of(err), lease.Age()
	slog.Warn("following up a webhook failed", "repo", hint.Repo, "event", hint.Event, "error", fault.Explain(err))
	switch {
	case age > deliveryDeadline:
		return 0, nil
	case cause.Kind == fault.Deterministic:
		return max(age, time.Minute), nil
	}
	return max(cause.RetryAfter, min(age, 10*time.Minute), time.Second), nil
}

func (s *Service) followUp(ctx context.Context, hint github.Hint) error {
	repo, err := s.Store.Repository(ctx, hint.Repo)
	if errors.Is(err, store.ErrNotFound) {
		if !isAssignment(hint) || !repositoryName.MatchString(hint.Repo) {
			return nil
		}
		repo, err = newRepository(hint.Repo), nil // Its organization may have enabled it.
	}
	if err != nil || !repo.OnGitHub() {
		return err
	}
	if isAssignment(hint) {
		return s.issueAssigned(ctx, repo, hint)
	}
	if hint.SHA != "" {
		err = s.syncSoon(ctx, store.TaskFilter{Repo: repo.Name, HeadSHA: hint.SHA})
	}
	if err == nil && hint.PullRequest != 0 {
		err = s.syncSoon(ctx, store.TaskFilter{Repo: repo.Name, PullRequest: hint.PullRequest})
	}
	return err
}

func (s *Service) syncSoon(ctx context.Context, filter store.TaskFilter) error {
	tasks, err := s.Store.Tasks(ctx, filter)
	for _, t := range tasks {
		err = errors.Join(err, s.Store.SyncSoon(ctx, t.ID))
	}
	return err
}
