package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

type apiMemory struct {
	ID, Fact, State string
	Citations       []string
	FromReview      bool `json:"from_review"`
}

func (w *world) memories(repo string) []apiMemory {
	var list struct{ Memories []apiMemory }
	w.must(http.MethodGet, "/api/repos/"+repo+"/memories", nil, &list)
	return list.Memories
}

func remember(fact string, citations ...string) Step {
	return Call("store_memory", Args{"fact": fact, "citations": citations})
}

func TestALessonFromReviewReachesTheNextTaskUntilItsLinesChange(t *testing.T) {
	t.Parallel()
	const lesson = "Labels are written in words."
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=200ms").serve().enable(nil)
	w.must(http.MethodPut, "/api/repos/"+repoName+"/secrets/KEY", object{"value": "a-stored-secret-value"}, nil)
	first := w.submit("Add a label", Bash("echo 3 > label.txt"), Say("Add a label"),
		Together(Bash(`printf '# Label\nthree\n' > label.txt; echo x > ignored; echo ignored >> .git/info/exclude`),
			remember("The key is a-stored-secret-value.", "price.txt:1"), remember("It is ignored.", "ignored:1"),
			remember("It has no citation."), remember(lesson, "label.txt:2")),
		Say("Add a label in words"))
	delivered := w.waitIdle(first, "in_review")
	w.act(first, "messages", object{"prompt": "We write labels in words."})
	delivered = w.waitNewHead(delivered)

	requests := w.model.Requests("Add a label")
	assert.NotContains(t, string(requests[1].Body), "If this feedback teaches")
	assert.Contains(t, requests[2].LastUserMessage(), "If this feedback teaches")
	assert.Regexp(t, `(?s)secret.*no file "ignored".*Cite at least.*Proposed\.`,
		strings.Join(requests[3].ToolResults(), "\n"))
	proposal := w.memories(repoName)[0]
	assert.Equal(t, []apiMemory{{proposal.ID, lesson, "proposed", []string{"label.txt:2"}, true}}, w.memories(repoName))
	w.eventually("the pull request to list the fact", func() bool {
		return strings.Contains(w.repo.PullRequests()[0].Body, "Labels are written in words")
	})
	systemOf := func(prompt string) string {
		w.waitTask(
			w.submit(prompt, Say("Nothing to do.")),
			func(apiTask) bool { return len(w.model.Requests(prompt)) > 0 },
		)
		return w.model.Requests(prompt)[0].System
	}
	assert.NotContains(t, systemOf("Look before the merge"), lesson)

	require.NoError(t, w.repo.MarkReady(w.writer, delivered.PullRequest.Number))
	// A squash leaves the task's own commits out of the base.
	merge := fmt.Sprintf("/pulls/%d/merge", delivered.PullRequest.Number)
	require.NoError(t, w.repo.Call(w.writer, http.MethodPut, merge, object{"merge_method": "squash"}, nil))
	w.waitTask(first, func(t apiTask) bool { return t.Phase == "merged" })
	commit := func(label string) {
		_, err := w.repo.Commit(w.writer, "main", "Edit the label", map[string]string{"label.txt": label})
		require.NoError(t, err)
	}
	commit("# Shop\r\n# Label\r\nthree\r\n")

	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"enabled_tools": withSecondOpinion}, nil)
	w.model.Script(firstLook, Call("submit_review", Args{"findings": []Args{}}))
	w.model.Script(laterLook, Call("submit_review", Args{"findings": []Args{}, "earlier": []Args{}}))
	second := w.submit("Fix the price", setPrice("3"), Say("Fix the price"), setPrice("4"), Say("Raise the price"))
	delivered = w.waitIdle(second, "in_review")
	assert.Contains(t, w.model.Requests(firstLook)[0].Prompt(), "- "+lesson+" (label.txt:3)")
	var record struct {
		Memories []struct {
			For      string
			Memories []apiMemory
		}
	}
	w.must(http.MethodGet, "/api/agents/tasks/"+second+"/record", nil, &record)
	require.Len(t, record.Memories, 2)
	assert.Equal(t, "second_opinion", record.Memories[1].For)
	assert.Equal(t, proposal.ID, record.Memories[0].Memories[0].ID)

	w.must(http.MethodPost, "/api/repos/"+repoName+"/memories", object{"fact": "Prices are whole."}, nil)
	w.act(second, "messages", object{"prompt": "Make it four."})
	w.waitNewHead(delivered)
	own := slices.DeleteFunc(w.model.Requests("Fix the price"),
		func(r Request) bool { return !strings.HasPrefix(r.Prompt(), "Fix the price") })
	assert.Contains(t, own[0].System, "- "+lesson+" (label.txt:3)")
	assert.Equal(t, own[0].System, own[3].System, "a resume keeps the prompt cache")

	commit("# Label\n3\n")
	system := systemOf("Look after the edit")
	assert.NotContains(t, system, lesson)
	assert.Contains(t, system, "Prices are whole.")
	assert.Equal(t, "stale", w.memories(repoName)[1].State)

	w.must(http.MethodPut, "/api/orgs/acme/policy", object{"memory": "disabled"}, nil)
	assert.NotContains(t, systemOf("Look without memory"), "Prices are whole.")
	assert.NotContains(t, string(w.model.Requests("Look without memory")[0].Body), "store_memory")
	status, _ := w.call(http.MethodPost, "/api/repos/"+repoName+"/memories", object{"fact": "More."})
	assert.Equal(t, http.StatusUnprocessableEntity, status)
}

func TestWritersCurateThePlainRepositorysMemoryAndExportIt(t *testing.T) {
	t.Parallel()
	const repo = "local/shop"
	const route = "/api/repos/" + repo + "/memories"
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	local := gittest.New(t, shopFiles)
	local.Commit(map[string]string{"CLAUDE.md": "Be brief.\n"})
	local.Git("config", "receive.denyCurrentBranch", "updateInstead")
	w.must(http.MethodPost, "/api/repos",
		object{"name": repo, "git_url": local.Dir, "require_second_reviewer": false}, nil)
	w.model.Script("Fix the price", remember("The check wants three.", "check.sh:2"), setPrice("3"),
		remember("This is rewound.", "check.sh:1"), Say("Fix the price"))
	id := w.submitTo(repo, object{"prompt": "Fix the price"})
	w.waitIdle(id, "in_review")
	require.Len(t, w.memories(repo), 2)
	w.act(id, "rewind", object{"before_turn": 3, "conversation_only": true})
	require.Len(t, w.memories(repo), 1)

	fact := w.memories(repo)[0]
	status, _ := w.call(http.MethodDelete, "/api/repos/"+repoName+"/memories/"+fact.ID, nil)
	assert.Equal(t, http.StatusNotFound, status, "a fact belongs to one repository")
	assert.Empty(t, w.memories(repoName))
	w.must(http.MethodPost, route+"/"+fact.ID+"/accept", nil, nil)
	w.must(http.MethodPost, route+"/"+fact.ID+"/accept", nil, nil)
	local.Git("mv", "check.sh", "verify.sh")
	local.Git("commit", "-m", "Rename the check")
	assert.Equal(t, []apiMemory{{fact.ID, fact.Fact, "active", []string{"verify.sh:2"}, false}}, w.memories(repo))

	local.Commit(map[string]string{"verify.sh": "#!/bin/sh\ntest \"$(cat price.txt)\" = 4\n"})
	assert.Equal(t, "stale", w.memories(repo)[0].State)
	w.must(http.MethodPatch, route+"/"+fact.ID,
		object{"fact": "The check wants four.", "citations": []string{"verify.sh:2"}}, nil)
	assert.Equal(t, "active", w.memories(repo)[0].State)

	var export, again apiTask
	w.must(http.MethodPost, route+"/export", nil, &export)
	w.must(http.MethodPost, route+"/export", object{"ids": []string{fact.ID}}, &again)
	assert.Equal(t, export.ID, again.ID)
	w.act(export.ID, "merge", object{"commit": w.waitIdle(export.ID, "in_review").HeadSHA})
	assert.Equal(t, "@CLAUDE.md\n\n## Learned from earlier work\n\n- The check wants four. (see `verify.sh`)",
		local.Git("show", "main:AGENTS.md"))
	_, answer := w.call(http.MethodPost, route+"/export", nil)
	assert.Contains(t, string(answer), "already lists")

	w.model.Script("Look around", Say("Nothing to do."))
	w.submitTo(repo, object{"prompt": "Look around"})
	w.eventually("the model's call", func() bool { return len(w.model.Requests("Look around")) > 0 })
	system := w.model.Requests("Look around")[0].System
	assert.Equal(t, 1, strings.Count(system, "The check wants four."))
	assert.Contains(t, system, "Be brief.")

	w.must(http.MethodDelete, route+"/"+fact.ID, nil, nil)
	_, audit := w.call(http.MethodGet, "/api/audit", nil)
	for _, action := range []string{"proposed", "activated", "edited", "exported", "deleted"} {
		assert.Contains(t, string(audit), `"memory.`+action+`"`)
	}
}

func TestATasksPageMasksAProposalsValueThatBecameASecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	id := w.submit("Fix the price", Together(setPrice("3"), remember("The till is open-sesame-42.", "price.txt:1")),
		Say("Fix the price"))
	w.waitIdle(id, "in_review")
	w.must(http.MethodPut, "/api/repos/"+repoName+"/secrets/TILL", object{"value": "open-sesame-42"}, nil)
	page := w.signInBy(w.server)("/tasks/" + id)
	assert.Contains(t, page, "The till is ***.")
}
