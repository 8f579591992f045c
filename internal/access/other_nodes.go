package access

import (
	"context"
	"errors"
	"log/slog"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/settings"
)

// ForgetWithOtherNodes clears this node's cached permissions and App installations whenever another node reports that
// they have changed. It runs until ctx ends. If a report is lost, the caches still expire.
func (c *Checker) ForgetWithOtherNodes(ctx context.Context) {
	access := c.Store.Hub.Watch(live.Access, 0)
	installations := c.Store.Hub.Watch(live.Installations, 0)
	defer access.Stop()
	defer installations.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-access.Changed:
			c.ForgetPermissions("")
		case <-installations.Changed:
			if err := c.forgetInstallations(ctx); err != nil && ctx.Err() == nil {
				slog.Warn("forgetting the App's installations failed", "error", err)
			}
		}
	}
}

func (c *Checker) forgetInstallations(ctx context.Context) error {
	client, err := c.Settings.GitHubClient(ctx)
	if errors.Is(err, settings.ErrNoGitHub) {
		return nil
	}
	if err != nil {
		return err
	}
	client.ForgetInstallations()
	return nil
}

// ForgetAfter clears, on every node, the cached permissions and App installations that a webhook may have made stale.
func (c *Checker) ForgetAfter(ctx context.Context, hint github.Hint) error {
	if hint.ChangesInstallations() {
		c.Store.Hub.TellOthers(live.Notice{Topic: live.Installations})
		if err := c.forgetInstallations(ctx); err != nil {
			return err
		}
	}
	if hint.ChangesAccess() {
		c.Store.Hub.TellOthers(live.Notice{Topic: live.Access})
		c.ForgetPermissions(hint.Repo)
	}
	return nil
}
