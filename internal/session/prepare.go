package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
)

var errNoSandbox = errors.New("tasks cannot start")

// prepare brings the task to the phase Working, in a workspace that holds its last finished turn.
// It returns what a resumed agent must be told.
func (s *session) prepare(ctx context.Context) (notice string, err error) {
	if err := s.requireSandbox(ctx); err != nil {
		return "", err
	}
	repo, err := s.Store.Repository(ctx, s.task.Repo)
	if err != nil {
		return "", err
	}
	if !repo.Enabled {
		return "", fault.Permanent("Enable it in Settings.", "the repository %s is switched off", repo.Name)
	}
	if err := s.save(ctx, store.Progress{Fact: task.Started{Rules: repo.Rules}}); err != nil {
		return "", err
	}
	if err := s.openBranch(ctx); err != nil {
		return "", err
	}
	base, err := s.branch.Base(ctx, s.task)
	if err != nil {
		return "", err
	}
	if s.workspace != nil {
		if err := s.workspace.Committed(ctx, s.task.HeadRef, s.task.Tip()); err != nil {
			return "", err
		}
		return "", s.save(ctx, store.Progress{Fact: base})
	}

	s.task.BaseRef, s.task.BaseSHA = base.BaseRef, base.BaseSHA
	tree, err := s.branch.Tree(ctx, s.task)
	if err != nil {
		return "", err
	}
	if s.workspace, err = s.checkOut(ctx, tree); err != nil {
		return "", err
	}
	return rebuiltNotice, s.save(ctx, store.Progress{Fact: base})
}

func (s *session) requireSandbox(ctx context.Context) error {
	if err := s.Workspaces.Launcher.Ready(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNoSandbox, err)
	}
	return nil
}

func (s *session) openBranch(ctx context.Context) error {
	if s.branch != nil {
		return nil
	}
	opened, err := s.Open(ctx, s.task)
	if err != nil {
		return err
	}
	mask, err := s.Settings.Masker(ctx, opened.Repo)
	if err == nil {
		s.branch, s.mask = opened, mask
	}
	return err
}

func (s *session) checkOut(ctx context.Context, tree string) (*workspace.Workspace, error) {
	t := s.task
	return s.Workspaces.Create(ctx, s.branch.Mirror,
		workspace.Checkout{Branch: t.HeadRef, Head: t.Tip(), BaseRef: t.BaseRef, Base: t.BaseSHA, Tree: tree})
}
