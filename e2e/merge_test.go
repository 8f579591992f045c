package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestOnePersonMergesIntoTheirOwnCloneThroughAConflictAndReverts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_TOKEN=").serve()
	local := gittest.New(t, shopFiles)
	w.must(http.MethodPost, "/api/repos",
		object{"name": "local/shop", "git_url": local.Dir, "require_second_reviewer": false}, nil)
	w.model.Script("Fix the price", setPrice("3"), Say("Done."), setPrice("3"), Say("Resolved."))
	refused := func(seen apiTask, cause string) {
		status, answer := w.call(http.MethodPost, "/api/agents/tasks/"+seen.ID+"/merge", object{"commit": seen.HeadSHA})
		require.Equal(t, http.StatusUnprocessableEntity, status, string(answer))
		require.Contains(t, string(answer), cause)
	}
	price := func() string {
		content, err := os.ReadFile(filepath.Join(local.Dir, "price.txt"))
		require.NoError(t, err)
		return string(content)
	}

	first := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Fix the price"}), "in_review")
	local.Commit(map[string]string{"price.txt": "7\n", "new.txt": "new\n"})
	refused(first, "these files conflict: price.txt")
	w.act(first.ID, "resolve-conflicts", nil)
	resolved := w.waitTask(first.ID,
		func(t apiTask) bool { return t.Phase == "in_review" && t.HeadSHA != first.HeadSHA })
	assert.False(t, resolved.Conflicted)

	refused(resolved, "receive.denyCurrentBranch updateInstead")
	local.Git("config", "receive.denyCurrentBranch", "updateInstead")
	local.Write(map[string]string{"price.txt": "unsaved\n"})
	refused(resolved, "unstaged changes")
	local.Git("checkout", "price.txt")
	w.act(first.ID, "merge", object{"commit": resolved.HeadSHA})
	assert.Equal(t, "3\n", price())

	var revert apiTask
	w.must(http.MethodPost, "/api/agents/tasks/"+first.ID+"/revert-merged", nil, &revert)
	w.act(revert.ID, "merge", object{"commit": w.waitIdle(revert.ID, "in_review").HeadSHA})
	assert.Equal(t, "7\n", price())
	assert.Equal(t, "new", local.Git("show", "main:new.txt"))
}

func TestAMergeOntoAMovedBaseIsCheckedFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_TOKEN=", "HANDOFF_LEASE_TERM=3s").serve()
	local := gittest.New(t, shopFiles)
	local.Git("config", "receive.denyCurrentBranch", "updateInstead")
	check := `git diff --quiet HEAD; if test -e hang; then sleep 600; fi
		test ! -e limit.txt || test "$(cat price.txt)" -le "$(cat limit.txt)"`
	w.must(http.MethodPost, "/api/repos", object{
		"name": "local/shop", "git_url": local.Dir, "require_second_reviewer": false,
		"checks": []object{{"name": "limit", "run": check}},
	}, nil)
	w.model.Script("Fix the price", setPrice("3"), Say("Done."))
	seen := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Fix the price"}), "in_review")
	merge := func() { w.act(seen.ID, "merge", object{"commit": seen.HeadSHA}) }
	requireNotMerged := func(base, cause string) {
		assert.Equal(t, seen.HeadSHA, w.waitIdle(seen.ID, "in_review").HeadSHA)
		_, review := w.call(http.MethodGet, "/api/agents/tasks/"+seen.ID+"/review", nil)
		require.Contains(t, string(review), cause)
		require.Equal(t, base, local.Git("rev-parse", "main"))
	}

	base := local.Commit(map[string]string{"limit.txt": "2\n"})
	merge()
	requireNotMerged(base, `"failed_checks":["limit"]`)

	base = local.Commit(map[string]string{"limit.txt": "5\n", "hang": ""})
	merge()
	merge()
	w.act(seen.ID, "stop", nil)
	requireNotMerged(base, "stopped the checks")

	base = local.Commit(map[string]string{"limit.txt": "6\n"})
	merge()
	w.waitLogged(seen.ID, "Checking the merge with main, at "+base[:7], 1)
	local.Git("rm", "hang")
	base = local.Commit(map[string]string{"later.txt": "later\n"})
	_ = w.server.signal(syscall.SIGKILL) // The error is its exit status.
	w.serve()
	w.waitTask(seen.ID, func(t apiTask) bool { return t.Phase == "merged" })
	assert.Equal(t, "Admin "+base+" "+seen.HeadSHA, local.Git("log", "-1", "--format=%an %P", "main"))
}
