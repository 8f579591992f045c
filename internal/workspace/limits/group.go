package limits

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/task"
)

const (
	// writingHalfLife is how quickly a command's earlier writes are forgotten.
	writingHalfLife = 2 * time.Second
	// bytesPerTick makes CPU time stand in for writes. An unprivileged worker may not read what a container writes.
	bytesPerTick = 256 << 10
)

// group is everything that one task runs.
type group struct {
	enforcer  *Enforcer
	id        string
	limits    task.Resources
	cgroup    *cgroup
	shares    []*Share
	sandboxes []*watchedSandbox
	breaches  [breachKinds]int64

	// commands and own are from the watcher's last poll, at polledAt. own holds the sandboxes' own processes.
	commands map[int]*command
	own      []*process
	polledAt time.Time

	usage     diskUsage
	throttle  throttle
	tmpfsFull bool
}

// command is a process that an executor started, with its descendants.
type command struct {
	id        int
	processes []*process
	firstSeen time.Time
	// writing is about how many bytes it wrote in the last few seconds.
	writing float64
}

func sum(processes []*process, amount func(*process) int64) (total int64) {
	for _, p := range processes {
		total += amount(p)
	}
	return total
}

func (c *command) signal(signal syscall.Signal) {
	for _, p := range c.processes {
		_ = syscall.Kill(p.pid, signal) // It may have just ended.
	}
}

// update sorts the task's processes, which must be oldest first, into commands.
func (g *group) update(processes []*process) {
	fading := math.Exp2(-float64(time.Since(g.polledAt)) / float64(writingHalfLife))
	g.polledAt = time.Now()
	earlier := g.commands
	g.commands = nil
	g.own = nil
	for _, p := range processes {
		if p.isOwn {
			g.own = append(g.own, p)
			continue
		}
		if g.commands == nil {
			g.commands = map[int]*command{}
		}
		c := g.commands[p.command]
		if c == nil {
			c = &command{id: p.command, firstSeen: g.polledAt}
			if known := earlier[c.id]; known != nil {
				c.firstSeen = known.firstSeen
				c.writing = known.writing * fading
			}
			g.commands[c.id] = c
		}
		c.processes = append(c.processes, p)
		g.usage.written += p.newlyWritten
		c.writing += float64(p.newlyWritten + p.newTicks*bytesPerTick)
	}
}

// end kills a command.
func (g *group) end(c *command, why breach) {
	// The whole process group is killed first, because its processes may fork faster than they can be listed.
	if !slices.ContainsFunc(g.own, func(p *process) bool { return p.processGroup == c.id }) && c.id > 1 {
		_ = syscall.Kill(-c.id, syscall.SIGKILL)
	}
	c.signal(syscall.SIGKILL)
	for _, p := range c.processes {
		p.killed = true
	}
	delete(g.commands, c.id)
	if service := c.processes[0].sandbox.service; service != nil {
		service.ending = g.endingAt(why)
	} else {
		g.breaches[why]++
	}
}

// total adds up an amount over every command.
func (g *group) total(amount func(*process) int64) (total int64) {
	for _, c := range g.commands {
		total += sum(c.processes, amount)
	}
	return total
}

// endLargest ends commands, largest first, until the amounts of the others add up to at most limit.
func (g *group) endLargest(limit int64, amount func(*process) int64, why breach) {
	total := g.total(amount)
	if total <= limit {
		return
	}
	largestFirst := slices.SortedFunc(maps.Values(g.commands), func(a, b *command) int {
		return cmp.Compare(sum(b.processes, amount), sum(a.processes, amount))
	})
	for _, c := range largestFirst {
		if total > limit {
			total -= sum(c.processes, amount)
			g.end(c, why)
		}
	}
}

func (g *group) enforceProcesses() {
	limit := g.limits.Processes
	if limit == 0 {
		return
	}
	threads := func(p *process) int64 { return p.threads }
	// The worker's limit is also each sandbox's RLIMIT_NPROC, which counts its own threads and cannot be passed.
	if most := g.enforcer.options.Most.Processes; most > 0 {
		limit = min(limit, max(most-sum(g.own, threads)-1, most/2))
	}
	g.endLargest(limit, threads, processBreach)
}

func (g *group) enforceMemory() {
	limit := g.limits.MemoryMiB * mebibyte
	if limit == 0 || g.cgroup.has(memoryController) {
		return
	}
	inFiles, _ := g.tmpfsUsage()
	// The resident size is cheap to read, but counts a page once for each process that shares it.
	if inFiles+g.total(func(p *process) int64 { return p.resident }) <= limit {
		return
	}
	private := map[*process]int64{}
	shared := map[*process]int64{}
	for _, c := range g.commands {
		for _, p := range c.processes {
			private[p], shared[p] = p.proportionalMemory()
		}
	}
	// Shared memory is mostly those same files, mapped.
	unmapped := max(0, inFiles-g.total(func(p *process) int64 { return shared[p] }))
	g.endLargest(limit-unmapped, func(p *process) int64 { return private[p] + shared[p] }, memoryBreach)
}

func (g *group) tmpfsUsage() (used int64, anyFull bool) {
	for _, box := range g.sandboxes {
		inBox, full := box.tmpfsUsage(g.enforcer.disk.device)
		used += inBox
		anyFull = anyFull || full
	}
	return used, anyFull
}

// noteFullTmpfs counts a breach when a filesystem in memory has become full. The kernel has refused the write.
func (g *group) noteFullTmpfs() {
	if slices.ContainsFunc(g.sandboxes, func(box *watchedSandbox) bool { return box.executor == 0 }) {
		g.enforcer.census.discover(g.enforcer.sandboxes)
	}
	_, full := g.tmpfsUsage()
	if full && !g.tmpfsFull && g.limits.MemoryMiB > 0 {
		g.breaches[tmpfsBreach]++
	}
	g.tmpfsFull = full
}

// busiestWriter returns the command that writes most, of those that already ran at a given time, or nil.
func (g *group) busiestWriter(ranAt time.Time) (busiest *command) {
	for _, c := range g.commands {
		if !c.firstSeen.After(ranAt) && c.writing > 0 && (busiest == nil || c.writing > busiest.writing) {
			busiest = c
		}
	}
	return busiest
}
