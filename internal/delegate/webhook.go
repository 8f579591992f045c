package delegate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
)

// ReceiveWebhook verifies a delivery and stores it for a worker. Its refusals are github.ReadWebhook's.
func (s *Service) ReceiveWebhook(request *http.Request) error {
	ctx := request.Context()
	secrets, err := s.Settings.WebhookSecrets(ctx)
	if err != nil {
		return err
	}
	hint, err := github.ReadWebhook(request, secrets...)
	if err != nil {
		return err
	}
	if err := s.ForgetAfter(ctx, hint); err != nil {
		return err
	}
	if !hint.MayTrigger() && !hint.ChangesInstallations() && hint.PullRequest == 0 && hint.SHA == "" {
		return nil
	}
	payload, err := json.Marshal(hint)
	if err != nil {
		return err
	}
	// The delivery's header is not signed, so it is no fit key by itself.
	return s.Store.AddDelivery(ctx, fmt.Sprintf("%x", sha256.Sum256(payload)), payload)
}

// ForgetAfter drops what this node remembers of GitHub and an event may have changed.
func (s *Service) ForgetAfter(ctx context.Context, hint github.Hint) error {
	if hint.ChangesInstallations() {
		if client, err := s.Settings.GitHubClient(ctx); err == nil {
			client.ForgetInstallations()
		} else if !errors.Is(err, settings.ErrNoGitHub) {
			return err
		}
	}
	if hint.ChangesAccess() {
		s.ForgetPermissions(hint.Repo)
	}
	return nil
}
