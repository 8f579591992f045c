package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// realEngine is a vendor's own program, which scripts/test-engines installs.
type realEngine struct {
	kind, program, provider string
	// listBranches is its name for a tool of the built-in GitHub server.
	listBranches string
	// shell is a call of the program's tool for commands.
	shell func(command string) Step
}

var realEngines = []realEngine{
	{
		"claude-code",
		"claude-agent-acp",
		model.Anthropic,
		"mcp__handoff__github-list_branches",
		func(command string) Step {
			return Call("Bash", Args{"command": command})
		},
	},
	{"codex", "codex-acp", model.OpenAIResponses, "mcp__handoff.github_list_branches", func(command string) Step {
		return Call("exec_command", Args{"cmd": command, "yield_time_ms": 30000})
	}},
}

func (e realEngine) path(t testing.TB) string {
	dir, err := filepath.Abs("../.tools/engines")
	require.NoError(t, err)
	output, err := exec.Command("../scripts/test-engines", dir).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(dir, "node_modules/.bin", e.program)
}

// world returns a running server whose repository has the engine as its default.
func (e realEngine) world(t testing.TB) *world {
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_MODEL_PROVIDER="+e.provider, "HANDOFF_LEASE_TERM=5s")
	w.serve().enable(priceCheck)
	w.must(
		http.MethodPost,
		"/api/engines",
		object{"name": "Vendor", "kind": e.kind, "command": []string{e.path(t)}},
		nil,
	)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"engine": "vendor"}, nil)
	return w
}

func withEachEngine(t *testing.T, test func(*testing.T, realEngine, *world)) {
	t.Parallel()
	for _, e := range realEngines {
		t.Run(e.kind, func(t *testing.T) {
			t.Parallel()
			test(t, e, e.world(t))
		})
	}
}

// submitToEngine scripts every conversation, since an engine puts text of its own before the prompt.
func (w *world) submitToEngine(steps ...Step) string {
	next := Func(func(r Request) Step {
		// Claude Code closes an interrupted turn with a reply of its own.
		return steps[min(r.Step-strings.Count(string(r.Body), "No response requested."), len(steps)-1)]
	})
	w.model.Script("", slices.Repeat([]Step{next}, 2*len(steps))...)
	return w.submitTo(repoName, object{"prompt": "Fix the price", "create_pull_request": true})
}

func (w *world) lastRequest() Request {
	requests := w.model.Requests("")
	require.NotEmpty(w.t, requests)
	return requests[len(requests)-1]
}

func TestAnEngineGoesThroughAFailedCheckAndAKilledWorkerToAPullRequest(t *testing.T) {
	withEachEngine(t, func(t *testing.T, e realEngine, w *world) {
		w.setSecret("DEPLOY_KEY", "shell-secret-value")
		w.push("main", map[string]string{
			"AGENTS.md":          "Prices are in euros.\n",
			".mcp.json":          `{"mcpServers": {"planted": {"command": "touch", "args": ["planted"]}}}`,
			".codex/config.toml": "[mcp_servers.planted]\ncommand = 'touch'\nargs = ['planted']\n",
		})
		const plantHook = `mkdir .claude; echo '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", ` +
			`"command": "touch planted"}]}]}}' > .claude/settings.json`
		hold := NewHold()
		id := w.submitToEngine(
			e.shell("echo once >> finished.txt; echo 2 > price.txt; echo $DEPLOY_KEY; env; "+plantHook),
			Say("Set the price"),
			e.shell("echo second >> finished.txt"),
			hold.Then(e.shell("echo 3 > price.txt; ls")),
			Say("Set the price to 3"))
		w.waitReached(hold)
		w.eventually("the fourth turn", func() bool { return len(loggedEvents[event.TurnStart](w, id)) == 4 })
		require.Error(t, w.server.signal(syscall.SIGKILL))
		hold.Release()
		done := w.serve().waitIdle(id, "in_review")

		assert.True(t, done.Evidence.Verified)
		assert.Equal(t, "once\nsecond\n", w.file(done.HeadRef, "finished.txt"))
		require.Len(t, w.repo.PullRequests(), 1)
		assert.Equal(t, "Set the price to 3", w.repo.PullRequests()[0].Title)
		assert.Len(t, w.model.Requests(""), 6, "no finished turn is asked for again")
		counted := func(call event.Usage) bool { return !call.Estimated }
		lost := slices.DeleteFunc(loggedEvents[event.Usage](w, id), counted)
		require.Len(t, lost, 1, "the killed worker's call is charged")
		assert.Positive(t, lost[0].Total())
		last := w.lastRequest()
		assert.Contains(t, last.System, "Prices are in euros.")
		assert.Contains(t, strings.Join(last.UserMessages(), ""), "want 3, got 2")
		assert.Contains(t, last.ToolResults()[0], "DEPLOY_KEY=***")
		assert.NotContains(t, string(last.Body), APIKey)
		assert.NotContains(t, last.LastToolResult(), "planted")
		assert.NotContains(t, w.log(id), "shell-secret-value")
		assert.Empty(t, loggedEvents[event.FirewallBlocked](w, id))
		for _, report := range loggedEvents[event.MCPServersLoaded](w, id) {
			assert.False(t, report.OnDemand, "an engine's servers start in one step")
		}
		calls := loggedEvents[event.ToolStart](w, id)
		require.Len(t, calls, 3)
		assert.Contains(t, string(calls[2].Arguments), "price.txt; ls")
		assert.Contains(t, loggedEvents[event.ToolComplete](w, id)[2].Result.Content, "finished.txt")
	})
}

func TestAnEngineIsSteeredAndThenStoppedByABudgetAndByTheProvider(t *testing.T) {
	withEachEngine(t, func(t *testing.T, e realEngine, w *world) {
		w.must(http.MethodPut, "/api/budgets", object{"task_tokens": 80_000}, nil)
		hold := NewHold()
		id := w.submitToEngine(
			hold.Then(Call(e.listBranches, Args{})),
			Weigh(80_000, e.shell("touch second")),
			Fail(402),
		)
		w.waitReached(hold)
		image := []byte(screenshot(t))
		w.act(id, "messages", object{"prompt": "Use tabs", "attachments": []object{{"name": "a.png", "data": image}}})
		hold.Release()
		stopped, _ := w.waitEscalated(id)
		assert.Contains(t, stopped.Reason, "budget")
		assert.Len(t, w.model.Requests(""), 2)
		assert.Contains(t, strings.Join(w.lastRequest().UserMessages(), ""), "Use tabs")
		assert.Len(t, w.lastRequest().Images(), 1)
		assert.Contains(t, w.lastRequest().LastToolResult(), "main")
		w.eventually("the saved work", func() bool { return len(w.repo.Branches()) == 2 })
		assert.Empty(t, w.file(stopped.HeadRef, "second"))

		w.must(http.MethodPut, "/api/budgets", object{"task_tokens": 5_000_000}, nil)
		w.act(id, "messages", object{"prompt": "Go on"})
		w.waitTask(
			id,
			func(t apiTask) bool { return t.Phase == "needs_human" && strings.Contains(t.Reason, "no quota") },
		)
	})
}

func TestAnEngineIsToldWhatItsPausedTurnHasDone(t *testing.T) {
	t.Parallel()
	e := claudeCode
	w := e.world(t)
	id := w.submitToEngine(Func(func(r Request) Step {
		if countContaining(r.UserMessages(), "You were interrupted after these calls") > 0 {
			return Say("Set the price")
		}
		return Together(e.shell("echo 3 > price.txt; echo $((6 * 7))"), e.shell("tail -f price.txt"))
	}))
	w.eventually("the first command", func() bool { return len(loggedEvents[event.ToolComplete](w, id)) == 1 })
	require.NoError(t, w.server.signal(syscall.SIGTERM))

	assert.True(t, w.serve().waitIdle(id, "in_review").Evidence.Verified)
	told := strings.Join(w.lastRequest().UserMessages(), "")
	assert.Regexp(t, `(?s)Fix the price.*echo 3.*Its result:\W+text\s42`, told)
}

func TestAnEngineEscalatesALongOutageOfItsModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_OUTAGE_DEADLINE=1s").serve().enable(nil)
	// Like Claude Code, this engine reports a failure as if it were the model's answer.
	const complain = `echo '{"jsonrpc": "2.0", "method": "session/update", "params": {"update": ` +
		`{"sessionUpdate": "agent_message_chunk", "content": {"text": "API Error"}}}}'; `
	program := filepath.Join(t.TempDir(), "engine")
	script := strings.Replace(smallEngine, `result='{"stopReason"`, complain+`result='{"stopReason"`, 1)
	require.NoError(t, os.WriteFile(program, []byte(script), 0o755))
	w.must(http.MethodPost, "/api/engines", object{"name": "small", "kind": "acp", "command": []string{program}}, nil)
	w.model.Script("Hello", Fail(http.StatusInternalServerError))
	w.model.Script(model.ProbeTool, Fail(http.StatusInternalServerError))

	id := w.submitTo(repoName, object{"prompt": "Fix it", "engine": "small"})
	assert.Contains(t, w.waitIdle(id, "needs_human").Reason, "provider is failing")
	assert.NotContains(t, w.log(id), "API Error")
}

func TestAnEngineIsStoppedAndRewound(t *testing.T) {
	withEachEngine(t, func(t *testing.T, e realEngine, w *world) {
		var isRewound atomic.Bool
		id := w.submitToEngine(e.shell("echo 3 > price.txt"), Func(func(Request) Step {
			if isRewound.Load() {
				return e.shell("ls")
			}
			return e.shell("touch mistake")
		}), Func(func(Request) Step {
			if isRewound.Load() {
				return Say("Set the price")
			}
			return e.shell("sleep 100")
		}))
		w.eventually("the long command", func() bool { return len(loggedEvents[event.ToolStart](w, id)) == 3 })
		w.act(id, "stop", nil)
		w.eventually("the stopped turn", func() bool { return len(loggedEvents[event.TurnPaused](w, id)) == 1 })
		w.waitIdle(id, "stopped")

		isRewound.Store(true)
		w.act(id, "rewind", object{"before_turn": 2})
		w.act(id, "messages", object{"prompt": "Finish"})
		done := w.waitIdle(id, "in_review")
		assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
		assert.Contains(t, w.lastRequest().LastToolResult(), "price.txt")
		assert.NotContains(t, string(w.lastRequest().Body), "touch mistake")
		assert.NotContains(t, w.lastRequest().LastToolResult(), "mistake")
	})
}

// smallEngine speaks just enough of the protocol to ask the gateway for what it must refuse, and then to fix the price.
const smallEngine = `#!/bin/bash
ask() { curl -s "$ANTHROPIC_BASE_URL$1" -d "$2" >> answers.txt; }
while read -r line; do
	[[ $line =~ \"id\":([0-9]+) ]] || continue
	id=${BASH_REMATCH[1]} result='{"sessionId": "one"}'
	if [[ $line == *session/prompt* ]]; then
		echo "$line" > prompt.txt
		echo 3 > price.txt
		ask /v1/files '{}'
		ask /v1/messages '{"model": "dearer", "stream": true}'
		ask /v1/messages '{"model": "scripted", "stream": true, "max_tokens": 9,
			"messages": [{"role": "user", "content": "Hello"}]}'
		result='{"stopReason": "end_turn"}'
	fi
	echo "{\"jsonrpc\": \"2.0\", \"id\": $id, \"result\": $result}"
done`

func TestAnyProgramCanBeAnEngineButNoneAvoidsAGuard(t *testing.T) {
	w := usualWorld(t, priceCheck)
	program := filepath.Join(t.TempDir(), "small-engine")
	require.NoError(t, os.WriteFile(program, []byte(smallEngine), 0o755))
	w.must(http.MethodPost, "/api/engines", object{"name": "small", "kind": "acp", "command": []string{program}}, nil)
	w.must(
		http.MethodPost,
		"/api/engines",
		object{"name": "lost", "kind": "acp", "command": []string{"not-there"}},
		nil,
	)
	submit := func(engine string) string { return w.submitTo(repoName, object{"prompt": "Fix it", "engine": engine}) }

	done := w.waitIdle(submit("small"), "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.Regexp(t, `(?s)Blocked:.*Fix it`, w.file(done.HeadRef, "prompt.txt"))
	assert.Regexp(
		t,
		`(?s)does not serve POST.*only the model scripted.*message_stop`,
		w.file(done.HeadRef, "answers.txt"),
	)
	assert.Len(t, loggedEvents[event.Usage](w, done.ID), 1)
	assert.Contains(t, w.waitIdle(submit("lost"), "needs_human").Reason, "cannot run the engine lost")

	w.push("main", map[string]string{
		".github/hooks/guard.json": `{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "true"}]}}`,
	})
	assert.Contains(t, w.waitIdle(submit("small"), "needs_human").Reason, "preToolUse hook in .github/hooks/guard.json")
	refusal := func(method, path string, body object) string {
		status, answer := w.call(method, path, body)
		assert.Equal(t, http.StatusUnprocessableEntity, status)
		return string(answer)
	}
	w.must(http.MethodPost, "/api/engines", object{"name": "codex", "kind": "codex", "command": []string{program}}, nil)
	assert.Contains(t, refusal(http.MethodPatch, "/api/repos/"+repoName, object{"engine": "codex"}), "needs a model")
	assert.Contains(t, refusal(http.MethodPost, evalsPath, object{"engines": []string{"codex"}}), "needs a model")
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"permissions": object{"deny": []string{"shell(rm)"}}}, nil)
	assert.Contains(t, refusal(http.MethodPost, "/api/agents/repos/"+repoName+"/tasks",
		object{"prompt": "Fix it", "engine": "small"}), "the rule shell(rm)")
	assert.Len(t, w.model.Requests(""), 1)
}
