package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// footprint is the memory, processes and file descriptors that a process tree uses at one moment.
type footprint struct {
	pssMiB                 float64
	processes, descriptors int
}

func footprintOf(roots ...int) (f footprint) {
	for _, pid := range withDescendants(roots...) {
		open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		memory := procFile(pid, "smaps_rollup")
		f.pssMiB += numberAfter("Pss:", memory) / 1024
		f.processes++
		f.descriptors += len(open)
	}
	return f
}

// adoptOrphans makes this process the parent of orphaned descendants, so that cpuOf still counts them. A sandbox's
// first process outlives its parent.
func adoptOrphans(b *testing.B) {
	require.NoError(b, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	b.Cleanup(func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) })
}

// cpuOf returns the CPU time of a process, its descendants and the adopted sandboxes.
func cpuOf(root int) (used time.Duration) {
	const tick = 10 * time.Millisecond
	roots := []int{root}
	for _, pid := range childrenOf(os.Getpid()) {
		if strings.HasPrefix(procFile(pid, "cmdline"), "/handoff/bin/handoff\x00init") {
			roots = append(roots, pid)
		}
	}
	for _, pid := range withDescendants(roots...) {
		_, status, found := strings.Cut(procFile(pid, "stat"), ") ")
		if !found {
			continue
		}
		// The fields are the user and system time of the process, and then of its reaped children.
		for _, field := range strings.Fields(status)[11:15] {
			ticks, _ := strconv.Atoi(field)
			used += time.Duration(ticks) * tick
		}
	}
	return used
}

func withDescendants(roots ...int) (pids []int) {
	for _, pid := range roots {
		pids = append(pids, pid)
		pids = append(pids, withDescendants(childrenOf(pid)...)...)
	}
	return pids
}

func childrenOf(pid int) (children []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		for field := range strings.FieldsSeq(procFile(pid, "task/"+filepath.Base(thread)+"/children")) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	return children
}

// procFile reads a file under /proc/pid. It returns "" if the process has ended.
func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

func numberAfter(label, text string) (value float64) {
	_, rest, _ := strings.Cut(text, label)
	_, _ = fmt.Sscan(rest, &value)
	return value
}
