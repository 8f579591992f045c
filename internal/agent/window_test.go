package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

// reading scripts twenty turns that each read 2,000 tokens, at a self-hosted server. count gives the server's count for
// a request of a size. If that is too low, the server has dropped the task, and the model does harm.
func reading(t *testing.T, opts mt.Options, count func(size int) int) *harness {
	h := newHarness(t, model.OpenAI)
	server, err := mt.Start(opts)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	h.server = server
	h.Models[0].Client, err = model.New(server.Config(model.OpenAI))
	require.NoError(t, err)
	h.Models[0].Window = 128_000
	h.Models[0].SelfHosted = true
	read := 0
	h.addTool("read", true, func() (tool.Result, error) {
		read++
		return tool.Result{Content: fmt.Sprint(read, strings.Repeat(" word", 1600))}, nil
	})
	play := mt.Func(func(request mt.Request) mt.Step {
		size := len(request.Body) / 4
		switch {
		case strings.HasPrefix(request.LastUserMessage(), "Your context is nearly full"):
			return mt.Say("So far.")
		case read == 20:
			return done
		case count(size) < size:
			return mt.Weigh(count(size), mt.Together(mt.Say("What task?"), mt.Call("read", nil)))
		}
		return mt.Weigh(count(size), mt.Call("read", nil))
	})
	server.Script("", script(21, func(int) mt.Step { return play })...)
	return h
}

func upTo(window int) func(int) int { return func(size int) int { return min(size, window) } }

func (h *harness) repliesWithoutTheTask() (count int) {
	for _, reply := range payloads[event.AssistantMessage](h.log.stored) {
		if reply.Content == "What task?" {
			count++
		}
	}
	return count
}

func TestAWindowThatIsTooSmallStopsTheRunWithARemedy(t *testing.T) {
	for _, told := range []int{4096, 0} {
		h := reading(t, mt.Options{Window: told}, upTo(4096))
		_, err := h.run()
		require.ErrorContains(t, err, "context window of only about 4096 tokens")
		assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
		assert.Contains(t, fault.Of(err).Fix, "OLLAMA_CONTEXT_LENGTH")
		assert.LessOrEqual(t, len(h.server.Requests("")), 4)
	}
}

func TestTheWindowThatAServerTellsIsNeverOverrun(t *testing.T) {
	h := reading(t, mt.Options{Window: 16_384}, upTo(16_384))
	assert.Equal(t, "Done.", h.outcome().Answer)
	assert.Zero(t, h.repliesWithoutTheTask())
	assert.Len(t, h.warnings("model_window"), 1)
}

func TestAServerThatDropsMessagesSilentlyIsNoticed(t *testing.T) {
	h := reading(t, mt.Options{}, upTo(16_384))
	assert.Equal(t, "Done.", h.outcome().Answer)
	assert.LessOrEqual(t, h.repliesWithoutTheTask(), 1)
	assert.Len(t, h.warnings("model_window"), 1)
}

func TestMadeUpCountsAreNotTakenForDroppedMessages(t *testing.T) {
	for _, count := range []func(int) int{upTo(10), upTo(1000), func(size int) int { return size - size%7*size/100 }} {
		h := reading(t, mt.Options{}, count)
		assert.Equal(t, "Done.", h.outcome().Answer)
		assert.Empty(t, h.warnings("model_window"))
	}
}

func TestACacheThatNeverHitsIsReportedOnce(t *testing.T) {
	for uncached, warnings := range map[bool]int{true: 1, false: 0} {
		h := newHarness(t, model.OpenAI, script(14, func(i int) mt.Step {
			step := viewFile(i)
			if i%7 == 6 {
				step = done
			}
			if uncached {
				step = mt.Uncached(step)
			}
			return mt.Weigh(30_000, step)
		})...)
		h.outcome()
		h.log.send("And again")
		h.outcome()
		assert.Len(t, h.warnings("model_cache"), warnings)
	}
}
