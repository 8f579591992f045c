package agent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func (h *harness) waiting() event.Question {
	h.t.Helper()
	question := h.outcome().Waiting
	require.NotNil(h.t, question)
	return *question
}

func TestATurnPausesForApprovalAndGoesOnWhereItWas(t *testing.T) {
	h := newHarness(t, model.Anthropic, mt.Together(mt.Bash("echo before >> order"),
		delegate("general-purpose", "Work"), mt.Bash("echo after >> order")),
		done)
	h.server.Script("Work",
		mt.Together(mt.Bash("echo approved | tee -a order"), mt.Bash("echo refused | tee -a order")), done)
	answers := h.asking("shell(tee)")

	first := h.waiting()
	assert.Contains(t, string(first.Arguments), "approved")
	assert.Equal(t, []string{"finish 1 true", "flush"}, h.log.trace[len(h.log.trace)-2:],
		"the files are saved with the pause")
	assert.Equal(t, first, h.waiting(), "it asks the same until someone answers")
	answers[first.ID] = event.Answer{Approved: true, By: "Ada"}
	answers[h.waiting().ID] = event.Answer{Text: "Not that.", By: "Ada"}

	assert.Equal(t, "Done.", h.outcome().Answer)
	assert.Equal(t, "before\napproved\nafter\n", h.read("order"))
	assert.Equal(t, "A person refused this call.\n\nNot that.", h.last("Work").LastToolResult())
	assert.Len(t, payloads[event.PermissionRequested](h.log.stored), 2)
	assert.Len(t, payloads[event.ToolStart](h.log.stored), 5)
	assert.Len(t, h.server.Requests(""), 4)
}

func TestOneApprovalNeverRunsACallTwice(t *testing.T) {
	h := newHarness(t, model.OpenAI, mt.Bash("echo once | tee -a runs"), done)
	answers := h.asking("shell(tee)")
	answers[h.waiting().ID] = event.Answer{Approved: true}
	h.outcome()
	approval := slices.IndexFunc(h.log.stored, func(e event.Event) bool { return e.Type == "permission.completed" })
	h.log.stored = h.log.stored[:approval+1] // The worker died during the call.
	h.outcome()
	assert.Equal(t, "once\n", h.read("runs"))
	assert.Contains(t, h.lastRequest().LastToolResult(), "Interrupted")
}

func TestAskUserExistsOnlyWhereSomeoneCanAnswer(t *testing.T) {
	ask := mt.Call("ask_user", mt.Args{"question": "Which?", "choices": []string{"a", "b"}})
	h := newHarness(t, model.OpenAI, ask, done)
	h.outcome()
	assert.Contains(t, h.lastRequest().LastToolResult(), "no tool named")

	h = newHarness(t, model.OpenAI, ask, done)
	answers := h.asking("shell(rm)")
	question := h.waiting()
	assert.Equal(t,
		event.Question{ID: question.ID, ToolCallID: "call_0_0", Text: "Which?", Choices: []string{"a", "b"}}, question)
	answers[question.ID] = event.Answer{Text: "b"}
	h.outcome()
	assert.Equal(t, "The user answered: b", h.lastRequest().LastToolResult())
}

func TestARefusalIsReportedUntilTheAgentFindsAnAllowedWay(t *testing.T) {
	create := mt.Call("create", mt.Args{"path": "a", "file_text": ""})
	for name, c := range map[string]struct {
		first, then mt.Step
		refused     bool
	}{
		"a command, then one that only reads": {mt.Bash("make -v && touch a"), mt.Bash("ls"), true},
		"a command, then an allowed one":      {mt.Bash("make -v && touch a"), mt.Bash("make -v"), false},
		"a write, then an allowed command":    {create, mt.Bash("make -v"), true},
	} {
		h := newHarness(t, model.OpenAI, c.first, c.then, done, done)
		h.Policy = &permission.Policy{Root: h.Root, Allow: patterns(t, "shell(make:*)")}
		assert.Equal(t, c.refused, h.outcome().Refused != "", name)
		assert.Contains(t, h.lastRequest().ToolResults()[0], "--allow-tool")
		assert.Equal(t, c.refused, h.outcome().Refused != "", "a later run remembers")
		h.log.send("Never mind")
		assert.Empty(t, h.outcome().Refused)
	}
}

func TestHooksAndRulesAtTheGate(t *testing.T) {
	decide := func(decision string) string {
		return `echo '{"permissionDecision": "` + decision + `", "permissionDecisionReason": "the hook says so"}'`
	}
	for name, c := range map[string]struct {
		hooks       map[string]string
		allow, deny string
		result      string
	}{
		"a hook denies what a rule allows": {
			map[string]string{"preToolUse": decide("deny")},
			"shell", "url", "the hook says so",
		},
		"a rule denies what a hook allows": {
			map[string]string{"preToolUse": decide("allow")},
			"url", "shell(touch)", "The rule shell(touch) denies",
		},
		"a hook allows what nothing does": {
			map[string]string{"PreToolUse": decide("allow")},
			"url", "url", "[exit code 0]",
		},
		"a hook asks, and nobody is there": {
			map[string]string{"preToolUse": decide("ask")},
			"shell", "url", "nobody to ask",
		},
		"rules judge the replaced call": {
			map[string]string{"preToolUse": `echo '{"modifiedArgs": {"command": "rm ran"}}'`},
			"shell", "shell(rm)", "The rule shell(rm) denies",
		},
		"permissionRequest allows": {
			map[string]string{"permissionRequest": `echo '{"behavior": "allow"}'`},
			"url", "url", "[exit code 0]",
		},
		"postToolUse adds": {
			map[string]string{"postToolUse": `echo '{"additionalContext": "Noted."}'`},
			"shell", "url", "[exit code 0]\n\nNoted.",
		},
	} {
		h := newHarness(t, model.OpenAI, mt.Bash("touch ran"), done).configure(hooks(t, c.hooks))
		h.Policy = &permission.Policy{Root: h.Root, Allow: patterns(t, c.allow), Deny: patterns(t, c.deny)}
		h.outcome()
		assert.Contains(t, h.lastRequest().LastToolResult(), c.result, name)
		if !strings.HasPrefix(c.result, "[exit") {
			assert.NoFileExists(t, h.Root+"/ran", name)
			assert.Contains(t, payloads[event.PermissionCompleted](h.log.stored)[0].Reason, c.result, name)
		}
	}
}

func TestATrustedSkillApprovesItsToolsUntilTheNextMessage(t *testing.T) {
	for trusted, want := range map[bool]string{true: "allowed\n", false: ""} {
		write := func(text string) mt.Step { return mt.Bash("echo " + text + " | tee -a runs") }
		h := newHarness(t, model.OpenAI, write("early"), mt.Call("skill", mt.Args{"skill": "ship"}), write("allowed"),
			mt.Bash("echo asked | tee -i -a runs"), mt.Bash("echo unlisted >> runs"), done, write("late"), done,
		).configure(map[string]string{
			".github/skills/ship/SKILL.md": skill("ship", "allowed-tools: Read Bash(tee:*) Bash() tickets/find\n"),
			"runs":                         "",
		})
		h.Policy = &permission.Policy{Root: h.Root, Ask: patterns(t, "shell(tee -i)")}
		h.TrustsSkills = trusted
		h.outcome()
		h.log.send("Once more")
		h.outcome()
		assert.Equal(t, want, h.read("runs"))
	}
}
