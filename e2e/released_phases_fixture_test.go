//go:build fixture

package e2e

import (
	"database/sql"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

var releasedBinary = flag.String("released", "", "the absolute path of the released version's binary")

// stall hangs if the repository has the variable STALL. Its odd duration tells its process from others.
const stall = `test -z "$STALL" || sleep 617`

var stallingCheck = []object{{"name": "stall", "run": "test ! -e checking.txt || " + stall}}

// phaseRepository is a repository on GitHub or on plain git.
type phaseRepository struct {
	name   string
	commit func(files map[string]string)
	merge  func(apiTask)
}

// serveReleased starts the released version with a slot for each of the three tasks that it must be running.
func (w *world) serveReleased() *world {
	w.with("HANDOFF_CONCURRENCY=3", "HANDOFF_LEASE_TERM=5s")
	w.server = startCommand(w.t, w.env, exec.Command(*releasedBinary, "serve"))
	w.github.SetWebhook(w.server.url()+"/webhooks/github", webhookSecret)
	return w
}

func (w *world) backUpReleased(file string) {
	backup := exec.Command(*releasedBinary, "backup", file)
	backup.Env = w.env
	output, err := backup.CombinedOutput()
	require.NoError(w.t, err, "%s", output)
}

// crashInEveryPhase brings a task to each phase, and then kills the server, since a shutdown would queue the running
// ones.
func (w *world) crashInEveryPhase(repo phaseRepository) {
	hold := NewHold()
	defer hold.Release()
	w.scriptPhases(hold)
	submit := func(phase task.Phase) string {
		return w.submitTo(repo.name, object{"prompt": leftIn(phase), "create_pull_request": repo.name == repoName})
	}
	variable := "/api/repos/" + repo.name + "/variables/STALL"
	w.must(http.MethodPut, variable, object{"value": "yes"}, nil)

	merged := w.waitIdle(submit(task.Merged), "in_review")
	repo.merge(merged)
	w.waitTask(merged.ID, func(t apiTask) bool { return t.Phase == "merged" })
	w.act(w.waitIdle(submit(task.Closed), "in_review").ID, "close", nil)
	for _, phase := range []task.Phase{task.WaitingForUser, task.InReview, task.NeedsHuman} {
		w.waitIdle(submit(phase), string(phase))
	}
	stopped := submit(task.Stopped)
	w.waitLogged(stopped, "assistant.turn_end", 1)
	w.act(stopped, "stop", nil)
	w.waitIdle(stopped, "stopped")
	w.waitLogged(submit(task.Working), "assistant.turn_end", 1)
	submit(task.Checking)
	w.eventually("the check", func() bool { return sleepers() == 1 })
	repo.commit(map[string]string{setupFile: setupSteps("run: |\n          " + stall)})
	submit(task.Preparing)
	w.eventually("the setup step", func() bool { return sleepers() == 2 })
	submit(task.Queued)
	w.must(http.MethodDelete, variable, nil, nil)

	for _, phase := range task.Phases {
		require.EqualValues(w.t, phase, w.taskLeftIn(phase).Phase)
	}
	require.Error(w.t, w.server.signal(syscall.SIGKILL))
	w.eventually("the sandboxes to end", func() bool { return sleepers() == 0 })
}

// sleepers counts the machine's processes that stall has started, so these tests do not run in parallel.
func sleepers() (count int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		arguments, _ := os.ReadFile(path)
		count += oneIf(string(arguments) == "sleep\x00617\x00")
	}
	return count
}

// TestMakeReleasedPhases saves what TestTheReleasedVersionsTasksGoOnFromEveryPhase opens.
func TestMakeReleasedPhases(t *testing.T) {
	require.NoError(t, os.MkdirAll(*fixtureDir, 0o755))
	data := t.TempDir()
	w := releasedWorld(t, data).serveReleased()
	local := gittest.New(t, shopFiles)
	local.Git("config", "receive.denyCurrentBranch", "updateInstead")
	w.addReleased(object{
		"name": "local/shop", "git_url": local.Dir, "require_second_reviewer": false, "checks": stallingCheck,
	})
	w.crashInEveryPhase(phaseRepository{
		name:   "local/shop",
		commit: func(files map[string]string) { local.Commit(files) },
		merge:  func(t apiTask) { w.act(t.ID, "merge", object{"commit": t.HeadSHA}) },
	})

	w.backUpReleased(filepath.Join(*fixtureDir, "handoff.backup"))
	// The crash left the newest writes in the write-ahead log.
	database, err := sql.Open("sqlite", filepath.Join(data, "handoff.db"))
	require.NoError(t, err)
	_, err = database.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	require.NoError(t, err)
	require.NoError(t, database.Close())
	gzipFile(t, filepath.Join(data, "handoff.db"), filepath.Join(*fixtureDir, "handoff.db.gz"))
	local.Git("bundle", "create", filepath.Join(*fixtureDir, "shop.bundle"), "--branches")
}

// TestUpgradeOnGitHub needs the released binary itself, because the stand-in for GitHub cannot be saved. It also keeps
// what no fixture has: the old data directory, and the old jobs in Redis.
func TestUpgradeOnGitHub(t *testing.T) {
	upgrade := func(t *testing.T, backend storetest.Backend, restoreTo *storetest.Backend) {
		w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_SECRET_KEY=" + storetest.SecretKey)
		w.useBackend(backend).serveReleased().addReleased(object{"name": repoName, "checks": stallingCheck})
		w.crashInEveryPhase(phaseRepository{
			name:   repoName,
			commit: func(files map[string]string) { w.push("main", files) },
			merge:  func(done apiTask) { require.NoError(t, w.repo.Merge(w.writer, done.PullRequest.Number)) },
		})
		if restoreTo != nil {
			file := filepath.Join(t.TempDir(), "backup")
			w.backUpReleased(file)
			w.useBackend(*restoreTo).mustRunCommand("restore", file)
		}
		w.serve().goOnFromEveryPhase(w.file)
		assert.Len(t, w.repo.PullRequests(), len(task.Phases))
	}
	t.Run("SQLite", func(t *testing.T) { upgrade(t, storetest.Backend{}, nil) })
	t.Run("PostgreSQL", func(t *testing.T) { upgrade(t, storetest.Servers(t), nil) })
	t.Run("from a backup of PostgreSQL on SQLite", func(t *testing.T) {
		upgrade(t, storetest.Servers(t), &storetest.Backend{})
	})
}
