package workspace_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Every command in these tests takes a bounded amount and then waits, so a limit that fails costs only time.

func TestEachLimitHolds(t *testing.T) {
	t.Parallel()
	kinds := map[string]*sandbox.Image{"bubblewrap": nil, "container": imagetest.Unpacked(t, imagetest.Debian)}
	for kind, image := range kinds {
		for name, cgroups := range map[string]limits.Cgroups{"cgroups": limits.ClaimCgroups(), "watching": {}} {
			if name == "cgroups" && cgroups.String() == "by watching" {
				continue // This user cannot make cgroups.
			}
			t.Run(kind+" by "+name, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, sandbox.Bubblewrap)
				r.image = image
				most := task.Resources{MemoryMiB: 150, Processes: 2000}
				r.manager.Limits = limits.Start(limits.Options{Dir: r.manager.Dir(), Most: most, Cgroups: cgroups})
				t.Cleanup(r.manager.Limits.Close)
				r.joinTask(task.Resources{MemoryMiB: 100_000, Processes: 40, DiskMiB: 20})
				r.sh("touch /tmp/same-sandbox")
				r.checkMemory()
				r.checkProcesses()
				r.checkDisk()
				r.checkCPUs()
				r.sh("test -e /tmp/same-sandbox")
				r.checkSharing()
			})
		}
	}
}

// joinTask gives the rig another workspace of one task.
func (r *rig) joinTask(resources task.Resources) {
	w, err := r.manager.Create(r.t.Context(), r.mirror, workspace.Checkout{
		Branch: "copilot/work", Head: r.base, BaseRef: "main", Base: r.base, Tree: r.base, Image: r.image,
		Task: "one", Limits: resources,
	})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, w.Close()) })
	r.Workspace = w
}

// limitOf runs a script that must fail, and returns the limit that it passed.
func (r *rig) limitOf(script string) string {
	r.t.Helper()
	var output strings.Builder
	command := sandbox.Command{Args: []string{"bash", "-eo", "pipefail", "-c", script}, MergeStderr: true}
	exit, err := r.Run(r.t.Context(), command, &output)
	require.NoError(r.t, err)
	assert.NotZero(r.t, exit.Code, "%s: %s", script, output.String())
	return exit.Limit
}

// hold is a command that holds some memory for a minute.
func hold(mebibytes int) string {
	return fmt.Sprintf(`perl -e 'vec($x, %d << 20, 8) = 1; $| = 1; print "held\n"; sleep 60'`, mebibytes)
}

func (r *rig) checkMemory() {
	const message = "memory limit of 150 MiB"
	assert.Contains(r.t, r.limitOf(hold(300)), message, "the worker's limit is the lower one")
	assert.Contains(r.t, r.limitOf("for i in {1..30}; do "+hold(10)+" & done; trap 'kill 0' EXIT; wait -n"), message)
	assert.Contains(r.t, r.limitOf("head -c 300M /dev/zero >/dev/shm/big"), message)
	assert.Contains(r.t, r.limitOf(hold(110)), message, "files in memory count")
	r.sh("rm /dev/shm/big")
	if r.HasRoot() {
		assert.Contains(r.t, r.limitOf("sudo "+hold(300)), message)
		assert.Contains(r.t, r.limitOf("head -c 300M /dev/zero >/tmp/big"), message)
		r.sh("rm /tmp/big")
	}
	r.sh(`perl -e 'vec($x, 60 << 20, 8) = 1; fork; fork; sleep 1; 1 while wait > 0'`) // Shared pages count once.
	assert.Empty(r.t, r.limitOf("false"))
}

func (r *rig) checkProcesses() {
	assert.Contains(r.t, r.limitOf("for i in {1..300}; do sleep 60 & done; wait"), "limit of 40 processes")
}

func (r *rig) checkDisk() {
	assert.Contains(r.t, r.limitOf("head -c 40M /dev/zero >~/big; for i in {1..600}; do echo >>log; sleep 0.1; done"),
		"disk limit of 20 MiB")
	r.sh("echo small >a.txt")
	r.snapshot()
	r.sh("rm ~/big")
	assert.Empty(r.t, r.limitOf("false"))
}

// checkCPUs relies on the limit being only a maximum: a busy machine makes the command slower still.
func (r *rig) checkCPUs() {
	require.NoError(r.t, r.SetLimits(task.Resources{CPUs: 0.2}))
	began := time.Now()
	r.sh(`perl -e '1 while (times)[0] + (times)[1] < 1'`)
	assert.Greater(r.t, time.Since(began), 2500*time.Millisecond)
	require.NoError(r.t, r.SetLimits(task.Resources{}))
}

// checkSharing leaves a process in one workspace, and passes the limit from another.
func (r *rig) checkSharing() {
	breaches := r.Breaches()
	r.sh("read < <(" + hold(90) + " 2>&-)")
	r.joinTask(task.Resources{})
	r.try("read < <(" + hold(80) + " 2>&-)")
	assert.Eventually(r.t, func() bool { return strings.Contains(breaches.Take(), "memory limit") },
		time.Minute, 20*time.Millisecond)
}
