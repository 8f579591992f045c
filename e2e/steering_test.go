package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// running counts the processes that have the text in their command line.
func running(text string) (count int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file)
		if strings.Contains(string(line), text) {
			count++
		}
	}
	return count
}

func TestAMessageComesBeforeTheNextCallAndAStopEndsEveryProcess(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_LEASE_TERM=2s").serve().enable(priceCheck)
	hold := NewHold()
	seconds := strconv.Itoa(7_000_000 + os.Getpid())
	id := w.submit("Fix the price",
		hold.Then(Together(setPrice("3"), setPrice("9"))),
		Bash("trap '' TERM; setsid sleep "+seconds+" & sleep "+seconds), Say("Done."))
	w.waitReached(hold)
	w.act(id, "messages", object{"prompt": "Never 9"})
	hold.Release()
	w.eventually("the processes", func() bool { return running("sleep\x00"+seconds) == 2 })
	steered := w.model.Requests("Fix the price")[1]
	assert.Contains(t, steered.LastToolResult(), "Not run")
	assert.Equal(t, "Never 9", steered.LastUserMessage())

	asked := time.Now()
	w.act(id, "stop", nil)
	w.eventually("the processes to end", func() bool { return running("sleep\x00"+seconds) == 0 })
	t.Log("stopping took", time.Since(asked))
	stopped := w.waitTask(id, func(t apiTask) bool { return t.PullRequest != nil })
	assert.Equal(t, "3\n", w.file(stopped.HeadRef, "price.txt"))
	w.crash()
	w.waitIdle(id, "stopped")

	w.act(id, "messages", object{"prompt": "Go on"})
	w.waitIdle(id, "in_review")
	assert.Contains(t, w.model.Requests("Fix the price")[2].LastToolResult(), "Interrupted")
}

func TestALimitAnExpiredTokenAndARefusedPushCanBeContinued(t *testing.T) {
	w := usualWorld(t, nil)
	limit := func(rules object) { w.must(http.MethodPatch, "/api/repos/"+repoName, rules, nil) }
	limit(object{"max_turns": 1})
	note := func(text string) Step { return Bash("echo " + text + " >> notes.txt") }
	id := w.submit("Take notes", note("a"), Weigh(5000, note("b")), note("c"), note("d"), Say("Done."))
	stuck := func(reason, notes string) {
		t.Helper()
		task := w.waitIdle(id, "needs_human")
		assert.Contains(t, task.Reason, reason)
		w.eventually("the saved work", func() bool {
			saved, _ := w.repo.File(task.HeadRef, "notes.txt")
			return saved == notes
		})
	}
	stuck("limit of 1 turns", "a\n")

	limit(object{"max_turns": 0, "max_tokens": 1000})
	w.act(id, "retry", nil)
	stuck("limit of 1000 tokens", "a\nb\nc\n")

	limit(object{"max_tokens": 0})
	refusals := []githubtest.Fault{
		{Status: http.StatusUnauthorized}, {Path: "/git-receive-pack", Status: http.StatusForbidden},
	}
	for _, refusal := range refusals {
		refusal.Times = githubtest.Always
		w.github.Inject(refusal)
		w.act(id, "retry", nil)
		assert.NotEmpty(t, w.waitIdle(id, "needs_human").Reason)
		w.github.ClearFaults()
	}
	w.act(id, "retry", nil)
	assert.Equal(t, "a\nb\nc\nd\n", w.file(w.waitIdle(id, "in_review").HeadRef, "notes.txt"))
	assert.Len(t, w.repo.PullRequests(), 1)
}

func TestATaskGoesOnOnceAFullDiskHasSpace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	data := t.TempDir()
	const script = `mount -t tmpfs -o size=32m,mode=700 tmpfs "$HANDOFF_DATA_DIR" && exec "$0" serve`
	w.server = startCommand(t, w.with("HANDOFF_DATA_DIR="+data, "HANDOFF_LEASE_TERM=2s").env,
		exec.Command("unshare", "-Urm", "sh", "-c", script, binary))
	hold := NewHold()
	id := w.enable(priceCheck).
		submit("Fix the price", Bash("echo once >> kept.txt"), hold.Then(Bash("seq 1000 > lost.txt")),
			setPrice("3"), Say("Done."))
	w.waitReached(hold)
	w.waitLogged(id, "assistant.turn_end", 1)

	filler := filepath.Join("/proc", strconv.Itoa(w.server.cmd.Process.Pid), "root", data, "filler")
	require.ErrorContains(t, os.WriteFile(filler, make([]byte, 32<<20), 0o600), "no space")
	status, refusal := w.call(http.MethodPost, "/api/agents/tasks/"+id+"/messages",
		object{"prompt": strings.Repeat("long ", 12_000)})
	assert.Equal(t, http.StatusInsufficientStorage, status)
	assert.Contains(t, string(refusal), "disk is full")
	hold.Release()
	// The session ends on its next write, or sooner if the full disk keeps it from renewing its lease.
	ended := regexp.MustCompile(`the disk is full|sweeping failed.*disk is full|silent worker`)
	w.eventually("the session to end", func() bool { return ended.MatchString(w.server.log()) })
	require.NoError(t, os.Remove(filler))

	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, "once\n", w.file(done.HeadRef, "kept.txt"))
	assert.Len(t, w.commits(done), 1)
}
