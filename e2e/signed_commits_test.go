package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAnAppsWorkIsSignedFromTheFirstCommitToTheMerge(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	w.adminBrowser().createApp()
	w.enable([]object{{"name": "price", "run": "grep -q 3 price.txt"}})
	w.repo.AddRuleset(githubtest.Ruleset{MergeRules: githubtest.MergeRules{Signatures: true, UpToDate: true}})
	id := w.submit("Fix the price",
		Bash("echo 3 > price.txt; echo true > run; chmod +x run; ln -s run link; mkdir d; echo x > d/x"), Say("Three."),
		Bash("git status --short; git rev-parse HEAD; rm -r d; echo file > d"), Say("A file."))
	first := w.waitIdle(id, "in_review")
	firstCommit, err := w.repo.Head(first.HeadRef)
	require.NoError(t, err)

	w.push("main", map[string]string{"new.txt": "new"})
	w.act(id, "update-branch", nil)
	w.waitNewHead(first)
	updated := w.waitIdle(id, "in_review")
	updateCommit, err := w.repo.Head(first.HeadRef)
	require.NoError(t, err)
	w.act(id, "messages", object{"prompt": "Make d a file"})
	w.waitNewHead(updated)
	done := w.waitIdle(id, "in_review")
	seen := w.model.Requests("Fix the price")[3].LastToolResult()
	assert.True(t, strings.HasPrefix(seen, updateCommit), "the agent has a clean tree on the signed commit: %s", seen)
	assert.True(t, done.Evidence.Verified)

	require.NoError(t, w.repo.Merge(w.writer, done.PullRequest.Number))
	assert.Equal(t, "file\nnew", w.file("main", "d")+w.file("main", "new.txt"))
	list := exec.Command("git", "-C", w.repo.Dir, "ls-tree", "--format=%(objectmode)", firstCommit, "link", "run")
	modes, err := list.Output()
	require.NoError(t, err)
	assert.Equal(t, []string{"120000", "100755"}, strings.Fields(string(modes)))
}
