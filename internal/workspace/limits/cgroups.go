package limits

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const (
	memoryController = "memory"
	pidsController   = "pids"
	cpuController    = "cpu"

	// taskPrefix starts the name of a task's cgroup. The worker's process ID follows.
	taskPrefix = "handoff-task-"
	// workerLeaf is where the worker moves under version 2, in which a cgroup with limited children has no processes.
	workerLeaf = "handoff-worker"
)

var controllers = []string{memoryController, pidsController, cpuController}

// Cgroups is the cgroup that this process was started in, for each of some controllers. The zero value has none.
type Cgroups struct {
	dirs    map[string]string
	unified bool
}

var ownCgroups = sync.OnceValue(func() Cgroups {
	return locate(readFile("/proc/self/cgroup"), readFile("/proc/self/mountinfo"))
})

// ClaimCgroups returns the cgroups below which this process can make others. It removes those that dead workers left.
var ClaimCgroups = sync.OnceValue(func() Cgroups { return ownCgroups().claim() })

// locate finds a process's cgroups, from its files in /proc. A controller in version 1 is not available in version 2.
func locate(membership, mountinfo string) Cgroups {
	legacy := Cgroups{dirs: map[string]string{}}
	unified := Cgroups{dirs: map[string]string{}, unified: true}
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		for _, controller := range controllers {
			switch {
			case len(fields) < 3:
			case fields[1] == "":
				unified.add(controller, mountedAt(mountinfo, "cgroup2", "", fields[2]))
			case slices.Contains(strings.Split(fields[1], ","), controller):
				legacy.add(controller, mountedAt(mountinfo, "cgroup", controller, fields[2]))
			}
		}
	}
	if len(legacy.dirs) > 0 {
		return legacy
	}
	return unified
}

func (c Cgroups) add(controller, dir string) {
	if dir != "" {
		c.dirs[controller] = dir
	}
}

// mountedAt returns the directory of a cgroup, or "". A container may have only a part of the hierarchy mounted.
func mountedAt(mountinfo, kind, controller, cgroup string) string {
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount := strings.Fields(before)
		filesystem := strings.Fields(after)
		if len(mount) < 5 || len(filesystem) < 3 || filesystem[0] != kind ||
			controller != "" && !slices.Contains(strings.Split(filesystem[2], ","), controller) {
			continue
		}
		below, err := filepath.Rel(mount[3], cgroup)
		if err == nil && filepath.IsLocal(below) && !strings.HasPrefix(cgroup, "/..") {
			return filepath.Join(mount[4], below)
		}
	}
	return ""
}

func (c Cgroups) claim() Cgroups {
	claimed := Cgroups{dirs: map[string]string{}, unified: c.unified}
	for controller, dir := range c.dirs {
		removeAbandoned(dir)
		probe := filepath.Join(dir, newCgroupName())
		if os.Mkdir(probe, 0o755) == nil && os.Remove(probe) == nil && (!c.unified || delegate(dir, controller)) {
			claimed.dirs[controller] = dir
		}
	}
	return claimed
}

// delegate makes a controller of version 2 available to the children of dir, unless dir has other programs in it.
func delegate(dir, controller string) bool {
	if !slices.Contains(strings.Fields(readFile(dir, "cgroup.controllers")), controller) {
		return false
	}
	self := strconv.Itoa(os.Getpid())
	members := strings.Fields(readFile(dir, "cgroup.procs"))
	if slices.Equal(members, []string{self}) {
		leaf := filepath.Join(dir, workerLeaf)
		if os.MkdirAll(leaf, 0o755) != nil || writeFile(leaf, "cgroup.procs", self) != nil {
			return false
		}
	} else if len(members) > 0 {
		return false
	}
	return writeFile(dir, "cgroup.subtree_control", "+"+controller) == nil
}

// removeAbandoned runs before this process has made a cgroup, so one with its ID is from an earlier process.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscanf(entry.Name(), taskPrefix+"%d-", &pid); err != nil {
			continue
		}
		if pid == os.Getpid() || syscall.Kill(pid, 0) == syscall.ESRCH {
			removeCgroup(filepath.Join(dir, entry.Name()))
		}
	}
}

// String says how each limit is enforced.
func (c Cgroups) String() string {
	if len(c.dirs) == 0 {
		return "by watching"
	}
	version := 1
	if c.unified {
		version = 2
	}
	names := strings.Join(slices.Sorted(maps.Keys(c.dirs)), ", ")
	return fmt.Sprintf("by cgroups v%d (%s), and the rest by watching", version, names)
}

// readFile returns "" for a file that the kernel does not have.
func readFile(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return string(content)
}

func writeFile(dir, name, value string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(value), 0o644)
}
