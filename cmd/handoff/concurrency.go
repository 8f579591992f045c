package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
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
	memory, _ := memlimit.FromSystem() // Zero if unknown.
	if limit, err := memlimit.FromCgroup(); err == nil {
		memory = min(memory, limit)
	}
	return concurrencyFor(memory, runtime.GOMAXPROCS(0))
}

func concurrencyFor(memoryBytes uint64, cpus int) int {
	return max(min(int(memoryBytes/sessionBytes), sessionsPerCPU*cpus), fewestSessions)
}

// crowded reports whether to hold new sessions back because most of the machine's memory is in use. One more session
// could get a running one killed.
func crowded(running int) bool {
	if running < fewestSessions {
		return false
	}
	meminfo, _ := os.ReadFile("/proc/meminfo") // Without it, only the count of sessions limits them.
	return shortOfMemory(string(meminfo))
}

func shortOfMemory(meminfo string) bool {
	var total, free, available uint64
	_, err := fmt.Sscanf(meminfo, "MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB", &total, &free, &available)
	return err == nil && available < total/4
}
