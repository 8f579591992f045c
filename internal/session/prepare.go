package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
)

// maxConfigWarnings keeps a repository with many broken files from burying its task's log.
const maxConfigWarnings = 10

var errNoSandbox = errors.New("tasks cannot start")

// prepare brings the task to the phase Working, in a workspace that holds its last finished turn.
// It returns what a resumed agent must be told.
func (s *session) prepare(ctx context.Context) (notice string, err error) {
	if err := s.requireSandbox(ctx); err != nil {
		return "", err
	}
	if s.repo, err = s.Store.Repository(ctx, s.task.Repo); err != nil {
		return "", err
	}
	stack, err := s.Settings.Policy(ctx, s.repo)
	if err != nil {
		return "", err
	}
	if decision := stack.Agent(); !decision.Allowed {
		return "", fault.Permanent("An admin can change that in Settings.", "policy keeps the agent out of %s: %s", s.repo.Name, decision.Reason)
	}
	if err := s.save(ctx, store.Progress{Fact: task.Started{Rules: s.repo.Rules}}); err != nil {
		return "", err
	}
	if s.workspace == nil {
		return rebuiltNotice, s.build(ctx)
	}
	if err := s.workspace.Committed(ctx, s.task.HeadRef, s.task.Parent()); err != nil {
		return "", err
	}
	return "", s.save(ctx, store.Progress{Fact: task.Prepared{}})
}

// build makes the workspace and loads the rules, pinning both if this is the task's start.
func (s *session) build(ctx context.Context) (err error) {
	if err := s.openBranch(ctx); err != nil {
		return err
	}
	t, isStart := &s.task, s.task.BaseSHA == ""
	var start task.Prepared
	if isStart {
		pins, err := rules.Pin(ctx, s.Settings, s.branch.Repo)
		if err == nil {
			start, err = s.branch.Start(ctx, *t, pins)
		}
		if err != nil {
			return err
		}
		t.BaseRef, t.BaseSHA, t.TargetSHA, t.Pins = start.BaseRef, start.BaseSHA, start.TargetSHA, pins
	}
	if s.rules, err = rules.Load(ctx, s.Settings, s.branch.Repo, t.Pins); err != nil {
		return err
	}
	tree, err := s.branch.Tree(ctx, *t)
	if err != nil {
		return err
	}
	var missing []error
	if s.workspace, missing, err = s.checkOut(ctx, t.Parent(), tree); err != nil {
		return err
	}
	if s.hooks, err = s.newHooks(); err != nil {
		return err
	}
	progress := store.Progress{Fact: start}
	for _, problem := range s.rules.Diagnostics {
		if isStart && problem.Severity == repoconfig.Error && len(progress.Events) < maxConfigWarnings {
			progress.Events = append(progress.Events, event.New(event.SessionWarning{WarningType: "configuration", Message: problem.String()}))
		}
	}
	if isStart && len(missing) > 0 {
		message := "Some submodules are left empty. " + untrusted.Clip(errors.Join(missing...).Error(), 2000)
		progress.Events = append(progress.Events, event.New(event.SessionWarning{WarningType: "submodules", Message: message}))
	}
	if err := s.save(ctx, progress); err != nil || isStart {
		return err
	}
	return s.followBranch(ctx)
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
	if s.values, err = s.Settings.Values(ctx, opened.Repo); err != nil {
		return err
	}
	mask, err := s.Settings.Masker(ctx, opened.Repo)
	if err == nil {
		s.branch, s.mask = opened, mask
	}
	return err
}

// checkOut also returns why any submodule is left empty.
func (s *session) checkOut(ctx context.Context, head, tree string) (_ *workspace.Workspace, missing []error, err error) {
	t := s.task
	checkout := workspace.Checkout{Branch: t.HeadRef, Head: head, BaseRef: t.BaseRef, Base: t.Target(), Tree: tree}
	if checkout.Submodules, missing, err = s.branch.Submodules(ctx, t.Target(), tree); err != nil {
		return nil, nil, err
	}
	w, err := s.Workspaces.Create(ctx, s.branch.Mirror, checkout)
	return w, missing, err
}
