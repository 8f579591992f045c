package sdkserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/local"
)

// answer runs the agent on a message, and on any steering messages that arrive during the run.
func (s *session) answer(current *busyPeriod, m *message) {
	before := len(s.log.events())
	outcome, err := catchPanic(func() (agent.Outcome, error) { return s.run(current.ctx, m) })
	if err != nil || outcome.Limit != "" {
		s.log.closeOpenTurns()
	}
	var failure event.SessionError
	switch {
	case err != nil && current.ctx.Err() != nil:
		return
	case err != nil:
		failure = event.SessionError{ErrorType: string(fault.Of(err).Kind), Message: s.mask(fault.Explain(err))}
	case outcome.Limit != "":
		failure = event.SessionError{ErrorType: "limit", Message: outcome.Limit}
	}
	if failure.Message != "" {
		s.log.record(failure)
	}
	response := lastReply(s.log.events()[before:])
	for _, answered := range current.answering {
		answered.finished = true
		answered.response = response
		answered.failure = failure.Message
	}
}

func (s *session) attachments() local.Attachments { return s.client.server.attachmentsOf(s.id) }

func (s *session) run(ctx context.Context, m *message) (agent.Outcome, error) {
	wanted, _ := s.current()
	cfg, err := s.configure(ctx, wanted)
	if err != nil {
		return agent.Outcome{}, err
	}
	if !s.begun && s.source == "resume" {
		cfg.ResumeNotice = local.ResumedNotice
	}
	first, err := s.acceptMessage(ctx, m)
	if len(first) == 0 {
		return agent.Outcome{}, err
	}
	s.runningTools = wanted.Tools
	s.servers.Configured = cfg.MCP.Configured // The session's own pool keeps the servers running between messages.
	cfg.MCP = s.servers
	cfg.Executor = s.tools
	cfg.SaveAttachment = s.attachments().Save
	cfg.LoadAttachment = s.attachments().Load
	cfg.Log = &runLog{sessionLog: &s.log, first: first, skills: cfg.Repo.Skills}
	return agent.Run(ctx, cfg, s.log.events())
}

// acceptMessage passes a message through the client's hooks, and returns the events for the agent to read. It returns
// no events if a hook blocks the message.
func (s *session) acceptMessage(ctx context.Context, m *message) (events []event.Event, err error) {
	var started hook.Output
	if !s.begun {
		s.begun = true
		started, err = s.fireClientHook(ctx, hook.Input{Event: hook.SessionStart, Source: s.source, Prompt: m.prompt})
		if err != nil {
			return nil, err
		}
	}
	submitted, err := s.fireClientHook(ctx, hook.Input{Event: hook.UserPromptSubmitted, Prompt: m.prompt})
	if err != nil {
		return nil, err
	}
	if submitted.Decision == hook.Block {
		s.warn("policy_blocked", submitted.Reason)
		return nil, nil
	}
	prompt := *cmp.Or(submitted.Prompt, &m.prompt)
	attached, where, err := s.attachments().Add(ctx, m.files)
	if err != nil {
		return nil, err
	}
	said := event.UserMessage{Content: s.mask(prompt), Attachments: attached}
	events = append(events, event.New(userMessage{UserMessage: said, MessageID: m.id}))
	extra := strings.TrimSpace(
		s.mask(m.attachments) + where.Content + "\n" + started.Context + "\n" + submitted.Context,
	)
	if extra != "" {
		notice := event.UserMessage{Content: extra, Source: event.SourceHandoff, Cause: event.CauseNotice}
		events = append(events, event.New(notice))
	}
	return events, nil
}

func lastReply(events []event.Event) *event.Event {
	for _, e := range slices.Backward(events) {
		if e.AgentID == "" && event.Is[event.AssistantMessage](e) {
			e, _ = forClient(e)
			return &e
		}
	}
	return nil
}
