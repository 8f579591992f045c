package sdkserver

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/repoconfig"
)

// sessionLog stores a session's events and shows them to its client.
type sessionLog struct {
	*local.Journal
	session                   *session
	streams, streamsSubagents bool

	mu      sync.Mutex
	history []event.Event
}

// stored remembers an event and sends it to the client. The journal calls it for each event, in order.
func (l *sessionLog) stored(e event.Event) {
	l.mu.Lock()
	l.history = append(l.history, e)
	l.mu.Unlock()
	l.show(e)
}

func (l *sessionLog) events() []event.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.history)
}

func (l *sessionLog) show(e event.Event) {
	if e, shown := forClient(e); shown {
		l.session.client.notify("session.event", object{"sessionId": l.session.id, "event": e})
	}
}

func (l *sessionLog) record(p event.Payload) { l.Record(event.New(p)) }

// stream shows an event that is not stored, and returns its ID.
func (l *sessionLog) stream(p event.Payload) string {
	e := event.NewEphemeral(p)
	l.Stream(e)
	return e.ID
}

// Stream shows pieces of a reply only to a client that asked for them.
func (l *sessionLog) Stream(e event.Event) {
	if event.Is[event.MessageDelta](e) && (!l.streams || e.AgentID != "" && !l.streamsSubagents) {
		return
	}
	if history := l.events(); len(history) > 0 {
		e.ParentID = &history[len(history)-1].ID
	}
	l.show(e)
}

// runLog is the agent.Log for one run in a session.
type runLog struct {
	*sessionLog
	// first holds the events of the message that started the run, until the agent reads its inbox.
	first  []event.Event
	skills []repoconfig.Skill
}

// Record stores the agent's events, except those that the session records itself: permission requests, which have the
// SDKs' format, and the choice of agent, which outlasts a run.
func (l *runLog) Record(events ...event.Event) {
	events = slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool {
		return event.Is[event.PermissionRequested](e) || event.Is[event.PermissionCompleted](e) ||
			event.Is[event.SubagentSelected](e) || event.Is[event.SubagentDeselected](e)
	})
	for i, e := range events {
		event.On(e, func(invoked event.SkillInvoked) { events[i].Data = l.withContent(invoked) })
	}
	l.Journal.Record(events...)
}

func (l *runLog) withContent(invoked event.SkillInvoked) json.RawMessage {
	whole := skillInvoked{SkillInvoked: invoked}
	if i := slices.IndexFunc(l.skills, func(s repoconfig.Skill) bool { return s.Name == invoked.Name }); i >= 0 {
		whole.Content = l.session.mask(l.skills[i].Body)
	}
	return event.New(whole).Data
}

// Inbox returns the message that started the run, and then any steering messages.
func (l *runLog) Inbox(ctx context.Context) ([]event.Event, error) {
	messages := l.first
	l.first = nil
	l.Record(messages...)
	for m := l.session.nextSteering(); m != nil; m = l.session.nextSteering() {
		more, err := l.session.acceptMessage(ctx, m)
		if err != nil {
			return nil, err
		}
		l.Record(more...)
		messages = append(messages, more...)
	}
	return messages, nil
}

// closeOpenTurns ends the work that an abort, a limit or a crash left open. Otherwise the next message would resume it.
func (l *sessionLog) closeOpenTurns() { l.Record(agent.CloseOpenTurns(l.events())...) }

func (s *session) messages(struct{}) (any, error) {
	events := []event.Event{}
	for _, e := range s.log.events() {
		if e, shown := forClient(e); shown {
			events = append(events, e)
		}
	}
	return object{"events": events}, nil
}

// logMessage adds the client's own message to the session's log.
func (s *session) logMessage(params struct {
	Message, Level string
	Ephemeral      bool
}) (any, error) {
	const kind = "notification"
	message := s.mask(params.Message)
	var p event.Payload = event.SessionInfo{InfoType: kind, Message: message}
	switch params.Level {
	case "warning":
		p = event.SessionWarning{WarningType: kind, Message: message}
	case "error":
		p = event.SessionError{ErrorType: kind, Message: message}
	}
	if params.Ephemeral {
		return object{"eventId": s.log.stream(p)}, nil
	}
	return object{"eventId": s.log.Append(event.New(p)).ID}, nil
}
