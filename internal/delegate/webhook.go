package delegate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
)

// ReceiveWebhook verifies a delivery and stores the jobs that it causes. Its refusals are github.ReadWebhook's.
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
	if !hint.ChangesInstallations() {
		return s.FollowHint(ctx, hint)
	}
	payload, err := json.Marshal(hint) // A worker remembers installations too.
	if err != nil {
		return err
	}
	// The delivery's header is not signed, so it is no fit key by itself.
	return s.Store.AddDelivery(ctx, fmt.Sprintf("%x", sha256.Sum256(payload)), payload)
}

// FollowHint has the place and the tasks that a delivery points at looked at.
func (s *Service) FollowHint(ctx context.Context, hint github.Hint) (err error) {
	if !repositoryName.MatchString(hint.Repo) {
		return nil
	}
	if hint.MayTrigger() {
		err = s.Store.LookSoon(ctx, store.Place{Repo: hint.Repo, Number: cmp.Or(hint.Issue, hint.PullRequest)})
	}
	if hint.SHA != "" {
		err = errors.Join(err, s.SyncTasks(ctx, store.TaskFilter{Repo: hint.Repo, HeadSHA: hint.SHA}))
	}
	if hint.PullRequest != 0 {
		err = errors.Join(err, s.SyncTasks(ctx, store.TaskFilter{Repo: hint.Repo, PullRequest: hint.PullRequest}))
	}
	return err
}

// SyncTasks asks for a look at what GitHub says of the tasks that the filter selects.
func (s *Service) SyncTasks(ctx context.Context, filter store.TaskFilter) error {
	tasks, err := s.Store.Tasks(ctx, filter)
	for _, t := range tasks {
		err = errors.Join(err, s.Store.SyncSoon(ctx, t.ID))
	}
	return err
}

// ForgetAfter drops what each node remembers of GitHub and an event may have changed.
func (s *Service) ForgetAfter(ctx context.Context, hint github.Hint) error {
	if hint.ChangesInstallations() {
		s.Store.Hub.TellOthers(live.Notice{Topic: live.Installations})
		if err := s.forgetInstallations(ctx); err != nil {
			return err
		}
	}
	if hint.ChangesAccess() {
		s.Store.Hub.TellOthers(live.Notice{Topic: live.Access})
		s.ForgetPermissions(hint.Repo)
	}
	return nil
}
