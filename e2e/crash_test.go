package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
)

// quickRecovery shortens the wait after a crash. Three crashes with no finished turn between them escalate a task, so
// these tests never cause more than two in a row.

var quickRecovery = []string{"HANDOFF_LEASE_TERM=1s", "HANDOFF_GITHUB_POLL_INTERVAL=500ms"}

// crash kills the server and starts it again.
func (w *world) crash() {
	w.t.Helper()
	require.Error(w.t, w.server.signal(syscall.SIGKILL))
	w.serve()
}

// waitLogged waits until the text appears in the task's log at least the given number of times.
func (w *world) waitLogged(id, text string, times int) {
	w.t.Helper()
	w.eventually(text+" in the log", func() bool { return strings.Count(w.log(id), text) >= times })
}

// trapGit puts a wrapper for git on the server's PATH. After arm, the wrapper hangs the next time that the subcommand
// runs. crashThere waits for that hang, and then crashes the server.
func (w *world) trapGit() (arm func(subcommand string), crashThere func()) {
	dir := w.t.TempDir()
	git, err := exec.LookPath("git")
	require.NoError(w.t, err)
	script := fmt.Sprintf(`#!/bin/sh
for word; do
	if [ -f "%[1]s/armed-$word" ] && mv "%[1]s/armed-$word" "%[1]s/caught"; then
		while [ -f "%[1]s/caught" ]; do sleep 0.1; done
		exit 1
	fi
done
exec %[2]s "$@"
`, dir, git)
	writeScript(w.t, filepath.Join(dir, "git"), script)
	w.with("PATH=" + dir + ":" + os.Getenv("PATH"))
	caught := filepath.Join(dir, "caught")
	arm = func(subcommand string) {
		require.NoError(w.t, os.WriteFile(filepath.Join(dir, "armed-"+subcommand), nil, 0o600))
	}
	return arm, func() {
		w.eventually("git to be caught", func() bool { _, err := os.Stat(caught); return err == nil })
		w.crash()
		require.NoError(w.t, os.Remove(caught))
	}
}

// writeScript has another process write a script. If this one did, a concurrent fork could inherit the open file, and
// running the script would fail with "text file busy".
func writeScript(t testing.TB, path, script string) {
	require.NoError(t, exec.Command("sh", "-c", `printf %s "$1" > "$0" && chmod +x "$0"`, path, script).Run())
}

func TestACrashAtEveryStepLosesNoFinishedTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with(quickRecovery...)
	arm, crashInGit := w.trapGit()
	w.serve().enable([]object{{"name": "price", "run": "sleep 0.5; ./check.sh"}})
	w.push("main", map[string]string{setupFile: setupSteps("{name: Slow step, run: sleep 1}")})
	count := func(turn string) Step { return Bash("echo " + turn + " >> turns.txt") }
	second := NewHold()
	unsaved := NewHold()
	answer := NewHold()
	revision := NewHold()
	id := w.submit("Fix the price",
		Together(count("large"), Bash("mkdir many; for i in $(seq 501); do echo $i > many/$i; done")),
		second.Then(Together(count("cut"), Bash("sleep 500"))),
		count("third"), unsaved.Then(count("unsaved")),
		count("fifth"), answer.Then(Say("Done.")),
		revision.Then(Together(count("revised"), setPrice("3"))), Say("Revised."))
	afterTurn := func(turns int, hold *Hold) {
		w.waitReached(hold)
		w.waitLogged(id, "assistant.turn_end", turns)
	}

	w.crash() // On submission.
	w.waitLogged(id, "Slow step", 1)
	w.crash()
	afterTurn(1, second)
	w.crash() // In a model request.
	second.Release()
	w.waitLogged(id, "tool.execution_start", 4)
	w.act(id, "messages", object{"prompt": "First remark"})
	w.act(id, "messages", object{"prompt": "Second remark"})
	w.crash() // In a tool call.
	afterTurn(3, unsaved)
	arm("unpack-objects")
	unsaved.Release()
	crashInGit() // Between a turn's last result and its checkpoint.
	afterTurn(5, answer)
	arm("commit-tree")
	answer.Release()
	crashInGit()
	w.waitLogged(id, "Running the check", 1)
	w.crash()
	w.waitReached(revision)
	w.crash()
	revision.Release()

	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, "large\nthird\nfifth\nrevised\n", w.file(done.HeadRef, "turns.txt"))
	assert.Equal(t, "501\n", w.file(done.HeadRef, "many/501"))
	assert.Equal(t, []string{done.HeadRef, "main"}, w.repo.Branches())
	assert.Len(t, w.commits(done), 2)
	assert.Len(t, w.repo.PullRequests(), 1)
	assert.Empty(t, w.repo.Issues())
	requests := w.model.Requests("Fix the price")
	last := requests[len(requests)-1]
	for i, result := range last.ToolResults() {
		assert.Equal(t, slices.Contains([]int{2, 3, 5}, i), strings.Contains(result, "Interrupted"),
			"result %d: %s", i, result)
	}
	remarks := slices.DeleteFunc(last.UserMessages(),
		func(text string) bool { return !strings.Contains(text, " remark") })
	assert.Equal(t, []string{"First remark", "Second remark"}, remarks)
}

// crashAt calls begin, and then kills and restarts the server during each of the given writes to GitHub, in any order.
// If after is set, each write takes effect before the crash.
func (w *world) crashAt(after bool, begin func(), writes ...string) {
	w.t.Helper()
	reached := make(chan struct{}, len(writes))
	dead := make(chan struct{}, len(writes))
	defer close(dead)
	for _, write := range writes {
		method, path, _ := strings.Cut(write, " ")
		w.github.Inject(githubtest.Fault{Method: method, Path: path, After: after, Drop: true, Do: func() {
			reached <- struct{}{}
			<-dead
		}})
	}
	begin()
	for i := range writes {
		select {
		case <-reached:
		case <-time.After(waitTimeout):
			require.FailNow(w.t, "a write never came", "only %d of %v; the tasks are %+v", i, writes, w.tasks())
		}
		require.Error(w.t, w.server.signal(syscall.SIGKILL))
		dead <- struct{}{}
		w.serve()
	}
}

func TestACrashAroundEveryPublicationRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]bool{"before": false, "after": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, githubtest.RepoConfig{}).with(quickRecovery...).serve().enable(nil)
			first := NewHold()
			w.model.Script("Wrong price", first.Then(Bash("echo 4 >> price.txt")), Say("Blocked: is it 4?"),
				Bash("echo 3 >> price.txt"), Say("Three."))
			number, err := w.repo.OpenIssue(w.writer, "Wrong price", "Fix it.")
			require.NoError(t, err)

			w.crashAt(after, func() { require.NoError(t, w.repo.Assign(w.writer, number, w.machine.Login)) },
				"POST /reactions", "POST /comments")
			w.crashAt(after, first.Release, "POST /git-receive-pack", "POST /pulls", "POST /issues")
			id := w.waitOnlyTask()
			_, report := w.waitEscalated(id)
			pull := w.waitTask(id, func(t apiTask) bool { return t.PullRequest != nil }).PullRequest.Number
			w.crashAt(after, func() { w.act(id, "messages", object{"prompt": "It is 3"}) }, fmt.Sprint("PATCH /pulls/",
				pull),
				"POST /requested_reviewers", fmt.Sprint("PATCH /issues/", report.Number))

			done := w.waitIdle(id, "in_review")
			w.eventually("the last writes", func() bool {
				return !w.repo.Issue(report.Number).Open && slices.Contains(w.reviewers(done), "writer") &&
					strings.Contains(w.repo.Issue(pull).Body, "Three.")
			})
			assert.Equal(t, "1\n4\n3\n", w.file(done.HeadRef, "price.txt"))
			assert.Equal(t, []string{done.HeadRef, "main"}, w.repo.Branches())
			assert.Len(t, w.commits(done), 2)
			assert.Len(t, w.tasks(), 1)
			assert.Len(t, w.repo.PullRequests(), 1)
			assert.Len(t, w.repo.Issues(), 2, "the assigned one and the report")
			assert.Len(t, w.repo.Issue(number).Comments, 1)
		})
	}
}

func TestAWorkerThatWakesWithoutItsLeaseChangesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		if backend.RedisURL == "" {
			t.Skip("only PostgreSQL has more than one worker")
		}
		w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_LEASE_TERM=2s",
			"HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL,
			"HANDOFF_SECRET_KEY="+storetest.SecretKey)
		startWorker := func() *process { return start(t, w.with("HANDOFF_DATA_DIR="+t.TempDir()).env, "worker") }
		w.serve("--no-worker").enable(priceCheck)
		frozen := startWorker()
		hold := NewHold()
		defer func() { _ = frozen.cmd.Process.Signal(syscall.SIGCONT) }()
		id := w.submit("Fix the price", Once(hold.Then(setPrice("9")), setPrice("3")), Say("Done."))
		w.waitReached(hold)
		require.NoError(t, frozen.freeze())
		hold.Release() // The model's reply is waiting when the worker resumes.
		startWorker()
		done := w.waitIdle(id, "in_review")

		require.NoError(t, frozen.cmd.Process.Signal(syscall.SIGCONT))
		require.NoError(t, frozen.signal(syscall.SIGTERM)) // It exits once its session has ended.
		assert.Equal(t, done, w.waitIdle(id, "in_review"))
		assert.NotContains(t, w.log(id), "echo 9")
		assert.Len(t, w.commits(done), 1)
		assert.Len(t, w.repo.PullRequests(), 1)
	})
}
