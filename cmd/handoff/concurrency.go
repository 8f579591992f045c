package main

import (
	"fmt"
	"os"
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

// crowded holds new sessions back while builds have taken most of the machine's memory, since one more could have a running one killed.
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
