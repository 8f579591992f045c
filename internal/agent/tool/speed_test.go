package tool

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkTools times each tool, and the bare programs under them, on the Go files in $TREE or in this repository.
// CPU time includes child processes, and moves less than wall time on a busy machine.
func BenchmarkTools(b *testing.B) {
	l := NewLocal(Options{Root: cmp.Or(os.Getenv("TREE"), "../../.."), TempDir: b.TempDir(), Env: os.Environ()})
	defer l.Close()
	measure := func(name string, run func()) {
		b.Run(name, func(b *testing.B) {
			start := cpuMilliseconds(b)
			for b.Loop() {
				run()
			}
			b.ReportMetric((cpuMilliseconds(b)-start)/float64(b.N), "cpu-ms/op")
		})
	}
	call := func(name string, arguments args) func() {
		return func() {
			result, err := l.Run(b.Context(), callOf(name, arguments), nil)
			require.NoError(b, err)
			require.False(b, result.Failed, result.Content)
		}
	}
	bare := func(program string, arguments ...string) func() {
		return func() {
			cmd := exec.Command(program, arguments...)
			cmd.Dir = l.opts.Root
			_, _ = cmd.Output() // ripgrep also fails when it finds nothing.
			require.NotNil(b, cmd.ProcessState)
		}
	}
	const pattern = `func \w+Deadline\(`
	measure("grep", call("grep", args{"pattern": pattern}))
	measure("grep-bare", bare("rg", pattern, "."))
	measure("glob", call("glob", args{"pattern": "**/*1.go"}))
	measure("glob-bare", bare("rg", "--files", "--glob=**/*1.go"))
	measure("bash", call("bash", args{"command": "true"}))
	measure("bash-bare", bare("bash", "-c", "true"))

	source, err := os.ReadFile("tool.go")
	require.NoError(b, err)
	file := filepath.Join(l.opts.TempDir, "tool.go")
	require.NoError(b, os.WriteFile(file, source, 0o644))
	measure("view", call("view", args{"path": file}))
	there := call("edit", args{"path": file, "old_str": "package tool", "new_str": "package other"})
	back := call("edit", args{"path": file, "old_str": "package other", "new_str": "package tool"})
	measure("two-edits", func() { there(); back() })
}

func cpuMilliseconds(b *testing.B) (total float64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
	}
	return total
}
