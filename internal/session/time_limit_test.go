package session

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// endless is a model that calls one command and then never answers, and the command, which never ends.
type endless struct {
	agent.Log
	results []string
	saved   bool
}

func (e *endless) Complete(ctx context.Context, request model.Request, _ func(string)) (reply model.Reply, _ error) {
	if len(request.Messages) == 1 {
		reply.Calls = []model.ToolCall{{ID: "1", Name: tool.Bash, Arguments: []byte(`{"command":"sleep infinity"}`)}}
		return reply, nil
	}
	e.results = append(e.results, request.Messages[2].Text)
	<-ctx.Done()
	return reply, ctx.Err()
}

func (*endless) Run(ctx context.Context, _ tool.Call, _ func(string)) (tool.Result, error) {
	<-ctx.Done()
	return tool.Result{}, ctx.Err()
}

func (e *endless) Checkpoint(_ int, wrote bool, _ event.Event) { e.saved = e.saved || wrote }
func (*endless) Record(...event.Event)                         {}
func (*endless) Flush(context.Context) error                   { return nil }
func (*endless) Inbox(context.Context) ([]event.Event, error)  { return nil, nil }

func TestTheTimeLimitEndsACommandAndThenAModelCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &endless{}
		began := time.Now()
		cfg := agent.Config{
			Models:   []agent.Model{{Client: e, Window: 100_000}},
			Executor: e,
			Log:      e,
			Root:     "/",
			Limits:   agent.Limits{Time: time.Hour},
		}
		outcome, err := runInTime(t.Context(), agent.Resume, cfg,
			agent.HistoryOf([]event.Event{event.New(event.UserMessage{Content: "Wait"})}))
		require.NoError(t, err)
		assert.Contains(t, outcome.Limit, "time limit of 1h")
		assert.Equal(t, 66*time.Minute, time.Since(began))
		assert.True(t, e.saved)
		require.Len(t, e.results, 1)
		assert.Contains(t, e.results[0], "Interrupted")
	})
}
