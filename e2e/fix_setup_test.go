package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestFixingTheSetupFixesItsTasksWithoutTheModel(t *testing.T) {
	for name, fix := range map[string]map[string]string{
		"in the workflow": {setupFile: setupSteps("run: touch ~/tool")},
		"in its script":   {"install.sh": "touch ~/tool; test ! -f deps.lock || touch ~/deps"},
	} {
		t.Run(name, func(t *testing.T) {
			const check = "test -f ~/tool; test ! -f deps.lock || test -f ~/deps"
			w := usualWorld(t, []object{{"name": "test", "run": check}})
			w.push("main", map[string]string{
				setupFile:    setupSteps("{name: Install, run: sh install.sh}"),
				"install.sh": "echo no such package; exit 1",
			})
			first := w.submit("First", Bash("echo 3 > price.txt"), Say("Done."))
			second := w.submit("Second", Bash("echo 4 > price.txt; echo v2 > deps.lock"), Say("Done."))
			stuck, issue := w.waitEscalated(first)
			assert.Contains(t, stuck.Escalation.Reason, "“Install” failed")
			assert.Contains(t, issue.Title, "broken setup")
			assert.Contains(t, issue.Body, "fix the setup")
			assert.Contains(t, issue.Body, "no such package")
			_, sameIssue := w.waitEscalated(second)
			assert.Equal(t, issue.Number, sameIssue.Number)

			w.push("main", fix)
			w.act(first, "retry", nil)
			done := w.waitIdle(first, "in_review")
			assert.True(t, done.Evidence.Verified)
			assert.Equal(t, stuck.HeadSHA, done.HeadSHA)
			assert.Len(t, w.model.Requests("First"), 2)
			assert.LessOrEqual(t, strings.Count(w.log(first), "This branch has older files"), 1)

			if fix["install.sh"] != "" { // The second task's own dependencies run its old copy of the script.
				w.act(second, "retry", nil)
				updated := w.waitTask(second, func(t apiTask) bool { return t.Phase == "in_review" })
				assert.True(t, updated.Evidence.Verified)
				var shown struct {
					Evidence struct{ Flags []struct{ Kind string } }
				}
				w.must(http.MethodGet, "/api/agents/tasks/"+second, nil, &shown)
				assert.NotContains(t, fmt.Sprint(shown), "setup_failed")
			}
			assert.Len(t, w.model.Requests("Second"), 2)
		})
	}
}

func TestAnAgentMendsTheSetupThatItBroke(t *testing.T) {
	w := usualWorld(t, []object{{"name": "test", "run": "true"}})
	w.push("main", map[string]string{
		setupFile: setupSteps(
			`{name: Install, run: 'grep -q good deps.lock || { echo "no $(cat deps.lock)"; exit 1; }'}`,
		),
		"deps.lock": "good",
	})
	id := w.submit("Upgrade", Bash("echo left-pad > deps.lock"), Say("Done."),
		Bash("echo good too > deps.lock"), Say("Mended."))
	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	requests := w.model.Requests("Upgrade")
	require.Len(t, requests, 4)
	assert.Contains(t, requests[2].LastUserMessage(), "“Install” failed")
	assert.Contains(t, requests[2].LastUserMessage(), "no left-pad")
}

func TestARerunKeepsWhatItWroteWithASecretAndPublishesNoneOfIt(t *testing.T) {
	w := usualWorld(t, []object{{"name": "test", "run": `grep -q "$NPM_TOKEN" ~/.npmrc auth && test -n "$COPY"`}})
	w.setSecret("NPM_TOKEN", "the-secret-value")
	w.setSecret("COPILOT_MCP_KEY", "only-for-the-servers")
	w.push("main", map[string]string{"deps.lock": "v1", setupFile: setupSteps(`run: |
          cat deps.lock
          test -z "$COPILOT_MCP_KEY${{ secrets.COPILOT_MCP_KEY }}"
          echo "${{ secrets.NPM_TOKEN }}" | tee ~/.npmrc auth
          echo "COPY=$NPM_TOKEN" >> "$GITHUB_ENV"`)})
	w.push("topic", map[string]string{"deps.lock": "v2"})
	w.model.Script("Upgrade", Bash("cat auth; echo v3 > deps.lock"), Say("Done."))
	done := w.waitIdle(w.submitTo(repoName, object{"prompt": "Upgrade", "base_ref": "topic"}), "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.NotContains(t, w.log(done.ID), "the-secret-value")
	files, err := w.repo.Files(done.HeadRef)
	require.NoError(t, err)
	assert.NotContains(t, files, "auth")

	_, output := w.ask("On main", "ls ~/.npmrc auth 2>/dev/null | wc -l")
	assert.Equal(t, "0", output)
}

func TestAServiceThatCannotBePulledCostsNoRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	w.withRegistry()
	w.serve().enable([]object{{"name": "test", "run": "false"}})
	w.push("main", map[string]string{setupFile: setupSteps("run: 'true'") + "    services: {db: 'absent:1'}\n"})
	stuck, _ := w.waitEscalated(w.submit("Fix", Bash("echo 3 > price.txt"), Say("Done.")))
	assert.Contains(t, stuck.Escalation.Reason, "The service db did not start")
	assert.Len(t, w.model.Requests("Fix"), 2)
}

func TestAFollowUpGetsTheNewestRules(t *testing.T) {
	w := usualWorld(t, nil)
	id := w.submit("Fix", Bash("echo 3 > price.txt; touch ~/mine"), Say("Done."),
		Bash("ls ~/mine"), Bash("touch forbidden"), Say("Done."))
	w.waitIdle(id, "in_review")
	w.push("main", map[string]string{
		"AGENTS.md": "Prices are in cents.",
		".github/hooks/guard.json": `{"version": 1, "hooks": {"preToolUse": [
			{"type": "command", "bash": "if grep -q forbidden; then echo Not that file >&2; exit 2; fi"}]}}`,
	})
	w.act(id, "messages", object{"prompt": "Again"})
	w.waitIdle(id, "in_review")
	requests := w.model.Requests("Fix")
	require.Len(t, requests, 5)
	assert.Contains(t, requests[2].System, "Prices are in cents.")
	assert.Contains(t, requests[3].LastToolResult(), "/handoff/home/mine\n", "the workspace is kept")
	assert.Contains(t, requests[4].LastToolResult(), "Not that file")
}
