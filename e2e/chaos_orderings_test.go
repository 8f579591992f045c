package e2e

import (
	"net/http"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// These tests reproduce on purpose the orderings that TestChaos hits only by chance.

func TestAnIssueWhoseAPIResponseWasLostIsClosedWhenTheTaskRecovers(t *testing.T) {
	w := usualWorld(t, nil)
	opened := make(chan struct{})
	resumed := make(chan struct{})
	w.github.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/issues", After: true, Drop: true, Do: func() {
		close(opened)
		<-resumed
	}})
	id := w.submit("Fix the price", Say("Blocked: is it 3?"), setPrice("3"), Say("Three."))
	w.eventually("the issue", func() bool { return len(w.repo.Issues()) == 1 })
	<-opened
	w.act(id, "messages", object{"prompt": "It is 3"})
	close(resumed)

	w.waitIdle(id, "in_review")
	w.eventually("the issue to be closed", func() bool { return !w.repo.Issues()[0].Open })
	assert.Len(t, w.repo.Issues(), 1)
}

func TestAWorkerThatWakesWithoutItsLeaseWritesNothingToGitHub(t *testing.T) {
	t.Parallel()
	backend := storetest.Servers(t)
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_LEASE_TERM=2s",
		"HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL,
		"HANDOFF_SECRET_KEY="+storetest.SecretKey)
	startWorker := func() *process { return start(t, w.with("HANDOFF_DATA_DIR="+t.TempDir()).env, "worker") }
	w.serve("--no-worker").enable(nil)
	frozen := startWorker()
	asleep := make(chan error, 1)
	defer func() { _ = frozen.cmd.Process.Signal(syscall.SIGCONT) }()
	// The worker is frozen while it creates the label. When it resumes, its next step would be to open the issue.
	w.github.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/labels", After: true, Do: func() {
		asleep <- frozen.freeze()
	}})
	id := w.submit("Fix the price", Say("Blocked: is it 3?"))
	w.eventually("the worker to freeze", func() bool { return len(asleep) > 0 })
	require.NoError(t, <-asleep)
	successor := startWorker()
	w.waitEscalated(id)
	require.NoError(t, successor.signal(syscall.SIGTERM))

	require.NoError(t, frozen.cmd.Process.Signal(syscall.SIGCONT))
	w.waitIdle(w.submit("Say a word", Say("Awake.")), "in_review")
	assert.Len(t, w.repo.Issues(), 1)
}

func TestAKilledWorkerLeavesNoDeployKeyBehind(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	temp := t.TempDir()
	w := newWorld(t, githubtest.RepoConfig{}).with(quickRecovery...).with("HANDOFF_DATA_DIR="+data, "TMPDIR="+temp)
	arm, crashInGit := w.trapGit()
	w.serve().must(http.MethodPost, "/api/repos",
		object{
			"name":       "local/shop",
			"git_url":    gittest.New(t, shopFiles).Dir,
			"deploy_key": "-----NO PRIVATE KEY-----",
		}, nil)
	keys := func() []string {
		temporary, _ := filepath.Glob(temp + "/handoff-key-*")
		own, _ := filepath.Glob(data + "/workspaces/*/handoff-key-*")
		return append(temporary, own...)
	}
	w.model.Script("Fix the price", setPrice("3"), Say("Done."))
	arm("push")
	id := w.submitTo("local/shop", object{"prompt": "Fix the price"})
	w.eventually("the key to be in use", func() bool { return len(keys()) > 0 })
	crashInGit()

	w.waitIdle(id, "in_review")
	w.eventually("the key to be gone", func() bool { return len(keys()) == 0 })
}
