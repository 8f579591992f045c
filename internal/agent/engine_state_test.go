package agent_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

func TestAnEngineIsToldOfTheTurnsThatItsTranscriptLacks(t *testing.T) {
	h := newHarness(t, model.Anthropic)
	ctx := t.Context()
	errEnded := errors.New("ended")
	// takeTurn resumes the engine for one call, and returns what the engine was told first.
	takeTurn := func(command string, isBehind bool) string {
		var told strings.Builder
		_, err := agent.Host(ctx, h.Config, agent.HistoryOf(h.log.stored), func(engine *agent.Harness) error {
			_, err := engine.Answered(ctx)
			require.NoError(t, err)
			unread, err := engine.Unread(ctx, false)
			require.NoError(t, err)
			for _, message := range unread {
				told.WriteString(message.Text)
			}
			require.NoError(t, engine.BeginTurn(ctx, false))
			engine.StartCall(command, "bash", []byte(`{"command": "`+command+`"}`))
			engine.FinishCall(command, tool.Result{})
			require.NoError(t, engine.EndTurn(ctx, event.Transcript{Session: "s", Behind: isBehind}))
			return errEnded
		})
		require.ErrorIs(t, err, errEnded)
		return told.String()
	}

	takeTurn("./written", false)
	assert.NotContains(t, takeTurn("./migrate", true), "./written")
	assert.Contains(t, takeTurn("./seed", false), "./migrate")
	assert.NotContains(t, takeTurn("./last", false), "You have made")
}
