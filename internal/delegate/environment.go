package delegate

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// SetRootFilesystem gives a repository's sandboxes a directory on the workers as their root, or with no path, the host's programs again.
func (s *Service) SetRootFilesystem(ctx context.Context, by store.User, name, path string) (store.Repository, error) {
	repo, err := s.findRepository(ctx, name)
	if err != nil {
		return repo, err
	}
	path = pasted(path)
	switch {
	case !by.IsAdmin:
		return repo, refuse("root_filesystem",
			"Only an admin of Handoff can show a directory of the worker's to an agent.")
	case path != "" && (!filepath.IsAbs(path) || filepath.Clean(path) == "/" || len(path) > 1000 || strings.ContainsAny(path, "\n\x00")):
		return repo, refuse("root_filesystem",
			"Give the absolute path of an unpacked image on the workers, such as /srv/images/shop.")
	}
	repo.RootFilesystem = path
	return s.Store.SaveRepository(ctx, repo)
}

// TestSetup starts a task that runs a branch's setup steps and nothing else. No branch means the default one.
func (s *Service) TestSetup(ctx context.Context, by store.User, name, branch string) (task.Task, error) {
	repo, err := s.enabledRepository(ctx, name)
	if err != nil {
		return task.Task{}, err
	}
	branch = branchIn(branch)
	if err := s.checkBase(ctx, repo, branch); err != nil {
		return task.Task{}, err
	}
	if _, err := s.keep(ctx, repo); err != nil {
		return task.Task{}, err
	}
	title := "Test the setup steps of " + cmp.Or(branch, repo.DefaultBranch)
	draft := newTask(repo, title, title, branch)
	// Whatever becomes of it, nothing is published.
	draft.Mode = task.ModeTestSetup
	draft.OnGitHub = false
	draft.Rules.Checks = nil
	draft.Requester, err = s.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	return s.Store.CreateTask(ctx, draft)
}
