package e2e

import (
	"net/http"
	"os"
	"path/filepath"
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
