package settings

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/git"
)

// firstFetchTimeout bounds the wait for a repository that this node has never fetched.
const firstFetchTimeout = 10 * time.Second

// IsPublished reports whether a secret's value is ordinary text of the repository, as the password "postgres" is in
// "postgres://". Masking such a value would hide nothing, and would garble code and messages.
//
// It searches the default branch as this node last fetched it, and the given commits. A value that looks random is not
// searched for, and neither is any while the repository cannot be read. Those stay masked.
func (s *Settings) IsPublished(ctx context.Context, repo store.Repository, value string, commits ...string) bool {
	if secret.LooksRandom(value) {
		return false
	}
	found, err := s.mentions(ctx, repo, value, commits)
	if err != nil {
		slog.Debug("searching a repository for a secret failed", "repository", repo.Name, "error", err)
	}
	return found
}

func (s *Settings) mentions(ctx context.Context, repo store.Repository, value string, commits []string) (bool, error) {
	remote, err := s.Remote(ctx, repo)
	if err != nil {
		return false, err
	}
	mirror, err := git.MirrorOf(ctx, s.Env.DataDir, remote)
	if err != nil {
		return false, err
	}
	tip := mirror.LastFetched(ctx, repo.DefaultBranch)
	if tip == "" {
		fetching, cancel := context.WithTimeout(ctx, firstFetchTimeout)
		defer cancel()
		_, tip, err = mirror.FetchDefault(fetching, remote, repo.DefaultBranch)
		if err != nil {
			return false, err
		}
	}
	return mirror.AnyMentions(ctx, slices.Concat([]string{tip}, commits), value)
}
