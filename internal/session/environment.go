package session

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/lfs"
)

// openEnvironment loads the pinned rules, and prepares the source that creates the task's workspaces.
func (s *session) openEnvironment(ctx context.Context) (err error) {
	if s.environment != nil {
		return nil
	}
	s.rules, err = rules.Load(ctx, s.runner.Settings, s.branch.Repo, s.task.Pins)
	if err != nil {
		return err
	}
	if err := s.useInstructionsOfTrial(ctx); err != nil {
		return err
	}
	source := &environment.Source{
		Manager:    s.runner.Environments,
		Workspaces: s.runner.Workspaces,
		Settings:   s.runner.Settings,
		Branch:     s.branch,
		Default:    s.task.Pins[0],
		Mask:       s.mask,
		Log:        func(p event.Payload) { s.note(ctx, p) },
		Values: slices.DeleteFunc(slices.Clone(s.values),
			func(v settings.Value) bool { return settings.OnlyForMCP(v.Name) }),
	}
	if s.branch.Mirror.IsSealed() {
		source.Default.SHA = s.task.BaseSHA // What setup builds from a later commit could hold the real change.
	}
	source.Plan, _ = repoconfig.LoadSetup(s.rules.Files)
	if source.Plan != nil {
		source.PlanText = environment.TextOf(s.rules.Files, source.Plan)
	}
	if err := errors.Join(s.rules.Files.Err(), s.openEgress(ctx)); err != nil {
		return err
	}
	s.egress.connect(source)
	s.environment = source
	return nil
}

// note stores an event that changes nothing about the task. It is safe from any goroutine.
func (s *session) note(ctx context.Context, p event.Payload) {
	noted := event.New(p)
	noted.Data = secret.MaskJSON(noted.Data, s.mask)
	// The error is only logged. If its cause lasts, the session's next write fails too.
	if _, err := s.lease.Save(ctx, store.Progress{Events: []event.Event{noted}}); err != nil && ctx.Err() == nil &&
		!store.Superseded(err) {
		slog.Warn("storing an event failed", "task", s.lease.Subject, "error", err)
	}
}

func (s *session) checkOut(ctx context.Context, head, tree string) (environment.Ready, error) {
	return s.checkOutWith(ctx, s.environment.Open, head, tree)
}

// openWorkspace is Source.Open or Draft.Open.
type openWorkspace func(context.Context, workspace.Checkout) (environment.Ready, error)

func (s *session) checkOutWith(ctx context.Context, open openWorkspace, head, tree string) (environment.Ready, error) {
	t := s.task
	if err := s.requireLabels(s.environment.Plan); err != nil {
		return environment.Ready{}, err
	}
	defer s.egress.blocks.during(bySetup)()
	ready, err := open(ctx, workspace.Checkout{
		Branch: t.HeadRef, Head: head, BaseRef: t.BaseRef, Base: t.Target(), Tree: tree, Network: s.egress.network,
		Task:          t.ID,
		OwnLargeFiles: func(into lfs.Dir) error { return s.branch.RestoreLargeFiles(ctx, t.ID, into) },
	})
	s.secrets.addMinted(ready.Minted)
	return ready, err
}

type lackingLabels []string

func (l lackingLabels) Error() string { return "this worker lacks the labels " + strings.Join(l, ", ") }

func (s *session) requireLabels(plan *repoconfig.Setup) error {
	if plan == nil || plan.Obstacle != "" || s.runner.Labels.Cover(plan.RunsOn) {
		return nil
	}
	return lackingLabels(plan.RunsOn)
}

// goesOnAnyway names no agent, because a resumed task may have only its checks left to run.
const goesOnAnyway = " The task goes on in an incomplete environment."

// reportSetup flags a failed setup on the task, or removes the flag of an earlier failure.
func (s *session) reportSetup(ctx context.Context) error {
	failure := s.mask(s.workspace.Failure)
	if failure != "" && s.task.InEval() && s.run == 1 { // The agent has changed nothing, so it is not to blame.
		return fault.Permanent("", "the environment of the case is broken: %s", failure)
	}
	if failure == "" &&
		!slices.ContainsFunc(s.task.Flags, func(f task.Flag) bool { return f.Kind == task.SetupFailed }) {
		return nil
	}
	progress := store.Progress{Fact: task.SetupFinished{Failure: failure}}
	if failure != "" {
		progress.Events = []event.Event{
			event.New(event.SessionWarning{WarningType: "setup", Message: failure + goesOnAnyway}),
		}
	}
	return s.save(ctx, progress)
}
