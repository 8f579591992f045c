package agent_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestReadersRunTogetherAndWritersAlone(t *testing.T) {
	h := newHarness(t, model.Anthropic,
		mt.Together(mt.Call("slow", nil), mt.Call("fast", nil), mt.Call("write", nil), mt.Call("after", nil)), done)
	var finished atomic.Int32
	fastDone := make(chan struct{})
	add := func(name string, readOnly bool, position int32, work func()) {
		h.addTool(name, readOnly, func() (tool.Result, error) {
			assert.Equal(t, position, finished.Add(1), name)
			work()
			return tool.Result{Content: name}, nil
		})
	}
	h.addTool("slow", true, func() (tool.Result, error) {
		<-fastDone
		finished.Add(1)
		return tool.Result{Content: "slow"}, nil
	})
	add("fast", true, 1, func() { close(fastDone) })
	add("write", false, 3, func() {})
	add("after", true, 4, func() {})
	h.outcome()
	assert.Equal(t, []string{"slow", "fast", "write", "after"}, h.lastRequest().ToolResults())
	assert.Equal(t, "slow", payloads[event.ToolComplete](h.log.stored)[0].Result.Content)
}

func TestTheModelsMistakesAreResults(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		mistakes := mt.Reply(mt.Response{
			Calls: []model.ToolCall{
				{ID: "x", Name: "fly"},
				{ID: "x", Name: "bash", Arguments: []byte(`{"command": "ls`)},
			},
		})
		h := newHarness(t, provider, mistakes, mistakes, done)
		assert.Equal(t, "Done.", h.outcome().Answer)
		results := h.lastRequest().ToolResults()
		require.Len(t, results, 4)
		assert.Contains(t, results[2], `no tool named "fly". The tools are bash, create`)
		assert.Contains(t, results[3], "one valid JSON object")
		for _, result := range payloads[event.ToolComplete](h.log.stored) {
			assert.False(t, result.Success)
		}
	})
}

type executorFunc func(onOutput func(string)) tool.Result

func (f executorFunc) Run(_ context.Context, _ tool.Call, onOutput func(string)) (tool.Result, error) {
	return f(onOutput), nil
}

func TestOutputIsRedactedAndCleaned(t *testing.T) {
	h := newHarness(t, model.OpenAI, mt.Bash("env"), done)
	h.Redact = strings.NewReplacer("hunter2", "***").Replace
	h.Executor = executorFunc(func(onOutput func(string)) tool.Result {
		onOutput("first\nkey=hun")
		onOutput("ter2\n")
		return tool.Result{Content: "key=hunter2\x00" + strings.Repeat("x", 1<<20)}
	})
	h.outcome()
	result := h.lastRequest().LastToolResult()
	assert.True(t, strings.HasPrefix(result, "key=***\uFFFDx"))
	assert.LessOrEqual(t, len(result), tool.MaxResultBytes)
	assert.Equal(t, result, payloads[event.ToolComplete](h.log.stored)[0].Result.Content)
	assert.Equal(t, []event.ToolOutput{
		{ToolCallID: "call_0_0", PartialOutput: "first\n"},
		{ToolCallID: "call_0_0", PartialOutput: "key=***\n"},
	},
		payloads[event.ToolOutput](h.log.streamed))
}

func TestNoToolRunsOnAReplyThatWasNotStored(t *testing.T) {
	h := newHarness(t, model.OpenAI, mt.Bash("touch ran"))
	h.log.flushErr = errors.New("lease lost")
	_, err := h.run()
	assert.ErrorIs(t, err, h.log.flushErr)
	assert.NoFileExists(t, filepath.Join(h.Root, "ran"))
}

func TestAHostToolCannotShadowAnother(t *testing.T) {
	h := newHarness(t, model.OpenAI)
	h.addTool("view", true, nil)
	_, err := h.run()
	assert.ErrorContains(t, err, `two tools are named "view"`)
}

func TestAPanicInACallEndsOnlyTheRun(t *testing.T) {
	h := newHarness(t, model.OpenAI, mt.Call("buggy", nil), done)
	h.addTool("buggy", false, func() (tool.Result, error) { panic("a bug") })

	_, err := h.run()

	require.ErrorContains(t, err, "internal error: a bug")
	assert.Equal(t, "Done.", h.outcome().Answer)
	assert.Contains(t, h.lastRequest().LastToolResult(), "Interrupted")
}
