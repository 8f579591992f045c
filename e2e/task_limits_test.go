package e2e

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestTheAgentACheckAndSetupAreToldOfALimit(t *testing.T) {
	const (
		route = "/api/repos/" + repoName + "/environment"
		hog   = `perl -e 'vec($x, 300 << 20, 8) = 1; sleep 60'`
	)
	w := usualWorld(t, []object{{"name": "hog", "run": "test ! -e hungry || " + hog}})
	w.push("main", map[string]string{setupFile: setupSteps("run: " + hog)})
	w.must(http.MethodPut, route, object{"memory_mib": 128, "cpus": 1.5}, nil)
	var settings object
	w.must(http.MethodPut, route, object{"disk_mib": 20}, &settings)
	assert.Subset(t, settings, object{"memory_mib": 128.0, "processes": 0.0, "cpus": 1.5, "disk_mib": 20.0})
	for _, bad := range []object{{"memory_mib": 1}, {"processes": -1}, {"cpus": 0.001}, {"disk_mib": 1 << 50}} {
		status, _ := w.call(http.MethodPut, route, bad)
		assert.Equal(t, http.StatusUnprocessableEntity, status, bad)
	}
	_, audit := w.call(http.MethodGet, "/api/audit", nil)
	assert.Contains(t, string(audit), "memory_mib")

	id := w.submit("Use too much", Bash(hog), Bash("head -c 40M /dev/zero >big.bin; sleep 60"),
		Bash("rm big.bin; touch hungry"), Say("Done."), Bash("rm hungry; echo a >notes.txt"), Say("Fixed."))
	w.waitIdle(id, "needs_human") // The setup failed too, so the check's failure starts no revision.
	w.act(id, "messages", object{"prompt": "Use less"})
	w.waitIdle(id, "in_review")
	requests := w.model.Requests("Use too much")
	assert.Contains(t, requests[1].LastToolResult(), "memory limit of 128 MiB")
	assert.Contains(t, requests[2].LastToolResult(), "disk limit of 20 MiB")
	assert.NotContains(t, requests[3].LastToolResult(), "limit")
	assert.Regexp(t, `ended at a limit`, w.log(id))
	assert.Regexp(t, `[Ss]etup[^\n]*memory limit of 128 MiB`, w.log(id))
}

func TestARunawayLogLeavesRoomForOtherTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	const script = `mount -t tmpfs -o size=128m,mode=700 tmpfs "$HANDOFF_DATA_DIR" && exec "$0" serve`
	w.server = startCommand(t, w.with("HANDOFF_DATA_DIR="+t.TempDir(), "HANDOFF_TASK_DISK_GIB=0").env,
		exec.Command("unshare", "-Urm", "sh", "-c", script, binary))
	waiting := NewHold()
	neighbour := w.enable(nil).submit("Fix the price", waiting.Then(setPrice("3")), Say("Done."))
	w.waitReached(waiting)
	filled := NewHold()
	runaway := w.submit("Log a lot", Bash("yes >~/runaway.log"), filled.Then(Say("Done.")))
	w.waitReached(filled)
	assert.Contains(t, w.model.Requests("Log a lot")[1].LastToolResult(), "disk is nearly full")

	waiting.Release()
	w.waitIdle(neighbour, "in_review")
	assert.NotContains(t, w.log(neighbour), "session.error")
	w.act(runaway, "stop", nil)
	w.waitIdle(runaway, "stopped")
}
