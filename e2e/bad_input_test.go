package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestRefusalsNameTheirCause(t *testing.T) {
	w := usualWorld(t, nil)
	permissions := map[string]githubtest.Permission{"acme/empty": githubtest.Write, "acme/readonly": githubtest.Read}
	for name, permission := range permissions {
		access := map[string]githubtest.Permission{"machine": permission}
		_, err := w.github.AddRepo(githubtest.RepoConfig{Name: name, Access: access})
		require.NoError(t, err)
	}
	const tasks = "/api/agents/repos/" + repoName + "/tasks"
	for _, bad := range []struct {
		path  string
		body  object
		cause string
	}{
		{"/api/agents/repos/acme/unknown/tasks", object{"prompt": "x"}, "acme/unknown"},
		{tasks, object{"prompt": " \u200b"}, "prompt is empty"},
		{tasks, object{"prompt": strings.Repeat("語", 4<<20)}, "larger than 10 MB"},
		{tasks, object{"prompt": "x", "base_ref": "--upload-pack=id"}, "not a valid branch name"},
		{tasks, object{"prompt": "x", "model": "https://example.com"}, "no model is named"},
		{"/api/repos", object{"name": "acme/missing"}, "acme/missing"},
		{"/api/repos", object{"name": "acme/empty"}, "empty repository"},
		{"/api/repos", object{"name": "acme/readonly"}, "cannot push"},
		{"/api/repos", object{"name": "../x"}, "owner/repo"},
		{"/api/repos", object{"name": "a/b", "git_url": gittest.New(t, nil).Dir}, "empty repository"},
		{"/api/repos", object{"name": "a/b", "git_url": "ext::id"}, "cannot be used"},
		{
			"/api/repos", object{"name": "a/b", "git_url": w.repo.URL + ".git", "git_token": "wrong-token"},
			"refused Handoff's credentials",
		},
	} {
		status, answer := w.call(http.MethodPost, bad.path, bad.body)
		assert.Contains(t, []int{http.StatusNotFound, http.StatusUnprocessableEntity}, status, bad.cause)
		assert.Contains(t, strings.ToLower(string(answer)), strings.ToLower(bad.cause))
	}
	assert.Empty(t, w.tasks())
}

func TestAnUnknownBaseThatSlipsPastSubmissionEscalates(t *testing.T) {
	w := usualWorld(t, nil)
	w.github.Inject(githubtest.Fault{Path: "/info/refs", Status: 503})
	id := w.submitTo(repoName, object{"prompt": "Fix the price", "base_ref": "develop"})
	assert.Contains(t, w.waitIdle(id, "needs_human").Escalation.Reason, `The base branch "develop" does not exist`)
}

func TestABadKeyIsNotRetriedOrShown(t *testing.T) {
	t.Parallel()
	const key = "sk-revoked-key"
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_MODEL_API_KEY=" + key).serve().enable(nil)
	id := w.submit("Fix the price", Say("Done."))
	failed, issue := w.waitEscalated(id)
	assert.Contains(t, failed.Escalation.Reason, "key")
	assert.Equal(t, 1, strings.Count(w.log(id), "session.error"))
	assert.NotContains(t, issue.Body+w.log(id)+w.server.log(), key)
}

func TestARejectedPushLosesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	local := gittest.New(t, shopFiles)
	local.Write(map[string]string{".git/hooks/pre-receive": "#!/bin/sh\necho 'the repository is frozen'; exit 1\n"})
	w.must(http.MethodPost, "/api/repos", object{"name": "local/shop", "git_url": local.Dir, "checks": priceCheck}, nil)
	w.model.Script("", setPrice("3"), Say("Done."))
	id := w.submitTo("local/shop", object{"prompt": "Fix the price"})
	assert.Contains(t, w.waitIdle(id, "needs_human").Escalation.Reason, "rejected the push")
	assert.Contains(t, w.log(id), "the repository is frozen")

	require.NoError(t, os.Remove(filepath.Join(local.Dir, ".git/hooks/pre-receive")))
	w.act(id, "retry", nil)
	assert.Equal(t, "3", local.Git("show", w.waitIdle(id, "in_review").HeadRef+":price.txt"))
	assert.Len(t, w.model.Requests(""), 2, "the model is not paid twice")
}

func TestAPushThatGitHubsRulesRejectOpensAnIssue(t *testing.T) {
	w := usualWorld(t, nil)
	w.repo.AddRuleset(githubtest.Ruleset{RestrictedPaths: []string{"price.txt"}})
	id := w.submit("Fix the price", Bash("echo 3 | tee price.txt > notes"), Say("Done."),
		Bash("git checkout price.txt"), Say("Left it out."))
	_, issue := w.waitEscalated(id)
	assert.Contains(t, issue.Body, "price.txt")
	assert.Contains(t, issue.Body, "not pushed")
	assert.Empty(t, w.repo.PullRequests())

	w.act(id, "messages", object{"prompt": "Leave price.txt alone"})
	done := w.waitIdle(id, "in_review")
	assert.Len(t, w.commits(done), 1, "the refused commit is not in the history")
	assert.Equal(t, "3\n", w.file(done.HeadRef, "notes"))
}

func TestWithoutASandboxTasksWaitAndSayWhy(t *testing.T) {
	t.Parallel()
	onlyGit := t.TempDir()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(git, filepath.Join(onlyGit, "git")))
	w := newWorld(t, githubtest.RepoConfig{}).with("PATH=" + onlyGit).serve()
	w.must(http.MethodPost, "/api/repos", object{"name": repoName}, nil)
	id := w.submit("Fix the price", setPrice("3"), Say("Done."))
	held := w.waitTask(id, func(t apiTask) bool { return t.Reason != "" })
	assert.Equal(t, "queued", held.Phase)
	assert.Contains(t, held.Reason, "apt-get install bubblewrap")
	assert.Empty(t, w.model.Requests(""))

	require.NoError(t, w.server.signal(os.Interrupt))
	w.with("HANDOFF_SANDBOX=none").serve().waitIdle(id, "in_review")
}
