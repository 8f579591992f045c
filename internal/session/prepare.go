package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
)

var errNoSandbox = errors.New("tasks cannot start")

// prepare brings the task to the phase Working, in a workspace that holds its last finished turn.
// It returns what a resumed agent must be told.
func (s *session) prepare(ctx context.Context) (notice string, err error) {
	if err := s.begin(ctx); err != nil {
		return "", err
	}
	s.run, err = countRuns(ctx, s.runner.Store, s.task.ID)
	if err != nil {
		return "", err
	}
	if s.workspace == nil {
		if err := s.build(ctx); err != nil {
			return "", err
		}
		if s.reused {
			return keptNotice + s.environment.DataNotice(true), nil
		}
		notice = rebuiltNotice
		if s.workspace.HasRoot() {
			notice += systemNotice
		}
		return notice + s.environment.DataNotice(false), nil
	}
	if err := s.workspace.Clone.Committed(ctx, s.task.HeadRef, s.task.Parent()); err != nil {
		return "", err
	}
	if err := s.showMerge(ctx); err != nil {
		return "", err
	}
	return "", s.save(ctx, store.Progress{Fact: task.Prepared{}})
}

// begin brings the task to the phase Preparing, if this worker and policy allow.
func (s *session) begin(ctx context.Context) (err error) {
	if err := s.requireSandbox(ctx); err != nil {
		return err
	}
	s.repo, err = s.runner.Store.Repository(ctx, s.task.Repo)
	if err != nil {
		return err
	}
	stack, err := s.runner.Settings.Policy(ctx, s.repo)
	if err != nil {
		return err
	}
	if decision := stack.Agent(); !decision.Allowed {
		return fault.Permanent("An admin can change that in Settings.", "policy keeps the agent out of %s: %s",
			s.repo.Name, decision.Reason)
	}
	return s.save(ctx, store.Progress{Fact: task.Started{Rules: s.repo.Rules}})
}

// pin chooses the base and rule commits of a task that has none yet. It returns the fact to store once the workspace is
// ready.
func (s *session) pin(ctx context.Context) (start task.Prepared, err error) {
	if err := s.openBranch(ctx); err != nil || s.task.BaseSHA != "" {
		return start, err
	}
	pins, err := s.choosePins(ctx)
	if err != nil {
		return start, err
	}
	start, err = s.branch.Start(ctx, s.task, pins)
	if err != nil {
		return start, err
	}
	s.task = s.task.WithStart(start)
	return start, s.loadSecrets(ctx, s.branch.Repo) // The base is known only now.
}

// choosePins returns the newest rules. During an outage, it returns the task's own or else the mirror's.
func (s *session) choosePins(ctx context.Context) ([]task.Pin, error) {
	newest, outage := rules.Pin(ctx, s.runner.Settings, s.branch.Repo)
	if !worksFromMirror(s.task, outage) {
		return newest, outage
	}
	known := s.task.Pins
	if len(known) == 0 {
		var err error
		known, err = rules.LastPins(ctx, s.runner.Store, s.branch.Mirror, s.branch.Repo)
		if err != nil {
			return nil, err
		}
		if known == nil {
			return nil, outage
		}
	}
	s.note(ctx, event.SessionWarning{WarningType: "outage", Message: fmt.Sprintf(
		"The repository cannot be fetched, so Handoff works from its own copy, which has %s at %s.",
		known[0].Ref, task.Short(known[0].SHA))})
	return known, nil
}

// worksFromMirror reports whether the task should do without the remote after err. It first waits once, so that a
// single failed request does not leave it with old commits.
func worksFromMirror(t task.Task, err error) bool {
	return fault.IsOutage(err) && !t.WaitingSince.IsZero()
}

// repin moves a resumed task to the newest rules.
func (s *session) repin(ctx context.Context) error {
	if err := s.openBranch(ctx); err != nil {
		return err
	}
	pins, err := s.choosePins(ctx)
	if err != nil {
		return err
	}
	if s.environment != nil && !slices.Equal(pins, s.task.Pins) {
		s.keepWorkspace(ctx) // The next attempt takes it back, if the new rules leave it fit.
		s.dropWorkspace()
		s.environment.Close()
		s.environment = nil
	}
	return s.save(ctx, store.Progress{Fact: task.Repinned{Pins: pins}})
}

// build makes the workspace and loads the rules.
func (s *session) build(ctx context.Context) error {
	isStart := s.task.BaseSHA == ""
	start, err := s.pin(ctx)
	if err != nil {
		return err
	}
	if err := s.openEnvironment(ctx); err != nil {
		return err
	}
	tree, err := s.branch.Tree(ctx, s.task)
	if err != nil {
		return err
	}
	reused, err := s.reuseWorkspace(ctx, tree)
	if err != nil {
		return err
	}
	if !reused {
		ready, err := s.checkOutWith(ctx, s.openForAgent, s.task.Parent(), tree)
		if err != nil {
			return err
		}
		s.workspace = &ready
		if err := s.resumeRepository(ctx); err != nil {
			return err
		}
	}
	s.environment.Warm(s.task.Rules.Checks)
	if err := s.showMerge(ctx); err != nil {
		return err
	}
	s.hooks, err = s.newHooks()
	if err != nil {
		return err
	}
	if s.hooks != nil { // A hook's time limit must not be spent on waiting for a service.
		if err := s.workspace.Services.Wait(ctx); err != nil {
			return err
		}
	}
	progress := store.Progress{Fact: start}
	if isStart {
		progress.Events, err = s.startWarnings(ctx)
		if err != nil {
			return err
		}
	}
	if err := s.save(ctx, progress); err != nil {
		return err
	}
	if err := s.reportSetup(ctx); err != nil || isStart && s.task.Origin != task.RestoredBranch {
		return err
	}
	return s.followBranch(ctx)
}

// startWarnings reports the problems in the repository's configuration, and submodules that could not be fetched.
func (s *session) startWarnings(ctx context.Context) ([]event.Event, error) {
	problems, err := s.runner.ruleChecker.Problems(ctx, s.rules)
	if err != nil {
		return nil, err
	}
	return append(warningsOf(problems), submoduleWarnings(s.workspace.MissingSubmodules, s.workspace.Layout())...), nil
}

// submoduleWarnings says why submodules are empty. It leaves out those that the setup steps have fetched.
func submoduleWarnings(missing []workspace.MissingSubmodule, layout workspace.Layout) []event.Event {
	var reasons []string
	for _, submodule := range missing {
		if !slices.Contains(layout.Fetched, submodule.Path) {
			reasons = append(reasons, submodule.Reason)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	message := "Some submodules are left empty. " + untrusted.Clip(strings.Join(reasons, " "), 2000) +
		" The setup steps fetch public ones from any host if their checkout step has `submodules: true`."
	return []event.Event{event.New(event.SessionWarning{WarningType: "submodules", Message: message})}
}

func (s *session) requireSandbox(ctx context.Context) error {
	if err := s.runner.Workspaces.Launcher.Ready(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNoSandbox, err)
	}
	return nil
}

func (s *session) openBranch(ctx context.Context) error {
	if s.branch != nil {
		return nil
	}
	opened, err := s.runner.Branches.Open(ctx, s.task)
	if err != nil {
		return err
	}
	s.values, err = s.runner.Settings.Values(ctx, opened.Repo)
	if err != nil {
		return err
	}
	if err := s.loadSecrets(ctx, opened.Repo); err != nil {
		return err
	}
	s.branch, err = s.seal(ctx, opened)
	return err
}
