package branch

import (
	"context"

	"github.com/handoff/handoff/internal/workspace/git"
)

// Origin returns what a workspace with these branches fetches from. A sealed branch has no origin.
func (b *Branch) Origin(defaultBranch string, others ...string) *git.Origin {
	if b.Mirror.IsSealed() {
		return nil
	}
	return &git.Origin{
		Name:          b.Repo.Name,
		DefaultBranch: defaultBranch,
		Branches:      append(others, defaultBranch),
		Mirror:        b.Mirror,
		Remote:        func(ctx context.Context) (git.Remote, error) { return b.settings.Remote(ctx, b.Repo) },
	}
}
