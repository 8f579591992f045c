package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestEveryHookFiresAtItsMoment(t *testing.T) {
	commands := map[string]string{}
	for _, name := range []string{
		"sessionStart", "userPromptSubmitted", "userPromptTransformed", "preToolUse", "permissionRequest",
		"postToolUse", "postToolUseFailure", "errorOccurred", "subagentStart", "subagentStop", "notification",
		"agentStop", "sessionEnd",
	} {
		commands[name] = "printf '%s ' " + name + " >> fired"
	}
	commands["userPromptTransformed"] += `; echo '{"modifiedTransformedPrompt": "Do the task well"}'`
	commands["subagentStop"] += `; echo '{"modifiedResponse": "Rewritten."}'`
	h := newHarness(t, model.OpenAI, mt.Once(mt.Fail(500), viewFile(1)), mt.Bash("touch a"),
		delegate("explore", "Look"), done).configure(hooks(t, commands))
	h.Policy = &permission.Policy{Root: h.Root}
	h.server.Script("Look", done)
	h.outcome()
	const order = "sessionStart userPromptSubmitted userPromptTransformed errorOccurred " +
		"preToolUse postToolUseFailure preToolUse permissionRequest " +
		"preToolUse subagentStart subagentStop notification postToolUse agentStop sessionEnd "
	assert.Equal(t, order, h.read("fired"))
	assert.Equal(t, "Do the task well", h.lastRequest().Prompt())
	assert.Equal(t, "Rewritten.", h.lastRequest().LastToolResult())

	fired := h.read("fired")
	h.outcome()
	assert.Equal(t, fired, h.read("fired"), "a run with nothing to do fires nothing")
}

func TestAStopHookIsOverruledAfterEightBlocksVisibly(t *testing.T) {
	const alwaysBlocks = `cat >> inputs; echo '{"decision": "block", "reason": "Tests fail."}'`
	h := newHarness(t, model.OpenAI, script(12, func(int) mt.Step { return done })...).
		configure(hooks(t, map[string]string{"Stop": alwaysBlocks}))
	outcome := h.outcome()
	assert.Len(t, h.server.Requests(""), 9)
	assert.Equal(t, "Tests fail.", h.lastRequest().LastUserMessage())
	assert.Contains(t, outcome.Blocked, "overruled after 8 blocks")
	assert.Equal(t, outcome.Blocked, payloads[event.SessionWarning](h.log.stored)[0].Message)
	assert.Equal(t, 8, strings.Count(h.read("inputs"), `"stop_hook_active":true`))
}

func TestAutopilotGoesOnUntilTaskComplete(t *testing.T) {
	h := newHarness(t, model.Anthropic, done, mt.Call("task_complete", mt.Args{"summary": "All of it."}))
	h.Autopilot = true
	h.MaxContinues = 1
	assert.Equal(t, agent.Outcome{Answer: "All of it."}, h.outcome())

	h = newHarness(t, model.Anthropic, done, done, done, done)
	h.Autopilot = true
	h.MaxContinues = 2
	assert.Contains(t, h.outcome().Limit, "within 2 continuations")
	assert.Len(t, h.server.Requests(""), 3)
}

func TestAnAgentCanSayThatItIsBlocked(t *testing.T) {
	for answer, want := range map[string]string{
		"Blocked: the key is missing\n\nMore.":      "The agent is blocked: The key is missing.",
		"**BLOCKED:** no access.":                   "The agent is blocked: No access.",
		"Add the key\n\n**Blocked:** no vault":      "The agent is blocked: No vault.",
		"Add states\n\nOpen: new.\nBlocked: stuck.": "",
		"Blocked users now see a message.":          "",
	} {
		assert.Equal(t, want, newHarness(t, model.OpenAI, mt.Say(answer)).outcome().Blocked)
	}
}

func TestTimeAndTokenLimitsWarnBeforeTheyEndTheRun(t *testing.T) {
	for want, limits := range map[string]agent.Limits{
		"time limit of 1ns":    {Time: time.Nanosecond},
		"limit of 5000 tokens": {Tokens: 5000},
	} {
		h := newHarness(t, model.OpenAI, script(20, viewFile)...)
		h.Limits = limits
		assert.Contains(t, h.outcome().Limit, want)
		require.Len(t, h.lastRequest().UserMessages(), 2)
		assert.Contains(t, h.lastRequest().LastUserMessage(), want)
		assert.Equal(t, "assistant.turn_end", h.log.stored[len(h.log.stored)-1].Type)
	}
}

func TestAnAnswerGivenPastALimitIsNotDone(t *testing.T) {
	h := newHarness(t, model.OpenAI, viewFile(1), mt.Say("Out of budget."))
	h.Limits.Tokens = 100
	assert.Contains(t, h.outcome().Blocked, "limit of 100 tokens")
}
