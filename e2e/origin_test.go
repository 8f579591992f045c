package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestSetupTheAgentAndChecksFetchAndEachResumeSeesTheBase(t *testing.T) {
	w := usualWorld(t, []object{{"name": "diff", "run": "git fetch origin main && ! git diff --quiet main...HEAD"}})
	w.push("main", map[string]string{
		setupFile: setupSteps("run: git fetch --prune --unshallow && git ls-remote origin main > ~/from-setup"),
	})
	const prompt = "Follow the base"
	look := Bash("echo $(git show origin/main:helper.txt main:helper.txt)")
	id := w.submit(prompt,
		Bash("git fetch -q && cut -f2 ~/from-setup && git rev-parse --is-shallow-repository && echo 3 > price.txt"),
		Say("Set the price"), look, Say("Seen."), look, Say("Seen again."))
	require.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
	assert.Contains(t, w.model.Requests(prompt)[1].LastToolResult(), "refs/heads/main\nfalse")

	w.push("main", map[string]string{"helper.txt": "helper\n"})
	for _, message := range []string{"Look", "Look again"} {
		w.act(id, "messages", object{"prompt": message})
		w.waitIdle(id, "in_review")
		requests := w.model.Requests(prompt)
		last := requests[len(requests)-1]
		assert.Contains(t, last.LastToolResult(), "helper helper")
		assert.Equal(t, 1, strings.Count(strings.Join(last.UserMessages(), "\n"), "The base branch has moved"))
	}
}
