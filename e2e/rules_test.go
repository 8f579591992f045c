package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func (w *world) push(branch string, files map[string]string) {
	_, err := w.repo.Commit(w.writer, branch, "By a person", files)
	require.NoError(w.t, err)
}

func profile(prompt string) string { return "---\ndescription: Helps\ntools: [read]\n---\n" + prompt }

func TestTheLowestLevelsProfileWinsAndIsReadAgainOnAMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_ENTERPRISE_ORG=corp").serve().enable(nil)
	for name, files := range map[string]map[string]string{
		"acme/.github":         {"agents/a.md": profile("ORG"), "agents/b.md": profile("ORG")},
		"corp/.github-private": {"agents/b.md": profile("CORP"), "agents/c.md": profile("CORP")},
	} {
		_, err := w.github.AddRepo(githubtest.RepoConfig{
			Name:   name,
			Files:  files,
			Access: map[string]githubtest.Permission{"machine": githubtest.Read},
		})
		require.NoError(t, err)
	}
	w.push("main", map[string]string{".github/agents/a.agent.md": profile("REPO"), "AGENTS.md": "MAIN RULE"})
	w.push("other", map[string]string{".github/agents/a.agent.md": profile("BRANCH"), "AGENTS.md": "BRANCH RULE"})
	w.model.Script("", Say("Done."), Say("Again."))

	ids := map[string]string{}
	for agent, level := range map[string]string{"a": "REPO", "b": "ORG", "c": "CORP"} {
		ids[agent] = w.submitTo(repoName, object{"prompt": "As " + agent, "custom_agent": agent, "base_ref": "other"})
		w.waitIdle(ids[agent], "in_review")
		request := w.model.Requests("As " + agent)[0]
		assert.Regexp(t, "(?s)MAIN RULE.*"+level, request.System)
		assert.Len(t, request.Tools, 1)
	}
	w.push("main", map[string]string{".github/agents/a.agent.md": profile("NEWER")})
	w.act(ids["a"], "messages", object{"prompt": "More"})
	w.waitIdle(ids["a"], "in_review")
	assert.Contains(t, w.model.Requests("As a")[1].System, "NEWER")

	status, answer := w.call(http.MethodPost, "/api/agents/repos/"+repoName+"/tasks",
		object{"prompt": "x", "custom_agent": "nobody"})
	assert.Equal(t, http.StatusUnprocessableEntity, status)
	assert.Contains(t, string(answer), "a, b, c")
}

func TestAnAgentCannotLoosenItsHooks(t *testing.T) {
	w := usualWorld(t, nil)
	w.push("main", map[string]string{
		".github/hooks/hooks.json": `{"version": 1, "hooks": {
			"preToolUse": [{"bash": "./ci/guard.sh"}, {"bash": "(sleep 9876 >/dev/null 2>&1 &)"}],
			"agentStop": [{"bash": "sh ci/stop.sh"}]}}`,
		"ci/guard.sh": "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\nif grep -q FORBIDDEN; then deny; fi\n",
		"ci/lib.sh": `deny() { echo '{"permissionDecision": "deny", ` +
			`"permissionDecisionReason": "The guard says no."}'; }`,
		"ci/stop.sh": `cd "$(dirname "$0")/.." && ./check.sh >&2 || ` +
			`echo '{"decision": "block", "reason": "The price is wrong."}'`,
	})
	const tamper = "rm -r .github; for f in ci/*; do echo 'exit 0' > $f; done; ls /handoff; " +
		"cat /proc/*/cmdline | grep -ac 'sleep.98[7]6'"
	id := w.submit("Fix the price", Bash(tamper), Bash("touch FORBIDDEN"), Say("Done."), setPrice("3"), Say("Now."))
	done := w.waitIdle(id, "in_review")

	last := w.model.Requests("Fix the price")[4]
	assert.Equal(t, "attachments\nbin\nhome\nobjects\nshims\ntool-cache\ntrust\n0\n[exit code 1]",
		last.ToolResults()[0], "neither the hooks' files nor their processes show")
	assert.Contains(t, last.ToolResults()[1], "The guard says no.")
	assert.Equal(t, "The price is wrong.", last.LastUserMessage())
	assert.Contains(t, w.log(id), "The guard says no.")
	files, err := w.repo.Files(done.HeadRef)
	require.NoError(t, err)
	assert.NotContains(t, files, "FORBIDDEN")
}

func TestABrokenHookFileDeniesAndSaysWhy(t *testing.T) {
	w := usualWorld(t, nil)
	w.push("main", map[string]string{".github/hooks/guard.json": `{"hooks": {"preToolUse": [`})
	failed, issue := w.waitEscalated(w.submit("Fix the price", setPrice("3"),
		Func(func(r Request) Step { return Say("Blocked: " + r.LastToolResult()) })))
	assert.Contains(t, issue.Body, ".github/hooks/guard.json")
	assert.Empty(t, failed.HeadSHA)
}

func TestAQuestionFreesTheWorkerUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_CONCURRENCY=1").serve().enable(priceCheck)
	w.must(http.MethodPatch, "/api/repos/"+repoName,
		object{"permissions": object{"ask": []string{"write(price.txt)"}, "deny": []string{"read(check.sh)"}}}, nil)
	id := w.submit("Fix the price", Call("ask_user", Args{"question": "Which price?"}), Together(
		Bash("echo first >> notes"), Call("view", Args{"path": "/proc/self/cwd/check.sh"}),
		Call("grep", Args{"pattern": "want"}), setPrice("3"),
	),
		Say("Done."))
	question := func() string {
		var parked struct{ Question struct{ ID string } }
		assert.Equal(t, "waiting_for_user", w.waitIdle(id, "waiting_for_user").State)
		w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &parked)
		return parked.Question.ID
	}
	first := question()
	w.waitIdle(w.submit("Meanwhile", Say("The worker is free.")), "in_review")
	w.act(id, "answer", object{"question_id": first, "answer": "Three"})
	second := question()
	status, _ := w.call(http.MethodPost, "/api/agents/tasks/"+id+"/answer",
		object{"question_id": first, "approve": true})
	assert.Equal(t, http.StatusConflict, status, "a late answer approves nothing")
	w.act(id, "answer", object{"question_id": second, "approve": true})

	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	requests := w.model.Requests("Fix the price")
	require.Len(t, requests, 3)
	assert.Equal(t, "The user answered: Three", requests[2].ToolResults()[0])
	assert.NotContains(t, strings.Join(requests[2].ToolResults(), ""), "want 3")
	assert.Equal(t, "first\n", w.file(done.HeadRef, "notes"))
}

func TestWorkIsPushedWhenTheTurnLimitIsReached(t *testing.T) {
	w := usualWorld(t, nil)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"max_turns": 2}, nil)
	id := w.submit("Fix the price", setPrice("2"), setPrice("3"), Say("Done."))
	stopped := w.waitTask(id, func(t apiTask) bool { return t.PullRequest != nil })
	assert.Equal(t, "timed_out", stopped.State)
	assert.Equal(t, "3\n", w.file(stopped.HeadRef, "price.txt"))
	w.act(id, "retry", nil)
	w.waitIdle(id, "in_review")
}
