package delegate

import (
	"context"
	"errors"
	"log/slog"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/settings"
)

// ForgetWithOtherNodes drops what this node remembers of GitHub when any node hears that it has changed,
// until ctx ends. If that notice is lost, the memory still lapses by itself.
func (s *Service) ForgetWithOtherNodes(ctx context.Context) {
	access := s.Store.Hub.Watch(live.Access, 0)
	installations := s.Store.Hub.Watch(live.Installations, 0)
	defer access.Stop()
	defer installations.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-access.Changed:
			s.ForgetPermissions("")
		case <-installations.Changed:
			if err := s.forgetInstallations(ctx); err != nil && ctx.Err() == nil {
				slog.Warn("forgetting the App's installations failed", "error", err)
			}
		}
	}
}

func (s *Service) forgetInstallations(ctx context.Context) error {
	client, err := s.Settings.GitHubClient(ctx)
	if err == nil {
		client.ForgetInstallations()
	} else if errors.Is(err, settings.ErrNoGitHub) {
		return nil
	}
	return err
}
