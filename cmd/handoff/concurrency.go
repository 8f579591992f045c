package main

import (
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// A session needs under a tenth of sessionBytes itself. The rest is pooled for commands, which few run at one time.
	sessionBytes = 100 << 20
	// sessionsPerCPU is high because a session mostly waits for its model.
	sessionsPerCPU = 128
	fewestSessions = 4
)

// defaultConcurrency goes by the limits of this process's container or service, where those are below the machine's.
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
