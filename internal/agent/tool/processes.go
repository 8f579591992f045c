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

// processIDs lists the machine's processes. It returns nil where there is no /proc.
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

// markedProcesses returns the processes that have mark in their environment. That includes daemons, which have left
// their command's session.
func markedProcesses(mark string) []int {
	var found []int
	born := startTime(os.Getpid())
	for _, pid := range processIDs() {
		if startTime(pid) < born {
			continue // It is older than this process, so none of our commands started it.
		}
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if bytes.Contains(environment, []byte(mark)) {
			found = append(found, pid)
		}
	}
	return found
}

// startTime returns when a process started, in clock ticks since boot, or 0 if it has ended.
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

// signalAll signals the processes that find returns. Since they may fork meanwhile, it repeats until it finds no new
// process, at most rounds times.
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
