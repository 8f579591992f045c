package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/session/opinion"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// maxReviewerBackoff is short, because a task does better without a second opinion than waiting out an outage for one.
const maxReviewerBackoff = 2 * time.Second

// runReviewer runs the second opinion's agent in a workspace that is thrown away afterwards.
func (o secondOpinion) runReviewer(ctx context.Context, subject opinion.Subject) (event.Opinion, error) {
	s := o.session
	t := s.task
	models, err := loadModels(ctx, s.runner.Settings, cmp.Or(t.Rules.ReviewModel, t.Model), "")
	if err != nil {
		return event.Opinion{}, err
	}
	if err := s.requireSandbox(ctx); err != nil {
		return event.Opinion{}, err
	}
	if err := s.openEnvironment(ctx); err != nil {
		return event.Opinion{}, err
	}
	open := s.environment.Open
	if o.setup != nil {
		open = o.setup.Open
	}
	fresh, err := s.checkOutWith(ctx, open, subject.Commit, subject.Commit)
	if err != nil {
		return event.Opinion{}, fmt.Errorf("making its workspace: %w", err)
	}
	defer fresh.Close()
	defer s.egress.blocks.notice() // The author must not be told of the reviewer's blocked requests.

	// A copy of the session builds the author's own policy and hooks, around the reviewer's workspace.
	inFresh := *s
	inFresh.workspace = &fresh
	if err := inFresh.placeAttachments(ctx, subject.Attachments); err != nil {
		return event.Opinion{}, err
	}
	if len(subject.Attachments) > 0 {
		_, folder := fresh.Attachments()
		subject.AttachmentsNotice = folder.Notice(subject.Attachments).Content
	}
	cfg, err := configurer{session: &inFresh}.configureReviewer(ctx, models)
	if err != nil {
		return event.Opinion{}, err
	}
	reviewer := opinion.Reviewer{
		Agent:  cfg,
		Store:  func(events []event.Event) error { return storeMasked(ctx, s, events) },
		Stream: func(e event.Event) { s.runner.Store.Hub.Publish(live.Notice{Topic: t.ID, Event: &e}) },
	}
	if t.Rules.ReviewModel != "" {
		reviewer.Model = &models[0]
	}
	return reviewer.Review(ctx, subject)
}

// configureReviewer gives the reviewer the same gate as the author, and no way to ask a person.
func (c configurer) configureReviewer(ctx context.Context, models []agent.Model) (agent.Config, error) {
	s := c.session
	w := s.workspace
	backoff := agent.DoublingBackoff(s.runner.Settings.Env.RetryBackoff / 3)
	cfg := agent.Config{
		Models:   models,
		Executor: timedExecutor{reviewerExecutor{s.tools(), s.egress.blocks}, time.Now().Add(opinion.WorkTime)},
		Root:     w.Root(),
		Repo:     s.rules.Config,
		Briefing: c.reviewerBriefing(),
		Redact:   s.mask,
		Meter:    &meter{runner: s.runner, taskID: s.task.ID, repo: s.task.Repo},
		Limits:   agent.Limits{Turns: s.task.Rules.Limits.Turns, Tokens: s.task.Rules.Limits.Tokens},
		Backoff: func(failures int, asked time.Duration) time.Duration {
			return min(backoff(failures, asked), maxReviewerBackoff)
		},
	}
	cfg.SaveAttachment = s.lease.SaveAttachment
	cfg.LoadAttachment = s.loadAttachment
	var badPolicy, badHooks error
	cfg.Policy, badPolicy = c.policy()
	cfg.Hooks, badHooks = s.newHooks()
	if err := errors.Join(badPolicy, badHooks); err != nil || cfg.Hooks == nil {
		return cfg, err
	}
	return cfg, w.Services.Wait(ctx) // A hook's time limit must not be spent on waiting for a service.
}

func (c configurer) reviewerBriefing() string {
	var text strings.Builder
	fmt.Fprintf(&text, "It holds a copy of %s. ", c.session.task.Repo)
	if c.session.runner.Workspaces.Launcher.Mode != sandbox.None {
		text.WriteString(c.session.egress.describe())
	}
	c.describeEnvironment(&text)
	return c.session.mask(text.String())
}

// storeMasked stores events even after ctx has ended, so that a cancelled reviewer's calls are still charged.
func storeMasked(ctx context.Context, s *session, events []event.Event) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	var progress store.Progress
	for _, e := range events {
		e.Data = secret.MaskJSON(e.Data, s.mask)
		progress.Events = append(progress.Events, e)
	}
	_, err := s.lease.Save(ctx, progress)
	return err
}

// reviewerExecutor attributes firewall blocks to the second opinion, and appends them to its tool results.
type reviewerExecutor struct {
	agent.Executor
	blocks *blockWatch
}

func (e reviewerExecutor) Run(ctx context.Context, call tool.Call, onOutput func(string)) (tool.Result, error) {
	var arguments struct{ Command string }
	_ = json.Unmarshal(call.Arguments, &arguments) // Only the shell has a command.
	defer e.blocks.during(requestSource{"the second opinion", arguments.Command})()
	result, err := e.Executor.Run(ctx, call, onOutput)
	result.Content += e.blocks.notice()
	return result, err
}
