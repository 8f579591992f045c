package tool

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// killRounds bounds the search for processes that fork while they are being killed.
const killRounds = 10

// processIDs is empty where there is no /proc.
func processIDs() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // Those read before an error are still processes.
	var pids []int
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// strays finds the daemons that left a command's session, by the mark that they inherited in their environment.
func strays(mark string) []int {
	var found []int
	born := startTime(os.Getpid())
	for _, pid := range processIDs() {
		if startTime(pid) < born {
			continue // It cannot be ours.
		}
		if environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); bytes.Contains(
			environment, []byte(mark),
		) {
			found = append(found, pid)
		}
	}
	return found
}

// startTime is in clock ticks since boot, or 0 for a process that has gone.
func startTime(pid int) uint64 {
	const field = 19 // Counted from after the name, which may hold spaces.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= field {
		return 0
	}
	ticks, _ := strconv.ParseUint(string(fields[field]), 10, 64)
	return ticks
}

// signalAll looks again until it finds no new process, since one may fork meanwhile.
func signalAll(find func() []int, signal syscall.Signal, rounds int) {
	signalled := map[int]bool{}
	for range rounds {
		before := len(signalled)
		for _, target := range find() {
			if !signalled[target] {
				_ = syscall.Kill(target, signal) // It may have just ended.
				signalled[target] = true
			}
		}
		if len(signalled) == before {
			return
		}
	}
}
