package limits

import (
	"slices"
	"syscall"
	"time"
)

// tick is the unit of CPU time in /proc.
const tick = 10 * time.Millisecond

// throttle is a task's account of CPU time, where no cgroup keeps one.
type throttle struct {
	// debt is the CPU time that was used beyond the limit, up to settledAt.
	debt      time.Duration
	settledAt time.Time
	ticks     int64
	paused    bool
}

// enforceCPUs pauses the task's commands for as long as they have used more than their CPU time.
func (g *group) enforceCPUs() {
	t := &g.throttle
	if g.limits.CPUs == 0 && !t.paused || g.cgroup.has(cpuController) {
		return
	}
	if len(g.commands) == 0 {
		*t = throttle{}
		return
	}
	// A process that has ended is counted in the time of its parent, so the sum does not lose it.
	ticks := func(p *process) int64 { return p.ticks }
	total := sum(g.own, ticks) + g.total(ticks)
	if !t.settledAt.IsZero() {
		earned := time.Duration(float64(time.Since(t.settledAt)) * g.limits.CPUs)
		t.debt = max(0, t.debt+time.Duration(max(0, total-t.ticks))*tick-earned)
	}
	t.ticks = total
	t.settledAt = time.Now()

	wasPaused := t.paused
	t.paused = t.debt > 0 && g.limits.CPUs > 0
	for _, c := range g.commands {
		if t.paused {
			c.signal(syscall.SIGSTOP)
		} else if wasPaused {
			// Children go first. A parent such as sudo stops itself if it finds its child stopped.
			slices.Reverse(c.processes)
			c.signal(syscall.SIGCONT)
		}
	}
}
