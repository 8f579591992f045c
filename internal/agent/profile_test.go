package agent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAProfileLimitsTheToolsAndJoinsThePrompt(t *testing.T) {
	h := newHarness(t, model.OpenAI, mt.Bash("touch ran"), done).
		configure(map[string]string{".github/agents/rev.agent.md": profile("tools: [read, search]")}).as("rev")
	assert.Contains(t, h.outcome().Refused, `no tool named "bash"`)
	assert.Equal(t, "view grep glob", toolNames(h.lastRequest()))
	assert.Contains(t, h.lastRequest().System, "Be brief.")
	assert.NoFileExists(t, h.Root+"/ran")
	assert.Equal(t,
		[]event.SubagentSelected{{AgentName: "rev", AgentDisplayName: "rev", Tools: []string{"view", "grep", "glob"}}},
		payloads[event.SubagentSelected](h.log.stored))
	assert.Equal(t, "subagent.deselected", h.log.stored[len(h.log.stored)-1].Type)
}

func TestAProfilesModelIsMatchedOrFallsBackWithANotice(t *testing.T) {
	for label, want := range map[string]string{
		"Claude Sonnet 4.5 (copilot)": "anthropic/claude-sonnet-4-5-20250929",
		"sonnet":                      "anthropic/claude-sonnet-4-5-20250929",
		"[Unknown, GPT-5 mini]":       "gpt-5-mini", "inherit": mt.Model, "GPT-5": "", "Claude Sonnet 4": "",
	} {
		files := map[string]string{".github/agents/a.md": profile("model: " + label)}
		h := newHarness(t, model.OpenAI, done).configure(files).as("a")
		for _, name := range []string{"anthropic/claude-sonnet-4-5-20250929", "gpt-5-mini"} {
			h.Models = append(h.Models, agent.Model{Client: h.Models[0].Client, Name: name})
		}
		h.outcome()
		notices := payloads[event.SessionWarning](h.log.stored)
		if want == "" {
			require.Len(t, notices, 1, label)
			assert.Contains(t, notices[0].Message, label)
			want = mt.Model
		} else {
			assert.Empty(t, notices, label)
		}
		assert.Equal(t, want, payloads[event.Usage](h.log.stored)[0].Model, label)
	}
}

func skill(name, extra string) string {
	return "---\nname: " + name + "\ndescription: About " + name + "\n" + extra + "---\nThe " + name + " steps."
}

func TestSkillsArePreloadedForTheirAgentAloneOrLoadedOnDemand(t *testing.T) {
	loadBoth := mt.Together(mt.Call("skill", mt.Args{"skill": "lazy"}), mt.Call("skill", mt.Args{"skill": "manual"}))
	h := newHarness(
		t, model.Anthropic, loadBoth, delegate("general-purpose", "Help"), done,
	).configure(map[string]string{
		".github/agents/a.md":            profile("skills: [eager]"),
		".github/skills/eager/SKILL.md":  skill("eager", ""),
		".github/skills/lazy/SKILL.md":   skill("lazy", ""),
		".github/skills/manual/SKILL.md": skill("manual", "disable-model-invocation: true\n"),
	}).
		as("a")
	h.server.Script("Help", done)
	h.outcome()
	main := h.last("Do the task")
	assert.Contains(t, main.System, "The eager steps.")
	assert.NotContains(t, main.System, "The lazy steps.")
	assert.Contains(t, main.ToolResults()[0], "The lazy steps.")
	assert.Contains(t, main.ToolResults()[1], "no skill named")
	assert.NotContains(t, h.last("Help").System, "The eager steps.")

	h.server.Script("Do the task", done, done, done, done)
	h.log.send("/manual now")
	h.outcome()
	assert.Contains(t, h.lastRequest().LastUserMessage(), "The manual steps.")
}

func TestInstructionsForAFileComeOnceWithItsResult(t *testing.T) {
	view := func(path string) mt.Step { return mt.Call("view", mt.Args{"path": path}) }
	files := map[string]string{
		"AGENTS.md": "Root rule.", "web/AGENTS.md": "Web rule.", "web/a.ts": "a", "web/b.ts": "b", "c.go": "c",
		".github/instructions/ts.instructions.md": "---\napplyTo: '**/*.ts'\n---\nScript rule.",
	}
	steps := []mt.Step{view("c.go"), view("web/a.ts"), mt.Once(mt.Fail(401), view("web/b.ts")), done}
	h := newHarness(t, model.OpenAI, steps...).configure(files)
	_, err := h.run()
	require.Error(t, err)
	h.outcome()
	last := h.lastRequest()
	assert.Contains(t, last.System, "Root rule.")
	assert.NotContains(t, last.System+last.ToolResults()[0]+last.ToolResults()[2], "Script rule.")
	assert.Regexp(t, `(?s)Script rule.*Web rule`, last.ToolResults()[1])

	h = newHarness(t, model.OpenAI, view("web/a.ts"), done).configure(files)
	h.NoInstructions = true
	h.outcome()
	assert.False(t, strings.Contains(string(h.lastRequest().Body), " rule."))
}
