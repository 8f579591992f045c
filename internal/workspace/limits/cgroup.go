package limits

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/task"
)

const (
	// ownThreads is room for the sandboxes' own threads, which a task's limit does not count.
	ownThreads = 128
	// cpuPeriod is the kernel's default, in microseconds.
	cpuPeriod = 100_000
)

// cgroup is one task's cgroup, which has a directory for each controller.
type cgroup struct{ Cgroups }

func newCgroupName() string { return fmt.Sprint(taskPrefix, os.Getpid(), "-", rand.Text()[:8]) }

// newCgroup only names a cgroup. apply makes it.
func (c Cgroups) newCgroup() *cgroup {
	name := newCgroupName()
	child := &cgroup{Cgroups{dirs: map[string]string{}, unified: c.unified}}
	for controller, dir := range c.dirs {
		child.dirs[controller] = filepath.Join(dir, name)
	}
	return child
}

func (c *cgroup) has(controller string) bool { return c.dirs[controller] != "" }

func (c *cgroup) directories() []string { return slices.Compact(slices.Sorted(maps.Values(c.dirs))) }

// setting is a value for one of a cgroup's files.
type setting struct {
	controller, file, value string
	// optional settings fail if swap is not accounted for, or if a cgroup above is stricter already.
	optional bool
}

func (c *cgroup) settings(limits task.Resources) []setting {
	orElse := func(limit int64, none string) string {
		if limit == 0 {
			return none
		}
		return strconv.FormatInt(limit, 10)
	}
	memory := limits.MemoryMiB * mebibyte
	quota := int64(limits.CPUs * cpuPeriod)
	pids := setting{controller: pidsController, file: "pids.max", value: "max"}
	if limits.Processes > 0 {
		const mostPIDs = 1 << 22
		pids.value = strconv.FormatInt(min(limits.Processes+ownThreads, mostPIDs), 10)
	}
	if c.unified {
		return []setting{
			pids,
			{memoryController, "memory.max", orElse(memory, "max"), false},
			{memoryController, "memory.swap.max", "0", true},
			{cpuController, "cpu.max", orElse(quota, "max"), true},
		}
	}
	return []setting{
		pids,
		// The limit with swap may never be below the one without.
		{memoryController, "memory.memsw.limit_in_bytes", "-1", true},
		{memoryController, "memory.limit_in_bytes", orElse(memory, "-1"), false},
		{memoryController, "memory.memsw.limit_in_bytes", orElse(memory, "-1"), true},
		{cpuController, "cpu.cfs_quota_us", orElse(quota, "-1"), true},
	}
}

func (c *cgroup) apply(limits task.Resources) error {
	for _, dir := range c.directories() {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return fmt.Errorf("making the task's cgroup: %w", err)
		}
	}
	for _, s := range c.settings(limits) {
		if !c.has(s.controller) {
			continue
		}
		if err := writeFile(c.dirs[s.controller], s.file, s.value); err != nil && !s.optional {
			return fmt.Errorf("setting the task's limits: %w", err)
		}
	}
	return nil
}

// wrap makes cmd enter the cgroup before its program starts, so that none of its children is left outside.
func (c *cgroup) wrap(cmd *exec.Cmd) {
	if len(c.dirs) == 0 {
		return
	}
	// A thread that moves itself takes no global lock, which would cost many milliseconds.
	members := "tasks"
	if c.unified {
		members = "cgroup.procs"
	}
	const enter = `while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"`
	args := []string{"sh", "-c", enter, "sh"}
	for _, dir := range c.directories() {
		args = append(args, filepath.Join(dir, members))
	}
	cmd.Args = slices.Concat(args, []string{"--", cmd.Path}, cmd.Args[1:])
	cmd.Path = "/bin/sh"
}

func (c *cgroup) memoryKills() int64 {
	if c.unified {
		return c.counter(memoryController, "memory.events", "oom_kill")
	}
	return c.counter(memoryController, "memory.oom_control", "oom_kill")
}

func (c *cgroup) refusedForks() int64 { return c.counter(pidsController, "pids.events", "max") }

func (c *cgroup) counter(controller, file, key string) int64 {
	if !c.has(controller) {
		return 0
	}
	return numberAfter(readFile(c.dirs[controller], file), key)
}

func (c *cgroup) remove() {
	for _, dir := range c.directories() {
		removeCgroup(dir)
	}
}

// removeCgroup waits a little for processes that are still dying. A later worker removes what it leaves.
func removeCgroup(dir string) {
	deadline := time.Now().Add(2 * time.Second)
	for errors.Is(syscall.Rmdir(dir), syscall.EBUSY) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
}
