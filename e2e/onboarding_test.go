package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const environmentRoute = "/api/repos/" + repoName + "/environment"

func TestDraftedSetupStepsAreRunAsACheck(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tools", "run": `installed && test "$MODE" = ready`}})
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"push_approval": "never", "max_attempts": 3}, nil)
	w.setSecret("NPM_TOKEN", "the-agents-secret")
	w.setSecret("COPILOT_MCP_KEY", "a-servers-secret")
	const noOtherSecret = `run: test -z "$COPILOT_MCP_KEY${{ secrets.COPILOT_MCP_KEY }}${{ github.token }}"`
	draft := func(text string) Step {
		return Bash("mkdir -p .github/workflows; cat > " + setupFile + " <<'END'\n" + text + "END")
	}
	w.model.Script("Write this repository's setup steps",
		draft("jobs: {}\n"), Say("Drafted."),
		draft(setupSteps(`{name: Install, run: 'echo no such package; exit 1'}`)), Say("Corrected."),
		draft(setupSteps(install, noOtherSecret)), Say("Corrected again."))

	var first, second apiTask
	w.must(http.MethodPost, environmentRoute+"/write", nil, &first)
	w.must(http.MethodPost, environmentRoute+"/write", nil, &second)
	assert.Equal(t, first.ID, second.ID)
	done := w.waitIdle(first.ID, "in_review")
	assert.NotNil(t, done.PullRequest)
	assert.True(t, done.Evidence.Verified)
	results := loggedEvents[event.CheckFinished](w, done.ID)
	require.Len(t, results, 4)
	assert.Contains(t, results[0].Output, "copilot-setup-steps")
	assert.Contains(t, results[1].Output, "no such package")
	assert.Contains(t, results[3].Output, "with-secret")
	for i, name := range []string{"Setup steps", "Setup steps", "Setup steps", "tools"} {
		assert.Equal(t, name, results[i].Name)
		assert.Equal(t, i >= 2, results[i].Passed, i)
	}

	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"checks": []object{}}, nil)
	_, output := w.ask("Before the merge", "command -v installed || echo absent")
	assert.Equal(t, "absent", output, "nothing of a draft is cached")

	w.push("main", map[string]string{setupFile: setupSteps(install)})
	status, body := w.call(http.MethodPost, environmentRoute+"/write", nil)
	assert.Equal(t, http.StatusUnprocessableEntity, status)
	assert.Contains(t, string(body), "already has setup steps")
}

func TestADraftThatLacksADependencyIsNotExcusedByTheBase(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tools", "run": "test -f ~/tool"}})
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"push_approval": "never"}, nil)
	id := w.submit("Draft", Bash("mkdir -p .github/workflows; cat > "+setupFile+" <<'END'\n"+
		setupSteps("run: touch ~/other")+"END"), Say("Drafted."), Say("I cannot."))
	w.waitIdle(id, "needs_human")
	request := w.model.Requests("Draft")[2].LastUserMessage()
	assert.Contains(t, request, "these checks failed on it: tools")
	assert.NotContains(t, request, "on the base")
}

func TestABaselinePreparesTheEnvironmentAndStaysOutOfTheList(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tools", "run": "installed"}, {"name": "red", "run": "echo sorry; false"}})
	w.push("main", map[string]string{setupFile: setupSteps(install), "deps.lock": "v1"})
	var started apiTask
	w.must(http.MethodPost, environmentRoute+"/baseline", nil, &started)
	assert.Equal(t, "1 check failed on main.", w.waitIdle(started.ID, "closed").Reason)
	results := loggedEvents[event.CheckFinished](w, started.ID)
	require.Len(t, results, 2)
	assert.Contains(t, results[1].Output, "sorry")
	assert.Empty(t, w.tasks())
	assert.Empty(t, w.repo.Issues())

	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"checks": []object{}}, nil)
	first, output := w.ask("The first task", "installed")
	assert.Equal(t, results[0].Output, output)
	assert.Empty(t, loggedEvents[event.SetupStepStarted](w, first))
}
