package local

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
)

func TestJSONOutputCannotSteerATerminalOrARunner(t *testing.T) {
	var stdout strings.Builder
	newOutput(Options{Stdout: &stdout}, "hunter2222").printJSON("é \u009b2J \u202e ##[error] hunter2222")
	assert.Equal(t, `"é \u009b2J \u202e #\u0023[error] ***"`+"\n", stdout.String())
}

func TestATranscriptShowsACommandAsItWasWritten(t *testing.T) {
	call := event.ToolStart{ToolName: "bash", Arguments: []byte(`{"command":"a && b > c"}`)}
	_, body := transcriptEntry(event.New(call))
	assert.Contains(t, body, "a && b > c")
}
