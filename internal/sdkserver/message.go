package sdkserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
)

// message is one prompt from the client. It is tracked until the session is next idle.
type message struct {
	id, prompt string
	// attachments is the text about what the message points at. files are what it brings.
	attachments string
	files       []attachment.File
	// steers means that the message joins the run in progress, instead of waiting for a run of its own.
	steers bool

	// The fields below are final once done is closed.
	done     chan struct{}
	response *event.Event
	failure  string
	finished bool
	idleID   string
}

func (s *session) parseMessage(raw json.RawMessage) (*message, error) {
	var params struct {
		Prompt, Mode, AgentMode string
		Attachments             []sdkAttachment
	}
	hints, err := decodeFields(raw, &params)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(params.Prompt) == "":
		return nil, errors.New("the prompt is empty")
	case !slices.Contains([]string{"", "enqueue", "immediate"}, params.Mode):
		return nil, errors.New("mode must be enqueue or immediate")
	case params.AgentMode != "" && params.AgentMode != "interactive":
		return nil, fmt.Errorf("agentMode %q is not supported by Handoff", params.AgentMode)
	}
	m := &message{
		id:     uuid.NewString(),
		prompt: params.Prompt,
		steers: params.Mode == "immediate",
		done:   make(chan struct{}),
	}
	if err := s.attach(m, params.Attachments); err != nil {
		return nil, err
	}
	s.warnOfHints(hints)
	return m, nil
}

func (s *session) send(raw json.RawMessage) (any, error) {
	m, err := s.parseMessage(raw)
	if err != nil {
		return nil, err
	}
	return object{"messageId": m.id}, s.deliver(m)
}

func (s *session) sendAndWait(raw json.RawMessage) (any, error) {
	m, err := s.parseMessage(raw)
	if err != nil {
		return nil, err
	}
	return deferredResult(m.await), s.deliver(m)
}

func (m *message) await() (any, error) {
	<-m.done
	result := object{"messageId": m.id, "aborted": !m.finished, "completionEventId": m.idleID}
	if m.failure != "" {
		failed := &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: m.failure}
		failed.SetError(result)
		return nil, failed
	}
	if m.response != nil {
		result["response"] = m.response
	}
	return result, nil
}

func (s *session) abort(struct{}) (any, error) {
	stopped := s.interrupt(false)
	return deferredResult(func() (any, error) {
		<-stopped
		return object{"success": true}, nil
	}), nil
}
