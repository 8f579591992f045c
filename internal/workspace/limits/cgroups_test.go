package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

// unifiedAt imitates a service's cgroup of version 2, with some more files.
func unifiedAt(t *testing.T, files map[string]string) (Cgroups, string) {
	root := t.TempDir()
	dir := filepath.Join(root, "handoff.service")
	require.NoError(t, os.Mkdir(dir, 0o755))
	files["cgroup.controllers"] = "cpu io memory pids\n"
	for name, content := range files {
		require.NoError(t, writeFile(dir, name, content))
	}
	return locate("0::/handoff.service\n", "30 24 0:26 / "+root+" rw shared:4 - cgroup2 cgroup2 rw\n"), dir
}

func TestCgroupsAreFoundWhereAContainerMountsThem(t *testing.T) {
	const mounts = "1 0 0:1 /docker/abc /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
		"2 0 0:2 /docker/other /sys/fs/cgroup/pids rw - cgroup cgroup rw,pids\n" +
		"3 0 0:3 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
	found := locate("3:cpu,cpuacct:/docker/abc\n2:pids:/docker/abc\n0::/\n", mounts)
	assert.Equal(t, Cgroups{dirs: map[string]string{"cpu": "/sys/fs/cgroup/cpu,cpuacct"}}, found)
}

func TestVersionTwoMovesTheWorkerToALeafAndLimitsItsSibling(t *testing.T) {
	self := strconv.Itoa(os.Getpid())
	own, dir := unifiedAt(t, map[string]string{"cgroup.procs": self + "\n"})
	group := own.claim().newCgroup()
	assert.Equal(t, self, readFile(dir, workerLeaf, "cgroup.procs"))
	require.NoError(t, group.apply(task.Resources{MemoryMiB: 100, CPUs: 1.5}))
	require.Len(t, group.directories(), 1)
	made := group.directories()[0]
	assert.Equal(t, dir, filepath.Dir(made))
	for file, want := range map[string]string{"memory.max": "104857600", "cpu.max": "150000", "pids.max": "max"} {
		assert.Equal(t, want, readFile(made, file), file)
	}
	require.NoError(t, writeFile(made, "memory.events", "oom 5\noom_kill 2\n"))
	assert.EqualValues(t, 2, group.memoryKills())
}

func TestACgroupWithOtherProgramsInItIsLeftAlone(t *testing.T) {
	own, dir := unifiedAt(t, map[string]string{"cgroup.procs": fmt.Sprintf("1\n%d\n", os.Getpid())})
	assert.Equal(t, "by watching", own.claim().String())
	assert.NoDirExists(t, filepath.Join(dir, workerLeaf))
}

func TestOnlyTheCgroupsOfDeadWorkersAreRemoved(t *testing.T) {
	dir := t.TempDir()
	const impossiblePID = 1<<22 + 1
	dead := filepath.Join(dir, fmt.Sprint(taskPrefix, impossiblePID, "-A"))
	live := filepath.Join(dir, fmt.Sprint(taskPrefix, os.Getppid(), "-A"))
	other := filepath.Join(dir, "other")
	for _, path := range []string{dead, live, other} {
		require.NoError(t, os.Mkdir(path, 0o755))
	}
	removeAbandoned(dir)
	assert.NoDirExists(t, dead)
	assert.DirExists(t, live)
	assert.DirExists(t, other)
}

func TestATasksCgroupGoesWithItsLastWorkspace(t *testing.T) {
	enforcer := Start(Options{Dir: t.TempDir(), Cgroups: ClaimCgroups()})
	defer enforcer.Close()
	first, err := enforcer.Join("task", t.TempDir(), task.Resources{})
	require.NoError(t, err)
	second, err := enforcer.Join("task", t.TempDir(), task.Resources{})
	require.NoError(t, err)
	dirs := first.group.cgroup.directories()
	if len(dirs) == 0 {
		t.Skip("this user cannot make cgroups")
	}
	first.Leave()
	assert.DirExists(t, dirs[0])
	second.Leave()
	for _, dir := range dirs {
		assert.NoDirExists(t, dir)
	}
}

func TestAContainersMemoryIsItsLimitLessWhatCannotBeReclaimed(t *testing.T) {
	const meminfo = "MemTotal: 24000000 kB\nMemFree: 1 kB\nMemAvailable: 20000000 kB\n"
	own, dir := unifiedAt(
		t,
		map[string]string{"memory.max": "1000\n", "memory.stat": "anon 700\nfile 300\nshmem 100\n"},
	)
	assert.Equal(t, Memory{Total: 1000, Available: 200}, own.memory(meminfo))
	require.NoError(t, writeFile(dir, "memory.max", "max\n"))
	assert.Equal(t, Memory{Total: 24000000 << 10, Available: 20000000 << 10}, own.memory(meminfo))
}
