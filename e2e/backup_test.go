package e2e

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
)

// runCommand runs a handoff command with the server's environment.
func (w *world) runCommand(stdin []byte, args ...string) commandResult {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(binary, args...)
	cmd.Env = w.env
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	_ = cmd.Run()
	return commandResult{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (w *world) mustRunCommand(args ...string) {
	w.t.Helper()
	got := w.runCommand(nil, args...)
	require.Zero(w.t, got.code, got.stderr)
}

// useBackend configures the world with the backend's database and queue, and with a new data directory.
func (w *world) useBackend(backend storetest.Backend) *world {
	if backend.RedisURL == "" {
		backend.Database = ""
	}
	return w.with("HANDOFF_DATA_DIR="+w.t.TempDir(), "HANDOFF_DATABASE_URL="+backend.Database,
		"HANDOFF_REDIS_URL="+backend.RedisURL)
}

func TestTasksThatRanDuringABackupFinishAfterARestore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		w := newWorld(t, githubtest.RepoConfig{}).
			with("HANDOFF_LEASE_TERM=3s", "HANDOFF_CONCURRENCY=2", "HANDOFF_SECRET_KEY="+storetest.SecretKey)
		w.useBackend(backend).serve().enable(priceCheck)
		lost := NewHold()
		passing := NewHold()
		interrupted := w.submit("Price the apples", setPrice("3"), lost.Then(Say("Done.")))
		w.waitLogged(interrupted, "assistant.turn_end", 1)
		// These two go on to a pull request after the backup, so the restored database is behind the remote.
		publishedLater := w.submit("Price the pears", setPrice("3"), passing.Then(Bash("echo once > pears.txt")),
			Say("Done."))
		w.waitLogged(publishedLater, "assistant.turn_end", 1)
		w.model.Script("Price the plums", Bash("cat /handoff/attachments/*/plums.txt > price.txt"), Say("Done."))
		queued := w.checkoutOf(w.repo.GitURL(w.writer)).delegate("Price the plums",
			saveOutside(t, "plums.txt", "3\n"), saveOutside(t, "shot.png", screenshot(t))).ID
		w.must(http.MethodPost, "/api/repos/"+repoName+"/memories",
			object{"fact": "Prices are whole.", "citations": []string{"price.txt:1"}}, nil)
		facts := w.memories(repoName)

		file := filepath.Join(t.TempDir(), "nightly")
		w.mustRunCommand("backup", file)
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
		passing.Release()
		pushed := map[string]apiTask{
			publishedLater: w.waitIdle(publishedLater, "in_review"), queued: w.waitIdle(queued, "in_review"),
		}
		require.Error(t, w.server.signal(syscall.SIGKILL))

		other := storetest.Backend{}
		if backend.RedisURL == "" {
			other = storetest.Servers(t)
		}
		w.useBackend(other).mustRunCommand("restore", file)
		lost.Release()
		w.serve()
		for _, id := range []string{interrupted, publishedLater, queued} {
			done := w.waitIdle(id, "in_review")
			assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
			assert.Len(t, w.commits(done), 1)
			require.NotNil(t, done.PullRequest)
			if before, wasPushed := pushed[id]; wasPushed {
				assert.Equal(t, before.PullRequest, done.PullRequest)
				assert.Equal(t, before.HeadSHA, done.HeadSHA)
			}
		}
		assert.Equal(t, []apiMemory{{facts[0].ID, "Prices are whole.", "active", []string{"price.txt:1"}, false}},
			w.memories(repoName))
		plums := w.model.Requests("Price the plums")
		require.Len(t, plums, 4, "the task ran before and after the restore")
		require.Len(t, plums[3].Images(), 1)
		assert.Equal(t, screenshot(t), string(plums[3].Images()[0].Data))
		assert.Len(t, w.repo.PullRequests(), 3)
		assert.Len(t, w.repo.Branches(), 4)
		assert.Len(t, w.model.Requests("Price the apples"), 3, "only the unanswered call is made again")
		assert.Contains(t, w.runCommand(nil, "audit", "verify").stdout, "is whole")
		assert.Contains(t, w.runCommand(nil, "restore", file).stderr, "a restore replaces no")
	})
}

func TestBackupAndRestoreCheckTheKeyAndOverwriteNoOtherFile(t *testing.T) {
	t.Parallel()
	old := t.TempDir()
	fresh := t.TempDir()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_DATA_DIR=" + old)
	assert.Contains(t, w.runCommand(nil, "backup", "-").stderr, "no server has set this database up")
	w.serve().enable(priceCheck)
	assert.Contains(t, w.runCommand(nil, "backup", old+"/secret.key").stderr, "is not a backup")
	file := filepath.Join(t.TempDir(), "nightly")
	w.mustRunCommand("backup", file)
	w.mustRunCommand("backup", file)
	piped := w.runCommand(nil, "backup", "-")
	assert.Contains(t, piped.stderr, old+"/secret.key")
	wrongKey := *w
	wrongKey.env = append(slices.Clone(w.env), "HANDOFF_SECRET_KEY=some other key entirely")
	assert.Contains(t, wrongKey.runCommand(nil, "backup", "-").stderr, "cannot decrypt")
	assert.Contains(t, wrongKey.with("HANDOFF_DATA_DIR="+fresh).runCommand(nil, "restore", file).stderr,
		"another secret key")

	assert.Contains(t, w.with("HANDOFF_DATA_DIR="+fresh).runCommand(nil, "restore", file).stderr,
		"needs the secret key")
	left, err := os.ReadDir(fresh)
	require.NoError(t, err)
	assert.Empty(t, left)
	require.NoError(t, os.Link(old+"/secret.key", fresh+"/secret.key"))
	assert.Contains(t, w.runCommand([]byte(piped.stdout), "restore", "-").stdout, "Restored")
	w.serve().must("GET", "/api/repos/"+repoName, nil, nil)
}

func TestATaskGoesOnFromABranchThatExistedBeforeItsFirstPush(t *testing.T) {
	w := usualWorld(t, priceCheck)
	hold := NewHold()
	id := w.submit("Fix the price", setPrice("3"), hold.Then(Say("Done.")), Say("Merged."))
	w.waitReached(hold)
	branch := w.waitTask(id, func(t apiTask) bool { return t.HeadRef != "" }).HeadRef
	w.push(branch, map[string]string{"theirs.txt": "kept\n"})
	hold.Release()
	refused, _ := w.waitEscalated(id)
	assert.Contains(t, refused.Escalation.Reason, "Someone else pushed")

	w.act(id, "retry", nil)
	w.waitIdle(id, "in_review")
	assert.Equal(t, "kept\n3\n", w.file(branch, "theirs.txt")+w.file(branch, "price.txt"))
}
