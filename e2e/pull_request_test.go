package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func (w *world) reviewers(t apiTask) (logins []string) {
	var pull struct {
		Reviewers []struct{ Login string } `json:"requested_reviewers"`
	}
	require.NoError(w.t, w.repo.Call(w.writer, http.MethodGet, fmt.Sprint("/pulls/", t.PullRequest.Number), nil, &pull))
	for _, reviewer := range pull.Reviewers {
		logins = append(logins, reviewer.Login)
	}
	return logins
}

func TestTheDescriptionFollowsTheTemplateAndKeepsPeoplesEdits(t *testing.T) {
	w := usualWorld(t, nil)
	w.repo.Grant("owner", githubtest.Write)
	w.setSecret("DEPLOY_KEY", "stored-secret-value")
	w.push("main", map[string]string{
		".github/PULL_REQUEST_TEMPLATE.md": "\ufeff## Risk\r\n",
		"CODEOWNERS":                       "\ufeff# Who\r\n*.txt @owner @gone\r\n*.md @reader\r\n",
	})
	id := w.submit("Fix the price", setPrice("3"), Say("Fix the price\n\nThe key is stored-secret-value."),
		Bash("touch tax.txt"), Say("Add tax"))
	first := w.waitIdle(id, "in_review")
	w.eventually("the code owner", func() bool { return slices.Equal(w.reviewers(first), []string{"owner"}) })
	pull := w.repo.PullRequests()[0]
	assert.Contains(t, w.model.Requests("Fix the price")[0].System, "## Risk")
	assert.Contains(t, pull.Body, "## Risk")
	assert.NotContains(t, pull.Body+strings.Join(w.commits(first), ""), "stored-secret-value")

	require.NoError(t, w.repo.Edit(w.writer, pull.Number, "My title", "Mine above\n\n"+pull.Body+"\n\nMine below"))
	w.act(id, "messages", object{"prompt": "Add tax"})
	w.eventually("the description", func() bool { return strings.Contains(w.repo.PullRequests()[0].Body, "tax.txt") })
	pull = w.repo.PullRequests()[0]
	assert.Equal(t, "My title", pull.Title)
	assert.Regexp(t, `(?s)^Mine above.*price\.txt.*Mine below$`, pull.Body)
}

func TestAConflictWithTheBaseIsOfferedAndResolved(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=100ms").serve().enable(nil)
	id := w.submit("Fix the price", setPrice("3"), Say("Three."), Bash("cat price.txt; echo 3 > price.txt"),
		Say("Merged."))
	w.waitIdle(id, "in_review")
	w.push("main", map[string]string{"price.txt": "2\n", "new.txt": "new"})
	w.waitTask(id, func(t apiTask) bool { return t.Conflicted })
	w.eventually("the offer",
		func() bool { return strings.Contains(w.repo.PullRequests()[0].Body, "resolve the conflicts") })

	w.act(id, "resolve-conflicts", nil)
	done := w.waitTask(id, func(t apiTask) bool { return t.Phase == "in_review" && !t.Conflicted })
	assert.Contains(t, w.model.Requests("Fix the price")[3].LastToolResult(), "<<<<<<<")
	require.NoError(t, w.repo.Merge(w.writer, done.PullRequest.Number))
	assert.Equal(t, "3\nnew", w.file("main", "price.txt")+w.file("main", "new.txt"))
}

func TestATaskGoesOnWithABranchThatExists(t *testing.T) {
	w := usualWorld(t, nil)
	w.push("topic", map[string]string{"mine.txt": "mine"})
	w.push("release", map[string]string{"notes": "1"})
	w.repo.Protect("release", githubtest.Protection{})
	require.NoError(t, w.repo.Call(w.writer, http.MethodPost, "/pulls",
		object{"head": "topic", "base": "main", "title": "Mine", "body": "My words"}, nil))
	w.model.Script("Fix the price", setPrice("3"), Say("Done."))
	done := w.waitIdle(w.submitTo(repoName, object{"prompt": "Fix the price", "head_ref": "topic"}), "in_review")
	assert.Len(t, w.commits(done), 2)
	assert.Equal(t, "3\nmine", w.file("topic", "price.txt")+w.file("topic", "mine.txt"))
	require.Len(t, w.repo.PullRequests(), 1)
	assert.Equal(t, "My words", w.repo.PullRequests()[0].Body)

	refusals := map[string]string{
		"main": "default branch", "release": "protected", "topic": "already has", "none": "none",
	}
	for head, cause := range refusals {
		status, answer := w.call(http.MethodPost, "/api/agents/repos/"+repoName+"/tasks",
			object{"prompt": "More", "head_ref": head})
		assert.Equal(t, http.StatusUnprocessableEntity, status)
		assert.Contains(t, string(answer), cause)
	}
}

func TestCommitsAreSignedWithTheKey(t *testing.T) {
	t.Parallel()
	key := filepath.Join(t.TempDir(), "key")
	require.NoError(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(key+".signers", append([]byte("* "), public...), 0o600))
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_SIGNING_KEY_FILE=" + key).serve().enable(nil)
	done := w.waitIdle(w.submit("Fix the price", setPrice("3"), Say("Done.")), "in_review")
	signers := "gpg.ssh.allowedSignersFile=" + key + ".signers"
	output, err := exec.Command("git", "-C", w.repo.Dir, "-c", signers, "verify-commit", done.HeadSHA).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestConflictMarkersAreNeverPushed(t *testing.T) {
	w := usualWorld(t, nil)
	hold := NewHold()
	id := w.submit("Fix the price", setPrice("2"), Say("Two."), hold.Then(setPrice("4")), Say("Four."), Say("Done."),
		Bash("cp price.txt copy.txt"), Say("Really."), Bash("rm copy.txt; echo 3 > price.txt"), Say("Three."))
	branch := w.waitIdle(id, "in_review").HeadRef
	w.act(id, "messages", object{"prompt": "Make it 4"})
	w.waitReached(hold)
	w.push(branch, map[string]string{"price.txt": "5\n"})
	hold.Release()
	w.waitIdle(id, "needs_human")

	w.act(id, "retry", nil)
	assert.Contains(t, w.waitIdle(id, "needs_human").Escalation.Reason, "unresolved in copy.txt, price.txt")
	assert.Equal(t, "5\n", w.file(branch, "price.txt"))

	w.act(id, "retry", nil)
	assert.Len(t, w.commits(w.waitIdle(id, "in_review")), 3)
	assert.Equal(t, "3\n", w.file(branch, "price.txt"))
	assert.NotContains(t, w.repo.PullRequests()[0].Body, "Four.")
}
