package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
)

func (w *world) log(id string) string {
	_, events := w.call(http.MethodGet, "/api/agents/tasks/"+id+"/events", nil)
	return string(events)
}

func TestAKilledWorkerResumesFromItsLastFinishedTurn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_LEASE_TERM=2s")
		startWorker := func() *process { return w.serve().server }
		if backend.RedisURL != "" {
			w.with("HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL,
				"HANDOFF_SECRET_KEY="+storetest.SecretKey)
			w.serve("--no-worker")
			// Workers share no disk.
			startWorker = func() *process { return start(t, w.with("HANDOFF_DATA_DIR="+t.TempDir()).env, "worker") }
		}
		first := startWorker()
		id := w.enable(priceCheck).submit("Fix the price",
			Bash("echo once >> finished.txt"),
			Together(Bash("echo half > unfinished.txt"), Bash(": second call; sleep 50")),
			Bash("echo 3 > price.txt; ls"), Say("Done."))
		w.eventually("the second turn's first result",
			func() bool { return strings.Count(w.log(id), "tool.execution_complete") == 2 })

		require.Error(t, first.signal(syscall.SIGKILL))
		startWorker()
		done := w.waitIdle(id, "in_review")

		assert.Equal(t, "once\n", w.file(done.HeadRef, "finished.txt"))
		assert.Equal(t, []string{done.HeadRef, "main"}, w.repo.Branches())
		assert.Len(t, w.repo.PullRequests(), 1)
		assert.Len(t, w.commits(done), 1)
		requests := w.model.Requests("Fix the price")
		require.Len(t, requests, 4, "no finished turn is asked for again")
		assert.Contains(t, requests[2].ToolResults()[1], "Interrupted")
		assert.Contains(t, requests[2].LastUserMessage(), "workspace was rebuilt")
		assert.Regexp(t, "Empty directories.* reflogs and hooks .* are gone", requests[2].LastUserMessage())
		assert.NotContains(t, requests[3].LastToolResult(), "unfinished.txt")
	})
}

func TestShuttingDownSpendsNoRetry(t *testing.T) {
	w := usualWorld(t, priceCheck)
	hold := NewHold()
	id := w.submit("Fix the price", setPrice("3"), hold.Then(Say("Done.")))
	for restarts := 1; restarts <= 3; restarts++ {
		w.eventually("the model call", func() bool { return len(w.model.Requests("Fix the price")) == 1+restarts })
		require.NoError(t, w.server.signal(syscall.SIGTERM))
		w.serve()
	}
	hold.Release()
	assert.Equal(t, 1, w.waitIdle(id, "in_review").Attempts)
	assert.NotContains(t, w.log(id), "stopped answering")
}

func TestStoppingKeepsAndPushesTheWork(t *testing.T) {
	w := usualWorld(t, priceCheck)
	hold := NewHold()
	id := w.submit("Fix the price", setPrice("3"), hold.Then(Say("Done.")))
	w.eventually("the first turn", func() bool { return strings.Contains(w.log(id), "assistant.turn_end") })
	w.act(id, "stop", nil)
	stopped := w.waitTask(id, func(t apiTask) bool { return t.PullRequest != nil })
	assert.Equal(t, "cancelled", stopped.State)
	assert.Equal(t, "3\n", w.file(stopped.HeadRef, "price.txt"))

	hold.Release()
	w.act(id, "retry", nil)
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
}

func TestAnAgentThatBreaksItsSandboxGoesOn(t *testing.T) {
	w := usualWorld(t, priceCheck)
	id := w.submit("Fix the price", Bash("echo kept > kept.txt; kill -9 -1"),
		Bash("echo lost > lost.txt; echo '[' > ~/.gitconfig"), setPrice("3"), Say("Done."))
	done := w.waitIdle(id, "in_review")
	requests := w.model.Requests("Fix the price")
	assert.Contains(t, requests[1].LastToolResult(), "The sandbox ended")
	assert.Contains(t, strings.Join(requests[len(requests)-1].UserMessages(), "\n"), "Your last turn was undone")
	files, err := w.repo.Files(done.HeadRef)
	require.NoError(t, err)
	assert.Equal(t, []string{"check.sh", "kept.txt", "price.txt"}, files)
}
