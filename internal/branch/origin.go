package branch

import (
	"context"

	"github.com/handoff/handoff/internal/workspace/git"
)

// Origin returns what a workspace with these branches fetches from.
func (b *Branch) Origin(defaultBranch string, others ...string) *git.Origin {
	return &git.Origin{
		Name:          b.Repo.Name,
		DefaultBranch: defaultBranch,
		Branches:      append(others, defaultBranch),
		Mirror:        b.Mirror,
		Remote:        func(ctx context.Context) (git.Remote, error) { return b.settings.Remote(ctx, b.Repo) },
	}
}
