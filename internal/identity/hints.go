package identity

import (
	"context"
	"log/slog"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
)

// FollowListing resolves each name that a listing has for another repository than Handoff has. It logs its failures,
// which the next listing makes up for.
func (t *Tracker) FollowListing(ctx context.Context, listed []github.ListedRepository) {
	for _, repo := range listed {
		renamed, err := t.Doubts(ctx, repo.FullName, repo.ID)
		if renamed {
			_, err = t.Resolve(ctx, repo.FullName)
		}
		logFailure(repo.FullName, err)
	}
}

// FollowRedirects resolves each name that GitHub has redirected this node from. It logs its failures, which the next
// redirect makes up for.
func (t *Tracker) FollowRedirects(ctx context.Context) {
	client, err := t.Settings.GitHubClient(ctx)
	if err != nil {
		return
	}
	for _, name := range client.Redirected() {
		_, err := t.Resolve(ctx, name)
		logFailure(name, err)
	}
}

func logFailure(name string, err error) {
	if err != nil {
		slog.Warn("following a rename failed", "repo", name, "error", fault.Explain(err))
	}
}
