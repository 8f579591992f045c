package main

import (
	"runtime"

	"github.com/handoff/handoff/internal/workspace/limits"
)

const (
	// sessionBytes is the memory allowed per session. A session itself needs only a small part of it. The remainder is
	// shared by the sessions' commands, few of which run at the same time.
	sessionBytes = 100 << 20
	// sessionsPerCPU is high because a session mostly waits for its model.
	sessionsPerCPU = 128
	fewestSessions = 4
)

// defaultConcurrency derives the number of sessions from the machine's memory and CPUs, or from the limits of the
// process's container or service if those are lower.
func defaultConcurrency() int {
	return concurrencyFor(limits.MachineMemory().Total, runtime.GOMAXPROCS(0))
}

func concurrencyFor(memoryBytes int64, cpus int) int {
	return max(min(int(memoryBytes/sessionBytes), sessionsPerCPU*cpus), fewestSessions)
}

// crowded reports whether to hold new sessions back, because one more could cost a running one its memory or disk.
func (w *worker) crowded(running int) bool {
	return limits.DiskIsShort(w.workspaces.Dir()) || shortOfMemory(limits.MachineMemory(), running)
}

// shortOfMemory lets a few sessions run even on a machine whose memory other programs mostly hold.
func shortOfMemory(memory limits.Memory, running int) bool {
	if running < fewestSessions {
		return running > 0 && memory.Available < min(sessionBytes, memory.Total)
	}
	return memory.Available < memory.Total/4
}
