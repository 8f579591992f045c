package agent_test

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var done = mt.Say("Done.")

func TestATaskFromPromptToAnswer(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		h := newHarness(t, provider, mt.Together(mt.Say("Starting."),
			mt.Call("create", mt.Args{"path": "a.sh", "file_text": "echo one"}),
			mt.Call("edit", mt.Args{"path": "a.sh", "old_str": "one", "new_str": "two"})),
			mt.Bash("sh a.sh"), done)
		assert.Equal(t, agent.Outcome{Answer: "Done."}, h.outcome())
		assert.Equal(t, []string{"Created a.sh.", "Edited a.sh at line 1.", "two\n[exit code 0]"},
			h.lastRequest().ToolResults())

		var types []string
		for _, e := range h.log.stored {
			types = append(types, e.Type[strings.Index(e.Type, ".")+1:])
		}
		const ask, call = "turn_start message usage ", "execution_start execution_complete "
		assert.Equal(t, "message "+ask+call+call+"turn_end "+ask+call+"turn_end "+ask+"turn_end",
			strings.Join(types, " "))
		assert.Equal(t, []event.ToolOutput{{ToolCallID: "call_1_0", PartialOutput: "two\n"}},
			payloads[event.ToolOutput](h.log.streamed))
		assert.Positive(t, payloads[event.Usage](h.log.stored)[2].CacheReadTokens)
		assert.Contains(t, h.log.trace, "finish 3 true", "a command may have written since its turn")
	})
}

func TestACheckpointMayOverlapTheModelButNoTool(t *testing.T) {
	h := newHarness(t, model.Anthropic)
	noted := func(step mt.Step) mt.Step {
		return mt.Func(func(mt.Request) mt.Step { h.log.note("model"); return step })
	}
	h.server.Script("", noted(mt.Call("write", nil)), noted(mt.Call("read", nil)), noted(done))
	for name, readOnly := range map[string]bool{"write": false, "read": true} {
		h.addTool(name, readOnly, func() (tool.Result, error) { h.log.note(name); return tool.Result{}, nil })
	}
	h.outcome()
	assert.Equal(t, []string{
		"inbox", "model", "flush", "write", "finish 1 true",
		"inbox", "model", "flush", "read", "finish 2 false",
		"inbox", "model", "flush", "finish 3 false",
		"inbox", "flush",
	}, h.log.trace)
}

func TestAMessageThatArrivesWithTheAnswerIsActedOn(t *testing.T) {
	h := newHarness(t, model.OpenAI)
	h.server.Script("", mt.Func(func(mt.Request) mt.Step { h.log.send("One more thing"); return done }),
		mt.Say("That too."))
	assert.Equal(t, "That too.", h.outcome().Answer)
	assert.Equal(t, []string{"Do the task", "One more thing"}, h.lastRequest().UserMessages())
}

func TestNoTask(t *testing.T) {
	h := newHarness(t, model.OpenAI)
	h.log.inbox = nil
	_, err := h.run()
	assert.ErrorContains(t, err, "no task")
}

func TestRepliesThatAreNotAnAnswer(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		h := newHarness(t, provider, mt.Say(" \n"), mt.Truncate(mt.Say("I have")), mt.Truncate(mt.Bash("touch ran")),
			done)
		assert.Equal(t, "Done.", h.outcome().Answer)
		messages := h.lastRequest().UserMessages()
		require.Len(t, messages, 3)
		assert.Contains(t, messages[1], "empty")
		assert.Contains(t, messages[2], "cut off")
		assert.Contains(t, h.lastRequest().LastToolResult(), "Not run")
		assert.NoFileExists(t, filepath.Join(h.Root, "ran"))
		assert.Equal(t, event.SourceHandoff, payloads[event.UserMessage](h.log.stored)[1].Source)
	})
}

func script(turns int, step func(turn int) mt.Step) (steps []mt.Step) {
	for turn := range turns {
		steps = append(steps, step(turn))
	}
	return append(steps, done)
}

func viewFile(n int) mt.Step { return mt.Call("view", mt.Args{"path": strconv.Itoa(n)}) }

func TestLimitsWarnOnceAndThenEndTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		step           func(turn int) mt.Step
		turns          int
		warning, limit string
	}{
		"turns":   {viewFile, 12, "Turns left in this run: 1.", "limit of 12 turns"},
		"a loop":  {func(int) mt.Step { return viewFile(0) }, 7, "repeating", "repeating"},
		"a cycle": {func(turn int) mt.Step { return viewFile(turn % 3) }, 9, "repeating", "repeating"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, model.Anthropic, script(13, c.step)...)
			h.Limits.Turns = 12
			assert.Contains(t, h.outcome().Limit, c.limit)
			assert.Len(t, payloads[event.TurnEnd](h.log.stored), c.turns)
			assert.Len(t, h.lastRequest().UserMessages(), 2)
			assert.Contains(t, h.lastRequest().LastUserMessage(), c.warning)
			assert.Equal(t, "Done.", h.outcome().Answer, "the next run has limits of its own")
		})
	}
}

func TestEndlessEmptyRepliesEndTheRun(t *testing.T) {
	h := newHarness(t, model.Anthropic, script(20, func(int) mt.Step { return mt.Say("") })...)
	assert.Contains(t, h.outcome().Limit, "repeating")
}

func TestProgressIsNotALoop(t *testing.T) {
	for _, step := range []func(int) mt.Step{
		func(int) mt.Step { return mt.Bash("echo >> polls; wc -l polls") },
		func(turn int) mt.Step { return viewFile(turn * (turn % 2)) },
	} {
		h := newHarness(t, model.OpenAI, script(16, step)...)
		assert.Equal(t, "Done.", h.outcome().Answer)
		assert.Len(t, h.lastRequest().UserMessages(), 1)
	}
}

func TestSystemPrompt(t *testing.T) {
	const golden = "testdata/system_prompt.golden"
	h := newHarness(t, model.Anthropic, done)
	h.Root = "/workspace"
	h.Briefing = "You have no network."
	h.outcome()
	got := h.lastRequest().System + "\n"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(got), 0o644))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
	assert.Less(t, len(h.lastRequest().Body), 6000, "every request pays for the prompt and the tools")
}
