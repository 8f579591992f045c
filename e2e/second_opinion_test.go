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

// The openings of the second opinion's messages.
const (
	firstLook = "Review this change, which a coding agent made"
	laterLook = "You reviewed this change before"
)

var withSecondOpinion = object{"copilot_code_review": true}

func TestTheSecondOpinionFindsAFaultAndSeesItFixed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=200ms").serve()
	w.must(http.MethodPost, "/api/repos", object{
		"name": repoName, "checks": priceCheck, "enabled_tools": withSecondOpinion,
		"permissions": object{"deny": []string{"shell(tar)"}},
	}, nil)
	_, err := w.repo.Commit(w.writer, "main", "Add hooks", map[string]string{".github/hooks/guard.json": `{"version": 1,
		"hooks": {"preToolUse": [{"type": "command", "bash": "! grep -q guarded"}]}}`})
	require.NoError(t, err)
	w.model.Script(firstLook,
		Together(Bash("cat label.txt; echo 9 > price.txt; touch litter ~/litter"), Bash("tar --version"),
			Bash("echo guarded")),
		Call("submit_review", Args{"findings": []Args{
			{"kind": "bug", "path": "label.txt", "line": 1, "reason": "The label says four."},
			{"kind": "incomplete", "path": "price.txt", "line": 1, "reason": "It has no currency."},
		}}))
	w.model.Script(laterLook, Call("submit_review", Args{
		"findings": []Args{}, "earlier": []Args{{"id": 1, "fixed": true}, {"id": 2, "fixed": false}},
	}))
	id := w.submit("Fix the price", Bash("echo 3 > price.txt; echo four > label.txt # PRIVATE"), Say("Set the price"),
		Bash("cat price.txt; ls . ~; echo three > label.txt"), Say("Set the price and its label"))
	done := w.waitIdle(id, "in_review")

	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, 1, done.Attempts)
	assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
	reviewer := w.model.Requests(firstLook)[1]
	assert.Regexp(t, `(?s)Fix the price.*Set the price.*\./check.sh.*1 \+four`, reviewer.Prompt())
	assert.NotContains(t, string(reviewer.Body), "PRIVATE")
	assert.Regexp(t, `(?s)^four.*Denied: .*Denied by a preToolUse hook`, strings.Join(reviewer.ToolResults(), "\n"))
	all := w.model.Requests("")
	require.Len(t, all, 7)
	author := all[5]
	assert.Contains(t, author.LastUserMessage(), "The label says four.")
	assert.Regexp(t, `^3\n`, author.LastToolResult())
	assert.NotContains(t, string(author.Body), "litter")

	var state struct {
		Usage    struct{ Calls int }
		Evidence struct {
			Findings []struct{ Path, State string }
		}
	}
	const findings = `[{price.txt open} {label.txt fixed}]`
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &state)
	assert.Equal(t, findings, fmt.Sprint(state.Evidence.Findings))
	assert.Equal(t, len(all), state.Usage.Calls)

	_, err = w.repo.Commit(w.writer, "main", "Move the base", map[string]string{"theirs.txt": "theirs\n"})
	require.NoError(t, err)
	w.act(id, "update-branch", nil)
	w.waitNewHead(done)
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &state)
	assert.Equal(t, findings, fmt.Sprint(state.Evidence.Findings))
	assert.Len(t, w.model.Requests(""), len(all), "a merge of the base is not reviewed")
}

func TestACorrectedDescriptionFixesItsFinding(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	w.must(http.MethodPost, "/api/repos", object{"name": repoName, "enabled_tools": withSecondOpinion}, nil)
	w.model.Script(firstLook, Call("submit_review", Args{"findings": []Args{
		{"kind": "description", "path": "price.txt", "line": 1, "reason": "It is three, not four."},
	}}))
	w.model.Script(laterLook,
		Call("submit_review", Args{"findings": []Args{}, "earlier": []Args{{"id": 1, "fixed": true}}}))
	id := w.submit("Fix the price", setPrice("3"),
		Say("Set the price\n\nIt is now four."), Say("Set the price\n\nIt is now three."))
	w.waitDescription(w.waitIdle(id, "in_review"), "It is now three.")

	var state struct {
		Evidence struct{ Findings []struct{ State string } }
	}
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &state)
	assert.Equal(t, "[{fixed}]", fmt.Sprint(state.Evidence.Findings))
	assert.Contains(t, w.model.Requests(laterLook)[0].Prompt(), "It is now three.")
}

func TestASecondOpinionNeverHoldsATaskUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with(quickRecovery...).serve()
	w.must(http.MethodPost, "/api/repos", object{"name": repoName, "enabled_tools": withSecondOpinion}, nil)
	w.model.Script(firstLook, Bash("sleep 600"))
	id := w.submit("Fix the price", setPrice("2"), Say("Set the price"), setPrice("3"), Say("Set the price to 3"))
	asked := func(times int) {
		w.waitLogged(id, `"name":"bash","arguments":{"command":"sleep 600"}`, times)
	}
	asked(1)

	w.act(id, "messages", object{"prompt": "Make it three"})
	asked(2)
	assert.Contains(t, w.model.Requests(firstLook)[1].Prompt(), "Make it three")

	w.act(id, "stop", nil)
	w.waitIdle(id, "stopped")
	hold := NewHold()
	w.model.Script(firstLook, hold.Then(Say("Never.")))
	w.act(id, "retry", nil)
	w.waitReached(hold)
	w.crash()
	done := w.waitIdle(id, "in_review")
	assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
	assert.Contains(t, w.log(id), "It was interrupted twice.")
	assert.Contains(t, w.log(id), `"estimated":true`)
}

func TestAFindingOutlastsAFaultFollowsItsLineAndReturnsWithARewind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	w.must(http.MethodPost, "/api/repos",
		object{"name": repoName, "checks": priceCheck, "enabled_tools": withSecondOpinion}, nil)
	w.model.Script(firstLook, Call("submit_review", Args{"findings": []Args{
		{"kind": "bug", "path": "twins.txt", "line": 2, "reason": "It repeats itself."},
	}}))
	w.model.Script(laterLook, Func(func(r Request) Step {
		fixed := strings.Contains(r.Prompt(), "Mend it")
		return Call("submit_review", Args{"findings": []Args{}, "earlier": []Args{{"id": 1, "fixed": fixed}}})
	}))
	id := w.submit("Fix the price", Bash(`echo 3 > price.txt; printf 'same\nsame\n' > twins.txt`), Say("Set the price"),
		Once(Fail(http.StatusBadRequest), Bash(`printf 'head\nsame\nsame\n' > twins.txt`)), Say("Add a heading"),
		Bash(`printf 'head\nsame\nother\n' > twins.txt`), Say("Mend the twins"))
	findings := func() string {
		var state struct {
			Evidence struct {
				Findings []struct {
					Line  int
					State string
				}
			}
		}
		w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &state)
		return fmt.Sprint(state.Evidence.Findings)
	}
	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, "[{2 open}]", findings())

	w.act(id, "messages", object{"prompt": "Add a heading"})
	done = w.waitNewHead(done)
	assert.Equal(t, "[{3 open}]", findings())

	w.act(id, "messages", object{"prompt": "Mend it"})
	done = w.waitNewHead(done)
	assert.Equal(t, "[{3 fixed}]", findings())

	calls := len(w.model.Requests(""))
	w.act(id, "revert", nil)
	done = w.waitNewHead(done)
	assert.Equal(t, "[{3 open}]", findings())
	w.act(id, "undo-rewind", nil)
	w.waitNewHead(done)
	assert.NotContains(t, findings(), "open")
	assert.Len(t, w.model.Requests(""), calls, "files that it has seen are not reviewed again")
}

func TestASecondOpinionThatSpendsTheBudgetDoesNotCostTheReview(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	w.must(http.MethodPost, "/api/repos",
		object{"name": repoName, "checks": priceCheck, "enabled_tools": withSecondOpinion}, nil)
	w.model.Script(firstLook, Weigh(60_000, Call("submit_review", Args{"findings": []Args{
		{"kind": "bug", "path": "price.txt", "line": 1, "reason": "It has no currency."},
	}})))
	for _, budget := range []object{{"task_tokens": 50_000}, {"month_tokens": 110_000}} {
		w.must(http.MethodPut, "/api/budgets", budget, nil)
		id := w.submit("Fix the price", setPrice("3"), Say("Set the price"))
		assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
		w.waitLogged(id, "The findings are left to the reviewer.", 1)
	}
}
