package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const diskIsShort = "The worker's disk is full, but for its reserve. Free some space in its data directory."

// taskLimits returns the most that one task may use on this worker.
func (e *variables) taskLimits(dataDir string, processes uint64) task.Resources {
	most := limits.Defaults(dataDir)
	most.Processes = int64(processes)
	for name, limit := range map[string]*int64{
		"HANDOFF_TASK_MEMORY_GIB": &most.MemoryMiB,
		"HANDOFF_TASK_DISK_GIB":   &most.DiskMiB,
	} {
		if e.text(name) != "" {
			*limit = (e.gibibytes(name, "") + 1<<20 - 1) >> 20
		}
	}
	var err error
	most.CPUs, err = strconv.ParseFloat(cmp.Or(e.text("HANDOFF_TASK_CPUS"), "0"), 64)
	e.require(err == nil && (most.CPUs == 0 || most.CPUs >= task.LeastResources.CPUs) && most.CPUs < 1e6,
		"HANDOFF_TASK_CPUS", "a number of at least 0.1, or 0 for no limit")
	return most
}

// enforceLimits returns nil if there are no sandboxes to limit.
func enforceLimits(c config, dir string) *limits.Enforcer {
	if c.sandbox == sandbox.None {
		return nil
	}
	return limits.Start(limits.Options{Dir: dir, Most: c.taskLimits, Cgroups: limits.ClaimCgroups()})
}

func (inst *installation) checkLimits(context.Context) finding {
	if inst.sandbox == sandbox.None {
		return warningFinding("limits", "none, because there is no sandbox", "Unset HANDOFF_SANDBOX.")
	}
	if limits.DiskIsShort(inst.DataDir) {
		return warningFinding("limits", "no task will start, because the disk is nearly full",
			"Free some space in "+inst.DataDir+".")
	}
	return okFinding("limits", fmt.Sprint("a worker that starts here enforces them ", limits.ClaimCgroups()),
		fmt.Sprint("for each task: ", inst.taskLimits))
}
