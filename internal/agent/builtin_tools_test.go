package agent_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/repoconfig"
)

func (h *harness) denying(rules ...string) {
	deny, err := permission.Parse(rules...)
	require.NoError(h.t, err)
	h.Policy = &permission.Policy{Deny: deny, AllowAllTools: true, AllowAllURLs: true, Root: h.Root}
}

func TestGPTModelsGetApplyPatchUnlessItWouldAvoidAGuard(t *testing.T) {
	allButCreate := func(id agent.ToolID) bool { return id.Name != "create" }
	hooked := func(pattern string) func(*harness) {
		matcher, err := repoconfig.ParseMatcher(pattern)
		require.NoError(t, err)
		return func(h *harness) {
			h.Hooks = &hook.Runner{Hooks: []repoconfig.Hook{{Event: hook.PreToolUse, Matcher: matcher}}}
		}
	}
	for name, c := range map[string]struct {
		change func(*harness)
		want   bool
	}{
		"GPT":            {func(*harness) {}, true},
		"a hook on bash": {hooked("bash"), true},
		"a hook on edit": {hooked("edit"), false},
		"a hook on all":  {hooked(""), false},
		"Claude":         {func(h *harness) { h.Models[0].AtProvider = "claude-sonnet-5-5" }, false},
		"no create":      {func(h *harness) { h.Offer = allButCreate }, false},
	} {
		h := newHarness(t, model.OpenAI, modeltest.Say("Done."))
		h.Models[0].AtProvider = "openai/GPT-6.1-sol"
		c.change(h)
		h.outcome()
		isPatch := func(offered model.Tool) bool { return offered.Name == tool.ApplyPatch }
		assert.Equal(t, c.want, slices.ContainsFunc(h.lastRequest().Tools, isPatch), name)
	}
}

func TestRulesCoverEachFileOfAPatchAndEachFetch(t *testing.T) {
	patch := "*** Begin Patch\n*** Add File: free\n+a\n*** Add File: locked/file\n+b\n*** End Patch"
	h := newHarness(t, model.OpenAI, modeltest.Call(tool.ApplyPatch, modeltest.Args{"input": patch}),
		modeltest.Call(tool.WebFetch, modeltest.Args{"url": "https://Docs.Site.test/page"}), modeltest.Say("Done."))
	h.Models[0].AtProvider = "gpt-6.1-sol"
	h.denying("write(locked)", "url(*.site.test)")
	h.outcome()
	results := h.lastRequest().ToolResults()
	assert.Contains(t, results[0], "The rule write(locked) denies")
	assert.Contains(t, results[1], "The rule url(*.site.test) denies")
	assert.NoFileExists(t, filepath.Join(h.Root, "free"))
}

func TestTheFirstMessageDescribesTheSurroundingsOnce(t *testing.T) {
	h := newHarness(t, model.Anthropic, modeltest.Say("Done."), modeltest.Say("Done again."))
	h.Surroundings = true
	h.denying("read(private)")
	for _, dir := range []string{"src", "private", ".git"} {
		require.NoError(t, os.Mkdir(filepath.Join(h.Root, dir), 0o755))
	}
	require.NoError(t, os.WriteFile(filepath.Join(h.Root, "go.mod"), nil, 0o644))
	h.outcome()
	first := h.lastRequest().Messages[0].Text
	assert.Regexp(t, `^Do the task\n\n<surroundings>\nDate: 2\d{3}-\d\d-\d\d\nPlatform: `+runtime.GOOS+
		`/.*\nOn the PATH: .*\bgo\b.*\nIn the working directory: \["src/" "go.mod"\]\n</surroundings>$`, first)

	h.log.send("Once more")
	h.outcome()
	assert.Equal(t, first+"Once more", strings.Join(h.lastRequest().UserMessages(), ""))
}
