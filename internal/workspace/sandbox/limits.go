package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const limitsVariable = "HANDOFF_LIMITS"

// Limits bound each sandbox. Zero means no limit.
type Limits struct {
	// Processes counts threads too. The kernel does not enforce it if the worker runs as root.
	Processes uint64
	// MemoryBytes is for each process.
	MemoryBytes uint64
}

func (l Limits) variable() string {
	return fmt.Sprint(limitsVariable, "=", l.Processes, " ", l.MemoryBytes)
}

// applyLimits sets the executor's own resource limits. Its commands inherit them, and cannot raise them.
func applyLimits() error {
	var limits Limits
	if _, err := fmt.Sscan(os.Getenv(limitsVariable), &limits.Processes, &limits.MemoryBytes); err != nil {
		return nil //nolint:nilerr // With no sandbox there are none.
	}
	// When the machine runs out of memory, the kernel should end a sandbox's process before the worker's.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	return errors.Join(os.Unsetenv(limitsVariable), lower(unix.RLIMIT_NPROC, limits.Processes),
		lower(unix.RLIMIT_DATA, limits.MemoryBytes))
}

func lower(resource int, to uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil || to == 0 {
		return err
	}
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)})
}
