// Package opinion is the second opinion: a fresh agent that reviews a task's change before people do. It knows nothing
// of workspaces or the store.
package opinion

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
)

//go:embed prompt.md
var systemPrompt string

const (
	maxTurns = 30
	// WorkTime is how long the reviewer may use tools. It then has graceTime to submit its review.
	WorkTime  = 5 * time.Minute
	graceTime = time.Minute
	// turnsAfterReminder leaves the reviewer one turn to correct a refused call.
	turnsAfterReminder = 2
	reminder           = "You have not submitted a review. Call submit_review now, with what you have found so far."
)

var errOutOfTime = fmt.Errorf("it did not finish within %.0f minutes", (WorkTime + graceTime).Minutes())

// toolHooks are the events of the tool gate. Other hooks are about the author's session, and do not fire.
var toolHooks = []string{hook.PreToolUse, hook.PermissionRequest, hook.PostToolUse, hook.PostToolUseFailure}

// Reviewer gives one second opinion.
type Reviewer struct {
	// Agent has the models, the sandbox, the rules and the meter. Review sets the prompt, the tools and the log.
	Agent agent.Config
	// Model, if set, is used even if the repository's reviewer profile names another.
	Model *agent.Model
	// Store adds events to the task's log. It must work after the review is cancelled, since they record its cost.
	Store func([]event.Event) error
	// Stream shows an ephemeral event to whoever is watching.
	Stream func(event.Event)
}

// Subject is what the reviewer looks at.
type Subject struct {
	Commit, Base string
	// Files are the commit's files.
	Files fs.FS
	// Change is the whole change, from Base to Commit.
	Change Diff
	// Request holds what people asked for, oldest first.
	Request     []Message
	Description string
	// Attachments came with the request, and AttachmentsNotice says where the reviewer's workspace has them.
	Attachments       []event.Attachment
	AttachmentsNotice string
	// Pictures are the images that the author cited, each named by its caption.
	Pictures []event.Attachment
	// Checks are the commands that have passed on the commit.
	Checks []string
	// Memories quotes the facts that Handoff remembers about the repository.
	Memories string
	// OthersWork, if set, is a commit of the branch up to which some of the work is not the author's.
	OthersWork string
	// Earlier is the last conclusion, if there is one, and Revision is what has changed since.
	Earlier  *event.Opinion
	Revision Diff
}

// IsSettled reports whether the last conclusion still holds. A new description counts only while a finding is open.
func (s Subject) IsSettled() bool {
	if s.Earlier == nil || len(s.Revision.Paths) > 0 {
		return false
	}
	isOpen := func(f event.OpinionFinding) bool { return !f.Fixed }
	return s.Earlier.DescriptionHash == hashOf(s.Description) || !slices.ContainsFunc(s.Earlier.Findings, isOpen)
}

// Review runs the reviewer, and stores its conclusion. A reviewer that fails is a conclusion too, with Failure set. An
// error means that the context ended or that the log could not be written.
func (r Reviewer) Review(ctx context.Context, subject Subject) (event.Opinion, error) {
	form := &form{subject: subject, root: r.Agent.Root, redact: r.Agent.Redact}
	log := &runLog{agentID: event.OpinionAgentPrefix + uuid.NewString()[:8], store: r.Store, stream: r.Stream}
	cfg := r.configure(form, log)
	model := cfg.MainModel()
	log.start(describe(cfg.Profile, model, subject))
	log.send(event.UserMessage{
		Content:     cfg.Redact(subject.firstMessage(cfg.Repo, diffBudget(model))),
		Source:      event.SourceHandoff,
		Attachments: slices.Concat(subject.Attachments, subject.Pictures),
	})
	cfg.Repo = cfg.Repo.WithoutOnDemandInstructions() // The message has those that cover the change.

	failure := converse(ctx, cfg, form, log)
	if form.submitted != nil {
		return *form.submitted, log.finish("", form.submitted)
	}
	if ctx.Err() != nil {
		return event.Opinion{}, errors.Join(context.Cause(ctx), log.finish("It was interrupted.", nil))
	}
	failed := event.Opinion{
		Commit:  subject.Commit,
		Base:    subject.Base,
		Failure: untrusted.Sentence(untrusted.Line(cfg.Redact(failure.Error()), maxReasonLength)),
	}
	if log.totals.TotalTokens == 0 {
		return failed, log.finish(failed.Failure, nil) // Nothing was paid, so this commit may be tried again.
	}
	return failed, log.finish(failed.Failure, &failed)
}

func (r Reviewer) configure(form *form, log *runLog) agent.Config {
	cfg := r.Agent
	cfg.MakeReviewer()
	if r.Model != nil {
		cfg.Models = []agent.Model{*r.Model}
		if cfg.Profile != nil {
			cfg.Profile.Models = nil
		}
	}
	cfg.BasePrompt = systemPrompt
	cfg.HostTools = []agent.HostTool{form.tool()}
	cfg.Log = log
	cfg.Limits.Turns = min(cmp.Or(cfg.Limits.Turns, maxTurns), maxTurns)
	cfg.Limits.Time = WorkTime
	if cfg.Hooks != nil {
		gate := *cfg.Hooks
		gate.Hooks = slices.DeleteFunc(slices.Clone(gate.Hooks),
			func(h repoconfig.Hook) bool { return !slices.Contains(toolHooks, h.Event) })
		cfg.Hooks = &gate
	}
	return cfg
}

// converse runs the reviewer until it has submitted the form, and otherwise returns why it has not.
func converse(ctx context.Context, cfg agent.Config, form *form, log *runLog) error {
	ctx, cancel := context.WithTimeoutCause(ctx, WorkTime+graceTime, errOutOfTime)
	defer cancel()
	outcome, err := agent.Run(ctx, cfg, nil)
	if err == nil && form.submitted == nil {
		log.send(event.UserMessage{Content: reminder, Source: event.SourceHandoff, Cause: event.CauseNotice})
		cfg.Limits = agent.Limits{Turns: turnsAfterReminder}
		outcome, err = agent.Run(ctx, cfg, log.history())
	}
	switch {
	case form.submitted != nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return err
	case cfg.Meter != nil && outcome.Limit != "":
		if refusal, _ := cfg.Meter.Refusal(ctx, cfg.MainModel().Name); refusal != "" {
			return errors.New(refusal)
		}
	}
	return errors.New("the model ended without submitting a review")
}

// describe returns the heading of the reviewer's work in the log.
func describe(profile *repoconfig.Profile, model agent.Model, subject Subject) event.SubagentStarted {
	about := []string{"A model's opinion of the change. It is not a check or an approval."}
	if subject.Earlier != nil {
		about = append(about, "It looks only at what has changed since its last look.")
	}
	if profile != nil {
		about = append(about, "It follows "+profile.File+".")
	}
	return event.SubagentStarted{
		Subagent: event.Subagent{
			AgentName:        "second-opinion",
			AgentDisplayName: "Second opinion",
			Model:            model.Name,
		},
		AgentDescription: strings.Join(about, " "),
	}
}
