package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const setupFile = ".github/workflows/copilot-setup-steps.yml"

// setupSteps returns a workflow with a checkout and those steps.
func setupSteps(steps ...string) string {
	const header = "on: workflow_dispatch\njobs:\n  copilot-setup-steps:\n    runs-on: ubuntu-latest\n    steps:\n" +
		"      - uses: actions/checkout@v6\n      - "
	return header + strings.Join(steps, "\n      - ") + "\n"
}

// install is a setup step that puts a tool on the PATH. The tool prints the lock file that the step saw, whether the
// step had the secret, and a random number that identifies the run.
const install = `run: |
          mkdir -p ~/bin deps
          echo "echo $(cat deps.lock) ${NPM_TOKEN:+with-secret} $RANDOM$RANDOM" > ~/bin/installed
          chmod +x ~/bin/installed
          echo dep > deps/lib
          echo "$HOME/bin" >> "$GITHUB_PATH"
          echo MODE=ready >> "$GITHUB_ENV"`

// ask runs a task whose agent runs one command, and returns its ID and what the command printed.
func (w *world) ask(prompt, command string) (id, output string) {
	w.t.Helper()
	id = w.submit(prompt, Bash(command), Say("Done."))
	w.waitIdle(id, "in_review")
	output, _, _ = strings.Cut(w.model.Requests(prompt)[1].LastToolResult(), "\n")
	return id, output
}

func TestSetupRunsOnceUntilWhatItDependsOnChanges(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tools", "run": `installed && test "$MODE" = ready && grep dep deps/lib`}})
	w.setSecret("NPM_TOKEN", "first-secret-value")
	w.push("main", map[string]string{setupFile: setupSteps(install), "deps.lock": "v1"})
	var together []string
	for i := range 3 {
		step := Bash("installed; echo $MODE; echo 'echo mine' > ~/bin/installed; rm -r deps; echo 3 > price.txt")
		together = append(together, w.submit(fmt.Sprint("Together ", i), step, Say("Done.")))
	}
	for _, id := range together {
		done := w.waitIdle(id, "in_review")
		assert.True(t, done.Evidence.Verified)
		files, err := w.repo.Files(done.HeadRef)
		require.NoError(t, err)
		assert.NotContains(t, files, "deps/lib")
	}

	w.push("main", map[string]string{"price.txt": "2\n", "notes/new.txt": "new\n"})
	warm, first := w.ask("After a commit", "echo $(installed) at $(cat price.txt)")
	assert.Contains(t, w.model.Requests("After a commit")[0].Messages[0].Text, `[".github/" "notes/" "check.sh"`)
	first, isAtNewCommit := strings.CutSuffix(first, " at 2")
	assert.True(t, isAtNewCommit)
	assert.Contains(t, first, "v1 with-secret")
	assert.Empty(t, loggedEvents[event.SetupStepStarted](w, warm))
	for i := range together {
		assert.Contains(t, w.model.Requests(fmt.Sprint("Together ", i))[1].LastToolResult(), first+"\nready")
	}

	w.push("main", map[string]string{"deps.lock": "v2"})
	_, second := w.ask("After a lock file", "installed")
	assert.Contains(t, second, "v2 with-secret")
	w.setSecret("NPM_TOKEN", "second-secret-value")
	_, third := w.ask("After a secret", "installed")
	assert.NotEqual(t, second, third)
}

func TestOtherLockFilesInstallWithTheAgentsSecrets(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tools", "run": "installed | grep -E '^v3 with-secret [0-9]+$'"}})
	w.setSecret("NPM_TOKEN", "the-secret-value")
	w.push("main", map[string]string{setupFile: setupSteps(install), "deps.lock": "v1"})
	w.push("topic",
		map[string]string{setupFile: setupSteps("run: echo not the default branch's; exit 1"), "deps.lock": "v2"})
	w.model.Script("On a branch", Bash("installed; echo v3 > deps.lock"), Say("Done."))
	done := w.waitIdle(w.submitTo(repoName, object{"prompt": "On a branch", "base_ref": "topic"}), "in_review")
	assert.Regexp(t, `^v2 with-secret \d+`, w.model.Requests("On a branch")[1].LastToolResult())
	assert.True(t, done.Evidence.Verified, "the check ran with the agent's lock file installed")

	_, output := w.ask("On main", "installed")
	assert.Contains(t, output, "v1 with-secret")
}

func TestNoSecretStaysInTheEnvironment(t *testing.T) {
	w := usualWorld(t, nil)
	w.setSecret("NPM_TOKEN", "the-secret-value")
	w.push("main", map[string]string{setupFile: setupSteps(`run: |
          echo "token=${{ secrets.NPM_TOKEN }}" | tee ~/.npmrc
          printf 'user:%s' "$NPM_TOKEN" | base64 > auth
          echo "COPY=$NPM_TOKEN" >> "$GITHUB_ENV"
          minted=$(echo minted | sha1sum | cut -c1-40)
          echo "::add-mask::$minted"
          echo "MINTED=$minted" >> "$GITHUB_ENV"
          echo "[${{ github.token }}]" > ~/token`)})
	id, output := w.ask("Look around", "echo $(ls -A ~/.npmrc auth 2>/dev/null) [$COPY] $(cat ~/token)")
	assert.Equal(t, "[] []", output, "a machine user's token can write, so the steps get none")
	_, minted := w.ask("Use the token from the kept environment", "echo ${#MINTED} $MINTED")
	assert.Equal(t, "40 ***", minted)
	assert.Contains(t, w.log(id), ".npmrc")
	assert.NotContains(t, w.log(id), "the-secret-value")
}

func TestAFailedSetupIsReportedAndIsNotCached(t *testing.T) {
	w := usualWorld(t, nil)
	w.push("main", map[string]string{
		setupFile: setupSteps("run: touch ~/first", "{name: Install, run: 'echo no such package; exit 1'}",
			"run: touch ~/last"),
	})
	id, output := w.ask("Fix the price", "echo $(cd; ls first last 2>/dev/null); echo 3 > price.txt")
	assert.Equal(t, "first", output)
	assert.Contains(t, w.model.Requests("Fix the price")[0].System, "no such package")
	var task struct {
		Evidence struct{ Flags []struct{ Kind string } }
	}
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &task)
	require.Len(t, task.Evidence.Flags, 1)
	assert.Equal(t, "setup_failed", task.Evidence.Flags[0].Kind)
	w.eventually("the description",
		func() bool { return strings.Contains(w.repo.PullRequests()[0].Body, "“Install” failed") })

	again, _ := w.ask("Again", "true")
	assert.NotEmpty(t, loggedEvents[event.SetupStepStarted](w, again))
}

func TestActionsAreFetchedByRefAndHooksGetTheirTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_SHARED_REPOSITORIES=tools/*").serve().enable(nil)
	action, err := w.github.AddRepo(githubtest.RepoConfig{
		Name: "tools/setup-greet", Access: map[string]githubtest.Permission{"machine": githubtest.Read},
		Files: map[string]string{
			"greet": "#!/bin/sh\necho hello\n",
			"action.yml": "runs:\n  using: composite\n  steps:\n    - shell: bash\n      run: |\n" +
				"        install -D \"$GITHUB_ACTION_PATH/greet\" ~/g/greet; echo ~/g >> \"$GITHUB_PATH\"\n",
		},
	})
	require.NoError(t, err)
	require.NoError(t, action.Tag("v1", "main"))
	w.push("main", map[string]string{
		setupFile: setupSteps("uses: tools/setup-greet@v1"),
		".github/hooks/greet.json": `{"version": 1, "hooks": {
			"preToolUse": [{"type": "command", "bash": "greet >/dev/null"}]}}`,
	})
	_, output := w.ask("Greet", "greet")
	assert.Equal(t, "hello", output)
}
