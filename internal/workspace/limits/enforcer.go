// Package limits bounds the memory, processes, CPU time and disk of each task, and keeps a reserve of disk for the
// database. One goroutine watches every task's processes, and ends the command that passes a limit. Where the worker
// can make cgroups, the kernel also enforces the first three limits at once.
package limits

import (
	"sync"
	"time"

	"github.com/handoff/handoff/internal/task"
)

const (
	mebibyte = 1 << 20
	// The watcher polls more often as the disk nears a limit, as if a command wrote fastestWrite bytes a second.
	shortestPause, longestPause = 10 * time.Millisecond, 200 * time.Millisecond
	fastestWrite                = 4 << 30
)

// Options configure an Enforcer.
type Options struct {
	// Dir is a directory of the worker's own, on the disk that holds the workspaces.
	Dir string
	// Most is what no task may exceed.
	Most task.Resources
	// Cgroups is where the tasks' cgroups are made. What it lacks is enforced by watching alone.
	Cgroups Cgroups
}

// Enforcer limits the tasks of one worker. It is safe for concurrent use.
type Enforcer struct {
	options Options
	stop    chan struct{}
	stopped chan struct{}
	// started wakes the watcher, which sleeps while there is no sandbox.
	started chan struct{}

	// mu also guards every group, share and sandbox.
	mu     sync.Mutex
	groups map[string]*group
	// sandboxes are keyed by the ID of their first process.
	sandboxes map[int]*watchedSandbox
	census    census
	disk      *disk
}

// Start starts an Enforcer, which runs until Close.
func Start(options Options) *Enforcer {
	e := &Enforcer{
		options:   options,
		stop:      make(chan struct{}),
		stopped:   make(chan struct{}),
		started:   make(chan struct{}, 1),
		groups:    map[string]*group{},
		sandboxes: map[int]*watchedSandbox{},
		disk:      newDisk(options.Dir),
	}
	go e.watch()
	return e
}

// Close stops watching. It does nothing to a nil Enforcer.
func (e *Enforcer) Close() {
	if e == nil {
		return
	}
	close(e.stop)
	<-e.stopped
}

func (e *Enforcer) watch() {
	defer close(e.stopped)
	for {
		var next <-chan time.Time
		var started <-chan struct{}
		if pause, busy := e.poll(); busy {
			next = time.After(pause)
		} else {
			started = e.started
		}
		select {
		case <-next:
		case <-started:
		case <-e.stop:
			return
		}
	}
}

// poll checks every task once. It returns how soon to poll again, and whether there is anything to watch.
func (e *Enforcer) poll() (pause time.Duration, busy bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	began := time.Now()
	e.disk.update()
	if len(e.sandboxes) == 0 {
		return 0, false
	}
	running := e.census.take(e.sandboxes)
	room := e.disk.room()
	for _, g := range e.groups {
		g.update(running[g])
		if len(g.sandboxes) > 0 {
			room = min(room, g.diskRoom())
		}
		if len(g.commands) > 0 {
			g.enforceProcesses()
			g.enforceMemory()
			g.enforceDisk()
		}
		g.enforceCPUs()
	}
	e.defendReserve()
	pause = time.Duration(float64(room) / fastestWrite * float64(time.Second))
	// Polling often may take a twentieth of a CPU.
	return min(max(pause, shortestPause, 20*time.Since(began)), longestPause), true
}

// defendReserve ends the command that writes most, of any task, once the disk's reserve is being used up.
func (e *Enforcer) defendReserve() {
	if e.disk.room() >= 0 {
		return
	}
	var culprit *command
	var owner *group
	for _, g := range e.groups {
		writer := g.busiestWriter(time.Now())
		if writer != nil && (culprit == nil || writer.writing > culprit.writing) {
			culprit = writer
			owner = g
		}
	}
	// Something outside the sandboxes may be filling the disk.
	if culprit != nil && culprit.writing >= float64(e.disk.grace()) {
		owner.end(culprit, reserveBreach)
		e.disk.relieve()
	}
}
