package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func plainWorld(t *testing.T) (*world, gittest.Repo) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_TOKEN=").
		with("HANDOFF_GITHUB_POLL_INTERVAL=100ms").serve()
	local := gittest.New(t, shopFiles)
	w.must(http.MethodPost, "/api/repos",
		object{"name": "local/shop", "git_url": local.Dir, "branch_prefix": "agent/", "sign_off": true}, nil)
	return w, local
}

// waitNewHead waits until the task is in review with another commit than it had.
func (w *world) waitNewHead(before apiTask) apiTask {
	return w.waitTask(before.ID, func(t apiTask) bool { return t.Phase == "in_review" && t.HeadSHA != before.HeadSHA })
}

func TestABranchIsUpdatedRewoundAndMergedByHand(t *testing.T) {
	w, local := plainWorld(t)
	w.model.Script("Fix the price", setPrice("3"), Bash("echo same > both.txt"), Say("fix(shop): set the price"))
	first := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Fix the price"}), "in_review")
	assert.Regexp(t, "^agent/fix-the-price-", local.Git("branch", "--list", "--format=%(refname:short)", "agent/*"))
	assert.Contains(t, local.Git("log", "-1", "--format=%B", first.HeadSHA),
		local.Git("log", "-1", "--format=Signed-off-by: %an <%ae>", first.HeadSHA))
	assert.NotContains(t, local.Git("log", "-1", "--format=%B", first.HeadSHA), "Co-authored-by")

	base := local.Commit(map[string]string{"theirs.txt": "theirs\n", "both.txt": "same\n"})
	w.waitTask(first.ID, func(t apiTask) bool { return t.Behind && !t.Conflicted })
	w.must(http.MethodPatch, "/api/repos/local/shop",
		object{"checks": []object{{"name": "added later", "run": "test -f theirs.txt"}}}, nil)
	w.act(first.ID, "update-branch", nil)
	w.act(first.ID, "update-branch", nil)
	updated := w.waitNewHead(first)
	w.act(first.ID, "update-branch", nil)
	assert.False(t, updated.Behind)
	assert.True(t, w.waitIdle(first.ID, "in_review").Evidence.Verified, "the new check ran")
	assert.Equal(t, first.HeadSHA+" "+base+" chore(shop): merge branch 'main'",
		local.Git("log", "-1", "--format=%P %s", updated.HeadSHA))
	assert.Len(t, w.model.Requests("Fix the price"), 3, "the agent did not run again")

	w.act(first.ID, "rewind", object{"before_turn": 1})
	rewound := w.waitNewHead(updated)
	assert.Equal(t, updated.HeadSHA+" revert(shop): rewind to before turn 1",
		local.Git("log", "-1", "--format=%P %s", rewound.HeadSHA))
	assert.Empty(t, local.Git("diff", "main", rewound.HeadSHA))

	w.act(first.ID, "undo-rewind", object{})
	undone := w.waitNewHead(rewound)
	assert.Equal(t, "price.txt", local.Git("diff", "--name-only", "main", undone.HeadSHA))
	local.Git("merge", "--ff-only", undone.HeadSHA)
	w.waitTask(first.ID, func(t apiTask) bool { return t.Phase == "merged" })
}

func TestAConflictIsFoundOnPlainGitAndAnUpdateHasTheAgentResolveIt(t *testing.T) {
	w, local := plainWorld(t)
	w.model.Script("Fix the price", setPrice("3"), Say("Done."), setPrice("4"), Say("Resolved."))
	first := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Fix the price"}), "in_review")
	base := local.Commit(map[string]string{"price.txt": "7\n"})
	w.waitTask(first.ID, func(t apiTask) bool { return t.Conflicted })

	w.act(first.ID, "update-branch", nil)
	resolved := w.waitNewHead(first)
	assert.False(t, resolved.Conflicted)
	assert.Equal(t, first.HeadSHA+" "+base, local.Git("log", "-1", "--format=%P", resolved.HeadSHA))

	local.Git("merge", "--squash", resolved.HeadSHA)
	local.Git("commit", "--no-edit")
	w.waitTask(first.ID, func(t apiTask) bool { return t.Phase == "merged" })
}

func TestARewindAfterAPersonsMergeOfTheBaseShowsOnlyTheTasksFiles(t *testing.T) {
	w, local := plainWorld(t)
	w.model.Script("Fix the price", setPrice("3"), Bash("echo more > more.txt"), Say("Done."))
	first := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Fix the price"}), "in_review")
	local.Commit(map[string]string{"theirs.txt": "theirs\n"})
	local.Git("checkout", local.Git("branch", "--list", "--format=%(refname:short)", "agent/*"))
	local.Git("merge", "--no-edit", "main")
	local.Git("checkout", "main")

	w.act(first.ID, "rewind", object{"before_turn": 2})
	_, diff := w.call(http.MethodGet, "/api/agents/tasks/"+first.ID+"/diff", nil)
	assert.Contains(t, string(diff), "price.txt")
	assert.NotContains(t, string(diff), "theirs.txt")
	assert.Equal(t, "price.txt", local.Git("diff", "--name-only", "main", w.waitNewHead(first).HeadSHA))
}

func TestTheAgentGoesOnAfterAnUpdateAndItsOwnMergeSurvivesARewind(t *testing.T) {
	w, local := plainWorld(t)
	w.model.Script("Fix the price", setPrice("3"), Say("Done."),
		Bash("git fetch -q origin && git merge --no-edit origin/main && echo more > more.txt"), Say("Done."))
	first := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Fix the price"}), "in_review")
	local.Commit(map[string]string{"theirs.txt": "theirs\n"})
	w.act(first.ID, "update-branch", nil)
	updated := w.waitNewHead(first)

	local.Commit(map[string]string{"later.txt": "later\n"})
	w.act(first.ID, "messages", object{"prompt": "Merge main, and add more"})
	second := w.waitNewHead(updated)
	assert.Equal(t, "more.txt\nprice.txt", local.Git("diff", "--name-only", "main", second.HeadSHA))

	w.act(first.ID, "rewind", object{"before_turn": 3})
	assert.Equal(t, "price.txt", local.Git("diff", "--name-only", "main", w.waitNewHead(second).HeadSHA))
}
