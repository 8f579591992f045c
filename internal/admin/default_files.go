package admin

import (
	"context"
	"io/fs"
	"time"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/store"
)

// fetchTimeout is long enough for a node to fetch a large repository for the first time.
const fetchTimeout = 10 * time.Minute

// Setup returns the setup steps on a repository's default branch, or nil if it has no setup file.
func (s *Repositories) Setup(ctx context.Context, name string) (plan *repoconfig.Setup, _ error) {
	repo, err := s.Repository(ctx, name)
	if err != nil {
		return nil, err
	}
	err = s.readDefaultBranch(ctx, repo, func(files fs.FS) { plan, _ = repoconfig.LoadSetup(files) })
	return plan, err
}

// readDefaultBranch fetches the default branch, and calls read with its files.
func (s *Repositories) readDefaultBranch(ctx context.Context, repo store.Repository, read func(fs.FS)) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	files, err := rules.DefaultFiles(ctx, s.Settings, repo)
	if err != nil {
		return refuse.Because("", err)
	}
	read(files)
	return files.Err()
}
