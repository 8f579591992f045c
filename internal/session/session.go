// Package session runs one task on a worker: prepare, run the agent, commit, check, and again if a check fails. It
// pushes nothing. Package publish does that.
package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// cleanupTimeout limits the writes that a session still makes after it was cancelled.
const cleanupTimeout = 10 * time.Second

const diskFullReason = "The worker's disk is full. Finished turns are kept, " +
	"and the task goes on by itself once there is room."

// Runner runs session jobs.
type Runner struct {
	Store        *store.Store
	Settings     *settings.Settings
	Branches     *branch.Opener
	Workspaces   *workspace.Manager
	Environments *environment.Manager
	Idle         *IdleWorkspaces
	Firewall     *firewall.Firewall
	Labels       store.Labels
	Merger       Merger

	ruleChecker rules.Checker
}

// session is one run of a session job.
type session struct {
	runner *Runner
	lease  *store.Lease
	// task is the session's only copy of its task, as last stored or read. It does not change while the agent runs,
	// so the agent's goroutines may read it, and it is out of date afterwards.
	task    task.Task
	repo    store.Repository
	values  []settings.Value
	branch  *branch.Branch
	secrets *secretSet
	// workspace is kept from one attempt to the next, with its build caches.
	workspace   *environment.Ready
	environment *environment.Source
	egress      *egress
	rules       *rules.Set
	hooks       *hook.Runner
	engine      chosenEngine
	// changed is what the newest turn has changed so far.
	changed rewind.Turn
	// stoppedTurn is what a stop kept the session from storing. finishWrites stores it.
	stoppedTurn *store.Progress
	// keepable means that the workspace may serve the task's next session too.
	keepable bool
	// run is the number of the agent's newest run. reused means that an earlier session left the workspace.
	run    int
	reused bool
	// inputs is what workspaceInputs returned when the workspace was opened.
	inputs string
	// sealedDir holds the mirror of an attempt in an eval.
	sealedDir string
}

// Run works on the lease's task until it waits for a person or for GitHub. It returns when to run again, if at all.
func (r *Runner) Run(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	s := &session{runner: r, lease: lease, secrets: &secretSet{}}
	defer s.cleanUp(ctx)
	defer s.finishWrites(ctx)
	defer s.keepWorkspace(ctx) // This runs before finishWrites lets the next session start.
	failure := s.work(ctx)
	if errors.Is(context.Cause(ctx), store.ErrLeaseLost) {
		return 0, store.ErrLeaseLost
	}
	if errors.Is(failure, errDeferred) {
		return recheckDelay(s.task.PhaseSince, time.Now()), nil
	}
	if failure == nil || store.Superseded(failure) {
		return 0, nil
	}
	ending := s.endingFor(ctx, failure)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if s.avoidsEscalation(ctx, ending.Fact) {
		return 0, nil
	}
	if _, err := lease.Save(ctx, ending); err != nil && !store.Superseded(err) {
		return 0, fmt.Errorf("storing that the session failed (%w): %w", failure, err)
	}
	return 0, nil
}

func (s *session) work(ctx context.Context) (err error) {
	for first := true; err == nil; first = false {
		if err := s.reload(ctx); err != nil {
			return err
		}
		switch {
		case s.task.NeedsPins():
			err = s.repin(ctx)
		case s.task.NeedsAgent() && s.task.Trial.Mining:
			err = s.mine(ctx)
		case s.task.NeedsLocalChecks() && s.task.InEval():
			err = s.judgeTrial(ctx)
		case s.task.NeedsAgent() && s.task.IsBaseline():
			err = s.runBaseline(ctx)
		case s.task.NeedsAgent() && s.task.TestsSetup():
			err = s.testSetup(ctx)
		case s.task.NeedsAgent():
			err = s.attempt(ctx)
		case s.task.ChecksMerge():
			err = s.checkMerge(ctx)
		case s.task.NeedsLocalChecks():
			err = s.check(ctx)
		case s.task.EvidencePending() && first:
			// Evidence has a session of its own. That one waits its turn, and has no agent's workspace to lose.
			return s.gatherEvidence(ctx)
		default:
			return nil
		}
	}
	return err
}

// attempt runs the agent until it answers, and commits what it changed.
func (s *session) attempt(ctx context.Context) error {
	models, err := loadModels(ctx, s.runner.Settings, s.task.Model, s.task.Effort)
	if err != nil {
		return err
	}
	if s.task.InEval() {
		models[0].Fallback = nil // Its work would count as this model's.
	}
	meter, err := s.admit(ctx, models[0].Name)
	if errors.Is(err, errDeferred) {
		if left, err := s.leaveFindings(ctx, "A budget allows no further call of the model."); left || err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	if err := s.chooseEngine(ctx); err != nil {
		return err
	}
	isResume := s.task.BaseSHA != "" && !s.task.InEval()
	s.keepable = false // Until the agent starts, the workspace may be half prepared.
	notice, err := s.prepare(ctx)
	if err != nil {
		return err
	}
	if err := s.mergeBase(ctx); err != nil {
		return err
	}
	if isResume {
		moved, err := s.showCurrentBase(ctx)
		if err != nil {
			return err
		}
		notice = strings.TrimSpace(notice + "\n\n" + moved)
	}
	if s.task.Planning() {
		defer s.dropWorkspace() // A planner's shell can change files, and those changes must not be kept.
	}
	if err := s.placeAttachments(ctx, s.task.Attachments); err != nil {
		return err
	}
	servers, err := s.newServers(ctx)
	if err != nil {
		return err
	}
	defer servers.close()
	agentSetup := configurer{session: s}
	cfg, err := agentSetup.configure(models, servers.pool)
	if err != nil {
		return err
	}
	if err := agentSetup.recordTerms(ctx, cfg.Profile); err != nil {
		return err
	}
	cfg.ResumeNotice = notice
	if err := agentSetup.addMemory(ctx, &cfg); err != nil {
		return fmt.Errorf("reading the repository's memory: %w", err)
	}
	history, err := readHistory(ctx, s.runner.Store, s.task.ID)
	if err != nil {
		return err
	}

	s.keepable = true
	cfg.Meter = meter
	log := s.startLog(ctx)
	cfg.Log = log
	cfg.HasMessage = log.hasMessage
	outcome, err := runInTime(log.ctx, s.agentRunner(), cfg, history)
	err = log.close(err)
	s.egress.serverHosts.report("MCP servers", func(p event.Payload) { s.note(ctx, p) })
	switch {
	case err != nil:
		return err
	case outcome.Waiting != nil:
		question := *outcome.Waiting
		question.Text = s.mask(question.Text)
		question.Arguments = secret.MaskJSON(question.Arguments, s.mask)
		return s.save(ctx, store.Progress{Fact: task.Asked{Question: question}})
	case cfg.Planning && outcome.Limit == "" && outcome.Blocked == "":
		return s.propose(ctx, outcome.Answer)
	case outcome.Limit != "":
		return s.endAtLimit(ctx, outcome.Limit, meter.ending(outcome.Limit))
	}
	return s.commit(ctx, outcome)
}

// reload reads the task again, for what people and the publisher have changed.
func (s *session) reload(ctx context.Context) error {
	current, err := s.runner.Store.Task(ctx, s.lease.Subject)
	if err != nil {
		return fmt.Errorf("reading the task: %w", err)
	}
	s.task = current
	return nil
}

func (s *session) save(ctx context.Context, progress store.Progress) error {
	next, err := s.lease.Save(ctx, progress)
	if err == nil {
		s.task = next
	}
	return err
}

// endingFor turns the error that ended the session into a fact for the lifecycle.
func (s *session) endingFor(ctx context.Context, failure error) store.Progress {
	if ctx.Err() != nil {
		return store.Progress{Fact: task.HandedOver{}}
	}
	if lacking, ok := errors.AsType[lackingLabels](failure); ok {
		return store.Progress{Fact: task.WrongWorker{Labels: lacking}}
	}
	if errors.Is(failure, errNoSandbox) || errors.Is(failure, settings.ErrNoModel) {
		return store.Progress{Fact: task.NotReady{Reason: fault.Explain(failure)}}
	}
	if fault.DiskFull(failure) {
		slog.Error("the disk is full", "task", s.lease.Subject, "error", s.mask(failure.Error()))
		// These may free enough space to store the failure.
		s.dropWorkspace()
		s.runner.Idle.Clear()
		// A turn that could not be saved may have filled the disk itself, so it counts as a fault.
		if !errors.Is(failure, errUnsaved) {
			return store.Progress{Fact: task.NotReady{Reason: diskFullReason}}
		}
		failure = fmt.Errorf("the worker's disk is full: %w", failure)
	}
	cause := fault.Of(failure)
	cause.Err = errors.New(s.mask(cause.Error()))
	metrics.Fault(cause.Kind)
	slog.Warn("a session failed", "task", s.lease.Subject, "kind", cause.Kind, "error", cause.Err)
	env := s.runner.Settings.Env
	faulted := task.Faulted{Err: &cause, FirstBackoff: env.RetryBackoff, OutageDeadline: env.OutageDeadline}
	if errors.Is(failure, errUnsaved) {
		faulted.Advice = unsavedAdvice(failure, cause.Err)
	}
	return store.Progress{
		Events: []event.Event{
			event.New(event.SessionError{ErrorType: string(cause.Kind), Message: fault.Explain(&cause)}),
		},
		Fact: faulted,
	}
}

func (s *session) cleanUp(ctx context.Context) {
	defer os.RemoveAll(s.sealedDir) // Whatever is left is removed when the worker next starts.
	if s.environment == nil {
		return
	}
	s.dropWorkspace()
	s.environment.Close()
	if ctx.Err() != nil {
		return
	}
	if err := s.branch.Mirror.Upkeep().Tidy(ctx); err != nil && ctx.Err() == nil {
		slog.Warn("tidying the mirror failed", "task", s.lease.Subject, "error", err)
	}
}

func (s *session) dropWorkspace() {
	if s.workspace == nil {
		return
	}
	closeWorkspace(s.lease.Subject, s.workspace)
	s.workspace = nil
}
