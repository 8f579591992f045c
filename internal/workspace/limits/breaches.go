package limits

import (
	"fmt"
	"strings"
)

// breach is a way to pass a limit.
type breach int

const (
	memoryBreach breach = iota
	tmpfsBreach
	processBreach
	diskBreach
	reserveBreach
	breachKinds
)

// Breaches tells one reader which limits a task has passed. A nil Breaches tells of none.
type Breaches struct {
	group *group
	told  [breachKinds]int64
}

// Breaches returns a reader of what happens from now on.
func (s *Share) Breaches() *Breaches {
	if s == nil {
		return nil
	}
	g := s.group
	g.enforcer.mu.Lock()
	defer g.enforcer.mu.Unlock()
	return &Breaches{group: g, told: g.breachCounts()}
}

// Take describes each limit that was passed since the last call, with what to do about it. It returns "" if none was.
// Call it when a command has ended, since that may have been too quick for the watcher.
func (b *Breaches) Take() string {
	if b == nil {
		return ""
	}
	g := b.group
	g.settleDisk()
	g.enforcer.mu.Lock()
	defer g.enforcer.mu.Unlock()
	g.noteFullTmpfs()
	counts := g.breachCounts()
	var messages []string
	for kind, count := range counts {
		if count > b.told[kind] {
			messages = append(messages, g.describe(breach(kind)))
		}
	}
	b.told = counts
	return strings.Join(messages, " ")
}

// breachCounts adds what the kernel has refused to what the watcher has seen.
func (g *group) breachCounts() [breachKinds]int64 {
	counts := g.breaches
	counts[memoryBreach] += g.cgroup.memoryKills()
	counts[processBreach] += g.cgroup.refusedForks()
	return counts
}

func (g *group) describe(kind breach) string {
	switch kind {
	case memoryBreach:
		return "The task " + g.passing(kind) + ", so the command or service that used most was ended. " +
			"Run fewer jobs at once, or work on less data at a time."
	case tmpfsBreach:
		return fmt.Sprintf("/dev/shm or /tmp is full. Its files count against the task's memory limit of %d MiB. "+
			"Delete some, and keep large files in the home directory.", g.limits.MemoryMiB)
	case processBreach:
		return "The task " + g.passing(kind) + ", so the command or service that had most was ended. " +
			"Run fewer jobs at once."
	default:
		return "The task " + g.passing(kind) + ", so a command that goes on writing is ended. " +
			"Delete large files before you go on."
	}
}

// passing says what the task did, for a breach at which something is ended.
func (g *group) passing(kind breach) string {
	switch kind {
	case memoryBreach:
		return fmt.Sprintf("reached its memory limit of %d MiB", g.limits.MemoryMiB)
	case processBreach:
		return fmt.Sprintf("reached its limit of %d processes and threads", g.limits.Processes)
	case diskBreach:
		return fmt.Sprintf("passed its disk limit of %d MiB", g.limits.DiskMiB)
	default:
		return "reached the disk limit of its worker, whose disk is nearly full"
	}
}
