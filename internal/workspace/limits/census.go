package limits

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"
)

// strangerMemory is how long a process is taken to be outside the sandboxes. Its ID may be reused meanwhile.
const strangerMemory = 10 * time.Second

// census knows which of the machine's processes are in which sandbox. It reads a process of any other kind only once,
// and a sandbox's own processes only while its task runs a command. So an idle sandbox costs almost nothing.
type census struct {
	members map[int]*process
	// strangers maps the processes outside the sandboxes to when they were found.
	strangers map[int]time.Time
}

// forgetStrangers must be called when a sandbox has started, whose first processes may have been taken for strangers.
func (c *census) forgetStrangers() {
	maps.DeleteFunc(c.strangers, func(_ int, found time.Time) bool { return time.Since(found) < time.Second })
}

// discover finds the processes that have started or ended.
func (c *census) discover(sandboxes map[int]*watchedSandbox) {
	members := make(map[int]*process, len(c.members))
	strangers := make(map[int]time.Time, len(c.strangers))
	var unknown []*process
	for _, pid := range processIDs() {
		if member := c.members[pid]; member != nil {
			members[pid] = member
			member.sandbox.admit(member) // It may have become the executor since it was found.
			continue
		}
		if found := c.strangers[pid]; time.Since(found) < strangerMemory && sandboxes[pid] == nil {
			strangers[pid] = found
			continue
		}
		p := &process{pid: pid}
		if p.readStat() {
			unknown = append(unknown, p)
		}
	}
	c.members = members
	c.strangers = strangers
	slices.SortFunc(unknown, oldestFirst)
	for _, p := range unknown {
		c.assign(p, sandboxes)
	}
}

// assign puts a new process in the sandbox of its parent. An orphan's parent is the first process of its sandbox.
func (c *census) assign(p *process, sandboxes map[int]*watchedSandbox) {
	p.sandbox = sandboxes[p.pid]
	if parent := c.members[p.parent]; parent != nil {
		p.sandbox = parent.sandbox
	}
	_, parentIsStranger := c.strangers[p.parent]
	switch {
	case p.sandbox != nil:
		c.members[p.pid] = p
		p.sandbox.admit(p)
	case parentIsStranger || p.parent == 0:
		c.strangers[p.pid] = time.Now()
	}
}

// take returns the processes of each task that runs a command, oldest first.
func (c *census) take(sandboxes map[int]*watchedSandbox) map[*group][]*process {
	c.discover(sandboxes)
	running := map[*group][]*process{}
	for _, p := range c.members {
		if !p.isOwn {
			running[p.sandbox.group] = nil
		}
	}
	for _, p := range c.members {
		g := p.sandbox.group
		if _, runs := running[g]; !runs {
			continue
		}
		if !p.refresh() {
			delete(c.members, p.pid)
		} else if !p.killed {
			running[g] = append(running[g], p)
		}
	}
	for _, processes := range running {
		slices.SortFunc(processes, oldestFirst)
		for _, p := range processes {
			p.command = p.processGroup
			if parent := c.members[p.parent]; parent != nil && !parent.isOwn && parent.command != 0 {
				p.command = parent.command
			}
		}
	}
	return running
}

func oldestFirst(a, b *process) int {
	return cmp.Or(cmp.Compare(a.started, b.started), cmp.Compare(a.pid, b.pid))
}

func processIDs() (pids []int) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // Those read before an error are still processes.
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
