package limits

import (
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

var usualLimits = task.Resources{MemoryMiB: 1 << 10, Processes: 4096, DiskMiB: 1 << 10}

// startSandbox starts a program as the executor of a new task.
func startSandbox(b *testing.B, e *Enforcer, id string, args ...string) (cmd *exec.Cmd, wait func()) {
	share, err := e.Join(id, e.options.Dir, usualLimits)
	require.NoError(b, err)
	cmd = exec.Command(args[0], args[1:]...)
	cmd.Args[0] = cmd.Path
	exited, err := share.Start(cmd, cmd.Args)
	require.NoError(b, err)
	return cmd, func() {
		_ = cmd.Wait()
		exited()
		share.Leave()
	}
}

func BenchmarkLookAt200IdleSandboxes(b *testing.B) {
	e := Start(Options{Dir: b.TempDir(), Cgroups: ClaimCgroups()})
	defer e.Close()
	for i := range 200 {
		cmd, wait := startSandbox(b, e, strconv.Itoa(i), "sleep", "120")
		defer wait()
		defer func() { _ = cmd.Process.Kill() }()
	}
	for b.Loop() {
		e.poll()
	}
}

func BenchmarkStartAndEndATask(b *testing.B) {
	for name, cgroups := range map[string]Cgroups{"cgroups": ClaimCgroups(), "watching": {}} {
		b.Run(name, func(b *testing.B) {
			e := Start(Options{Dir: b.TempDir(), Cgroups: cgroups})
			defer e.Close()
			for b.Loop() {
				_, wait := startSandbox(b, e, "task", "true")
				wait()
			}
		})
	}
}
