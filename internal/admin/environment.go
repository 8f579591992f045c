package admin

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// SetRootFilesystem makes a directory on the workers the root filesystem of a repository's sandboxes. With an empty
// path, they use the host's programs again.
func (s *Repositories) SetRootFilesystem(
	ctx context.Context, by store.User, name, path string,
) (store.Repository, error) {
	repo, err := s.Find(ctx, name)
	if err != nil {
		return repo, err
	}
	path = untrusted.Pasted(path)
	switch {
	case !access.IsAdmin(by):
		return repo, refuse.Input("root_filesystem",
			"Only an admin of Handoff can show a directory of the worker's to an agent.")
	case path != "" && !isImagePath(path):
		return repo, refuse.Input("root_filesystem",
			"Give the absolute path of an unpacked image on the workers, such as /srv/images/shop.")
	}
	if _, err := s.EnsureStored(ctx, repo); err != nil {
		return repo, err
	}
	return s.Store.ChangeRepository(ctx, repo.Name, func(repo *store.Repository) error {
		repo.RootFilesystem = path
		return nil
	})
}

func isImagePath(path string) bool {
	return filepath.IsAbs(path) && filepath.Clean(path) != "/" && len(path) <= 1000 &&
		!strings.ContainsAny(path, "\n\x00")
}
