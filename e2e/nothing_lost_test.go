package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAStopOrAShutdownKeepsTheFinishedCallsOfATurn(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*world, string){
		"stop": func(w *world, id string) {
			w.act(id, "stop", nil)
			w.act(id, "retry", nil)
		},
		"shutdown": func(w *world, _ string) {
			require.NoError(t, w.server.signal(syscall.SIGTERM))
			w.serve()
		},
	} {
		w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
		id := w.submit("Fix the price", Together(setPrice("3"), Bash("sleep 500"), setPrice("9")), Say("Done."))
		w.waitLogged(id, "tool.execution_start", 2)
		interrupt(w, id)

		assert.Equal(t, "3\n", w.file(w.waitIdle(id, "in_review").HeadRef, "price.txt"), name)
		results := w.model.Requests("Fix the price")[1].ToolResults()
		assert.Contains(t, results[0], "exit code 0", name)
		assert.Contains(t, results[1], "part of its effect", name)
		assert.Contains(t, results[2], "not run", name)
	}
}

func TestAStoppedTurnThatWroteASecretIsUndone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	w.must(http.MethodPut, "/api/repos/"+repoName+"/secrets/DEPLOY", object{"value": "correct-horse-battery"}, nil)
	id := w.submit("Fix the price", Together(Bash("echo $DEPLOY > key.txt"), Bash("sleep 500")), Bash("ls"),
		Say("Done."))
	w.waitLogged(id, "tool.execution_start", 2)
	w.act(id, "stop", nil)
	w.waitLogged(id, "The interrupted turn was undone", 1)
	w.act(id, "retry", nil)
	w.eventually("the last reply", func() bool { return len(w.model.Requests("Fix the price")) == 3 })
	results := w.model.Requests("Fix the price")[2].ToolResults()
	assert.Contains(t, results[0], "were undone")
	assert.NotContains(t, results[2], "key.txt")
}

// slowCheckpoints has the server's git wait, when it packs a checkpoint, for as long as the file gate exists.
func (w *world) slowCheckpoints(t *testing.T) (gate string) {
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	dir := t.TempDir()
	gate = filepath.Join(dir, "gate")
	script := `#!/bin/sh
		case "$*" in *pack-objects*) while [ -e ` + gate + ` ]; do : > ` + gate + `.reached; sleep 0.05; done; esac
		exec ` + git + ` "$@"`
	writeScript(t, filepath.Join(dir, "git"), script)
	w.with("HANDOFF_SANDBOX=none", "PATH="+dir+":"+os.Getenv("PATH"))
	return gate
}

func TestATaskWaitsForASlowCheckpointAfterAStop(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	gate := w.slowCheckpoints(t)
	w.with("HANDOFF_LEASE_TERM=2s").serve().enable(nil)
	id := w.submit("Fix the price", Bash("echo 3 > price.txt; : > "+gate), Say("Done."))
	w.eventually("the checkpoint", func() bool {
		_, err := os.Stat(gate + ".reached")
		return err == nil
	})
	w.act(id, "stop", nil)
	w.act(id, "retry", nil)
	// The checkpoint outlasts the lease, which only the passing of time can show.
	stopped := time.Now()
	w.eventually("two leases to pass", func() bool { return time.Since(stopped) > 4*time.Second })
	require.NoError(t, os.Remove(gate))

	assert.Equal(t, "3\n", w.file(w.waitIdle(id, "in_review").HeadRef, "price.txt"))
	assert.False(t, strings.Contains(w.log(id), "undone"))
}
