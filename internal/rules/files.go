package rules

import (
	"context"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// DefaultFiles fetches a repository's default branch and returns its files.
func DefaultFiles(ctx context.Context, s *settings.Settings, repo store.Repository) (*git.Tree, error) {
	mirror, remote, err := open(ctx, s, repo, task.Pin{})
	if err != nil {
		return nil, err
	}
	_, commit, err := mirror.FetchDefault(ctx, remote, repo.DefaultBranch)
	if err != nil {
		return nil, err
	}
	return mirror.Tree(ctx, commit), nil
}
