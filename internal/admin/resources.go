package admin

import (
	"errors"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
)

// mostResource keeps a limit far from overflowing when it is turned into bytes.
const mostResource = 1_000_000_000

// ResourcesChange changes the limits on each of a repository's tasks. A nil field keeps its setting, and zero leaves
// the limit to the worker. No setting can lift a task above its worker's limits.
type ResourcesChange struct {
	MemoryMiB, Processes, DiskMiB *int64
	CPUs                          *float64
}

func (c ResourcesChange) applyTo(r *task.Resources) error {
	least := task.LeastResources
	return errors.Join(
		setResource(&r.MemoryMiB, c.MemoryMiB, least.MemoryMiB, "memory_mib"),
		setResource(&r.Processes, c.Processes, least.Processes, "processes"),
		setResource(&r.CPUs, c.CPUs, least.CPUs, "cpus"),
		setResource(&r.DiskMiB, c.DiskMiB, least.DiskMiB, "disk_mib"),
	)
}

func setResource[N int64 | float64](setting, to *N, least N, field string) error {
	if to == nil {
		return nil
	}
	if inRange := *to >= least && *to <= mostResource; !inRange && *to != 0 {
		return refuse.Input(field, "Give a number from %v to %d, or 0 for the worker's own limit.", least, mostResource)
	}
	*setting = *to
	return nil
}
