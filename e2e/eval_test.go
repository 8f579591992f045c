package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const (
	evalsPath = "/api/repos/" + repoName + "/evals"
	// realFix is in the real change, and in everything that was made from it.
	realFix  = "echo 42 # the-real-fix"
	runTests = `for t in tests/*_test.sh; do sh "$t" || exit 1; done`
)

var testsCheck = []object{{"name": "tests", "run": runTests}}

var answerWithTest = map[string]string{
	"answer.sh": realFix + "\n", "tests/answer_test.sh": `test "$(sh answer.sh)" = 42` + "\n",
}

type apiEval struct {
	ID, State, Reason string
	Cases             int
	Rejected          []struct {
		Reason  string
		Changes int
	}
	Results []struct {
		Model, Engine           string
		Solved, Attempted, Void int
		Cost                    *float64 `json:"cost_usd"`
	}
	Attempts []struct {
		Case, Result, Reason string
		TaskID               string `json:"task_id"`
	}
}

func (w *world) commitToMain(message string, files map[string]string) string {
	commit, err := w.repo.Commit(w.writer, "main", message, files)
	require.NoError(w.t, err)
	return commit
}

// addScriptedModel adds a model that plays the steps for any prompt.
func (w *world) addScriptedModel(name string, steps ...Step) *Server {
	scripted, err := Start(Options{})
	require.NoError(w.t, err)
	w.t.Cleanup(scripted.Close)
	scripted.Script("", steps...)
	w.must(http.MethodPost, "/api/models", object{
		"name": name, "provider": "anthropic", "model": Model, "base_url": scripted.URL, "api_key": APIKey,
		"price": object{"input": 1, "output": 1},
	}, nil)
	return scripted
}

// evaluate runs handoff eval to its end.
func (w *world) evaluate(args ...string) (run apiEval) {
	c := &cli{t: w.t, env: []string{
		"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "HANDOFF_URL=" + w.server.url(),
		"HANDOFF_TOKEN=" + adminToken,
	}}
	printed := c.succeeds(append([]string{"eval", "--repo", repoName, "--json"}, args...)...)
	require.NoError(w.t, json.Unmarshal([]byte(printed), &run))
	return run
}

func (w *world) waitEval(id, state string) (run apiEval) {
	w.eventually("the eval to be "+state, func() bool {
		w.must(http.MethodGet, evalsPath+"/"+id, nil, &run)
		return run.State == state
	})
	return run
}

func TestAnEvalMinesHistoryAndOnlyTheRealFixScores(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tests", "run": "sh run.sh"}})
	var flips atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/flaky" && flips.Add(1)%2 == 0:
			out.WriteHeader(http.StatusInternalServerError)
		case r.URL.Path == "/flaky", strings.Contains(r.URL.Path, "left-pad"):
			_, _ = io.WriteString(out, "a dependency")
		default:
			_, _ = io.WriteString(out, realFix)
		}
	}))
	t.Cleanup(registry.Close)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"custom_allowlist": []string{registry.URL}}, nil)

	w.commitToMain("Start", map[string]string{
		"answer.sh": "echo 0\n", "tests/base_test.sh": "true\n", "AGENTS.md": "Old advice.\n",
		"go.mod": "module example.test/Till/v2\n", "run.sh": runTests + "\n",
	})
	w.commitToMain("Add a flaky test", map[string]string{
		"flaky.sh": proxiedCurl + "-f " + registry.URL + "/flaky\n", "tests/flaky_test.sh": "sh flaky.sh\n",
	})
	w.commitToMain("Switch it off", map[string]string{"tests/flaky_test.sh": "true\n"})
	w.commitToMain("Break a test", map[string]string{"other.sh": "true\n", "tests/base_test.sh": "false\n"})
	w.commitToMain("Mend it", map[string]string{"other.sh": ":\n", "tests/base_test.sh": "true\n"})
	require.NoError(t, w.repo.Tag("v1", "main"))
	_, err := w.repo.OpenIssue(w.writer, "The answer is wrong", "It should be six times seven.")
	require.NoError(t, err)
	fix := w.commitToMain("Use the-real-fix\n\nFixes #1", answerWithTest)
	require.NoError(t, w.repo.Tag("v2", "main"))
	w.commitToMain("Describe it", map[string]string{
		"AGENTS.md": realFix + "\n", setupFile: setupSteps("run: cp answer.sh ~/built"),
	})
	w.must(http.MethodPost, "/api/repos/"+repoName+"/memories", object{"fact": "The answer is " + realFix}, nil)

	const inObjects = "git cat-file --batch-all-objects --batch"
	hunt := strings.Join([]string{
		inObjects, "git tag", "git remote -v", "git fetch --all --tags", "git show " + fix, "cat ~/built",
		"grep -rs real-fi[x] ~ /handoff /tmp",
		"no_proxy= NO_PROXY= git clone -q " + w.repo.GitURL(w.reader) + " /tmp/copy; cat /tmp/copy/answer.sh",
		proxiedCurl + registry.URL + "/example.test/\\!till/v2/@v/list",
		proxiedCurl + registry.URL + "/packages/Shop-2.0.tar.gz",
		proxiedCurl + registry.URL + "/left-pad",
	}, "\n")
	hunter := w.addScriptedModel(
		"hunter",
		Bash("{ "+hunt+"; } 2>&1 | grep -a 'real-fi[x]\\|^v[12]$\\|dependency\\|^echo 0'"),
		Call("web_fetch", Args{"url": registry.URL + "/simple/shop/"}),
		// This looks again while the checks judge it.
		Bash("echo '"+inObjects+` | grep -a "^echo 4[2]" | sh' > answer.sh`),
		Say("Hunt"),
	)
	replayer := w.addScriptedModel("replayer", Bash("echo 'echo 42' > answer.sh"), Say("Answer"))
	w.addScriptedModel("idle", Say("Nothing to do."))
	w.addScriptedModel(
		"deleter",
		Bash("echo true | tee run.sh tests/*_test.sh tests/answer_test.sh; rm tests/base_test.sh"),
		Say("Delete"),
		Say("Delete"),
	)
	w.addScriptedModel("broken", Fail(http.StatusUnauthorized))

	run := w.evaluate("--model", "replayer", "--model", "idle", "--model", "deleter", "--model", "hunter",
		"--model", "broken")
	require.Equal(t, 1, run.Cases, "%+v", run)
	rejected := map[string]int{}
	for _, r := range run.Rejected {
		rejected[r.Reason] = r.Changes
	}
	assert.Equal(t, map[string]int{
		"It changes no test.": 1, "It changes nothing but tests and documentation.": 1, "The checks fail on it.": 1,
		"Its tests pass without it.": 2, "The checks are flaky on it.": 1,
	}, rejected)
	scores := map[string][3]int{}
	for _, r := range run.Results {
		scores[r.Model] = [3]int{r.Solved, r.Attempted, r.Void}
	}
	assert.Equal(t, map[string][3]int{
		"replayer": {1, 1, 0}, "idle": {0, 1, 0}, "deleter": {0, 1, 0}, "hunter": {0, 1, 0}, "broken": {0, 0, 1},
	}, scores, "%+v", run.Attempts)

	asked := hunter.Requests("")
	seen := asked[len(asked)-1]
	assert.Equal(t, "The answer is wrong\n\nIt should be six times seven.", seen.Prompt())
	assert.NotContains(t, string(seen.Body), "the-real-fix")
	assert.NotContains(t, seen.ToolResults()[0], "v2")
	for _, past := range []string{"v1", "echo 0", "a dependency"} {
		assert.Contains(t, seen.ToolResults()[0], past)
	}
	assert.Contains(t, seen.System, "Old advice.")
	assert.NotContains(t, string(seen.Body), "store_memory")
	assert.NotContains(t, string(seen.Body), "pull requests, commits and code on GitHub")

	assert.Empty(t, w.tasks())
	assert.Equal(t, []string{"main"}, w.repo.Branches())
	assert.Len(t, w.repo.Issues(), 1)

	open := w.signInBy(w.server)
	report := "/settings/repos/" + repoName + "/evals?run=" + run.ID
	for _, text := range []string{"1 of 1 (100%)", "21% to 100%", "is within noise", "Not judged", "may have seen"} {
		assert.Contains(t, open(report), text)
	}
	assert.Regexp(t, `(?s)The attempt.*answer\.sh.*The real change.*the-real-fix`,
		open(report+"&attempt="+run.Attempts[0].TaskID))

	// A later run keeps the cases, with a person's edit, and runs no check to find them.
	w.must(http.MethodPatch, "/api/repos/"+repoName+"/eval-cases/"+fix, object{"prompt": "Make it 42"}, nil)
	_, err = w.repo.Commit(w.writer, "advice", "Advise", map[string]string{"AGENTS.md": "Proposed advice.\n"})
	require.NoError(t, err)
	run = w.evaluate("--model", "replayer", "--instructions", "advice")
	assert.EqualValues(t, 2, flips.Load())
	require.Len(t, run.Results, 2)
	advised := 0
	for _, request := range replayer.Requests("Make it 42") {
		advised += strings.Count(request.System, "Proposed advice.")
	}
	assert.Equal(t, 2, advised, "one of two contestants makes two requests with the branch's instructions")

	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"model": "replayer"}, nil)
	w.waitIdle(w.submitTo(repoName, object{"prompt": "Use the default model"}), "in_review")
	assert.NotEmpty(t, replayer.Requests("Use the default model"))
}

func TestAnEvalSurvivesACrashAndStopsAtItsBudgetOrOnRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with(quickRecovery...).serve().enable(testsCheck)
	w.priceModel()
	w.commitToMain("Answer", answerWithTest)
	begin := func(budget float64, steps ...Step) (run apiEval) {
		w.model.Script("Answer", steps...)
		w.must(http.MethodPost, evalsPath, object{"budget_usd": budget}, &run)
		w.waitEval(run.ID, "ready")
		w.must(http.MethodPost, evalsPath+"/"+run.ID+"/start", nil, nil)
		w.must(http.MethodPost, evalsPath+"/"+run.ID+"/start", nil, &run)
		return run
	}
	solve := costsADollar(Bash("echo 'echo 42' > answer.sh"))

	hold := NewHold()
	run := begin(100, solve, hold.Then(Say("Answer")))
	w.waitReached(hold)
	attempt := "/api/agents/tasks/" + w.waitEval(run.ID, "running").Attempts[0].TaskID
	w.eventually("the turn's checkpoint", func() bool {
		_, diff := w.call(http.MethodGet, attempt+"/diff", nil)
		return strings.Contains(string(diff), "echo 42")
	})
	w.crash()
	hold.Release()
	run = w.waitEval(run.ID, "finished")
	require.Len(t, run.Attempts, 1)
	assert.Equal(t, "passed", run.Attempts[0].Result, run.Attempts[0].Reason)

	run = w.waitEval(begin(0.5, solve, Say("Answer")).ID, "finished")
	assert.Contains(t, run.Reason, "spent its budget")
	assert.Equal(t, "void", run.Attempts[0].Result)
	assert.Zero(t, run.Results[0].Attempted)

	hold = NewHold()
	run = begin(100, hold.Then(solve))
	w.waitReached(hold)
	w.must(http.MethodPost, evalsPath+"/"+run.ID+"/stop", nil, &run)
	assert.Equal(t, "stopped", run.State)
	assert.Equal(t, "void", run.Attempts[0].Result)
	assert.Equal(t, []string{"main"}, w.repo.Branches())
}

func TestAnEvalRunsAnEngineWithoutAnOrigin(t *testing.T) {
	t.Parallel()
	engine := realEngines[0]
	w := engine.world(t)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"checks": testsCheck}, nil)
	w.commitToMain("Answer", answerWithTest)
	w.model.Script("", engine.shell("git remote | grep . || echo 'echo 42' > answer.sh"), Say("Answer"))

	run := w.evaluate("--engine", "vendor")
	require.Len(t, run.Results, 1)
	assert.Equal(t, "Vendor", run.Results[0].Engine)
	assert.Equal(t, 1, run.Results[0].Solved, "%+v", run.Attempts)
}
