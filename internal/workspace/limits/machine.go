package limits

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// Memory is an amount of memory in bytes, and how much of it programs can still take. Both are 0 if unknown.
type Memory struct{ Total, Available int64 }

// MachineMemory returns the memory of the machine, or that of the worker's container or service if it has less.
func MachineMemory() Memory { return ownCgroups().memory(readFile("/proc/meminfo")) }

func (c Cgroups) memory(meminfo string) Memory {
	m := Memory{Total: numberAfter(meminfo, "MemTotal:") << 10, Available: numberAfter(meminfo, "MemAvailable:") << 10}
	limitFile := "memory.limit_in_bytes"
	inUse := []string{"total_rss", "total_shmem"}
	if c.unified {
		limitFile = "memory.max"
		inUse = []string{"anon", "shmem"}
	}
	// The limit may be on any cgroup above the worker's, such as its pod's.
	for dir := c.dirs[memoryController]; len(dir) > 1; dir = filepath.Dir(dir) {
		limit, err := strconv.ParseInt(strings.TrimSpace(readFile(dir, limitFile)), 10, 64)
		if err != nil || limit >= m.Total {
			continue
		}
		stat := readFile(dir, "memory.stat")
		m.Total = limit
		m.Available = min(m.Available, max(0, limit-numberAfter(stat, inUse[0])-numberAfter(stat, inUse[1])))
	}
	return m
}

// Defaults returns the limits on memory and disk that suit this machine, with its workspaces below dir. One large
// build may take most of the machine, but not what the worker and the other tasks need to go on.
func Defaults(dir string) task.Resources {
	size, _ := diskSpace(dir)
	return task.Resources{
		MemoryMiB: MachineMemory().Total * 3 / 4 / mebibyte,
		DiskMiB:   min(size/2, 64<<30) / mebibyte,
	}
}

// DiskIsShort reports whether the disk that holds dir has no room for another task beside its reserve.
func DiskIsShort(dir string) bool {
	size, free := diskSpace(dir)
	return free < reserveOf(size)*3/2
}
