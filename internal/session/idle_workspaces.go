package session

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/store"
)

const (
	// Each idle workspace costs disk space, a mount and the small process that holds the mount.
	maxIdleWorkspaces = 16
	maxIdleTime       = time.Hour
	idleSweepInterval = 2 * time.Second
)

// idleWorkspace is a workspace between two sessions of its task.
type idleWorkspace struct {
	taskID string
	// run is the number of the agent's last run in the workspace, as session.countRuns counts them.
	run int
	// inputs is what session.workspaceInputs returned when the workspace was made.
	inputs string
	since  time.Time
	// waits means that the task is in the middle of its work, so the workspace is more likely to be needed.
	waits bool

	ready *environment.Ready
	// hold keeps the prepared environment under the workspace from being evicted.
	hold environment.Source
}

func (w *idleWorkspace) close() {
	if w.ready != nil {
		closeWorkspace(w.taskID, w.ready)
	}
	w.hold.Close()
}

func closeWorkspace(taskID string, ready *environment.Ready) {
	if err := ready.Close(); err != nil {
		slog.Warn("removing a workspace failed", "task", taskID, "error", err)
	}
}

// IdleWorkspaces is a worker's cache of the workspaces of tasks that are idle or waiting.
type IdleWorkspaces struct {
	Store *store.Store
	// Worker is the ID of the worker, and Dir is a directory on the disk that holds the workspaces.
	Worker, Dir string
	// MinFreeBytes is the free space below which no workspace is kept.
	MinFreeBytes uint64

	mu sync.Mutex
	// kept is in order of age, oldest first.
	kept []*idleWorkspace
}

// Run removes workspaces that are no longer worth keeping, until ctx ends.
func (c *IdleWorkspaces) Run(ctx context.Context) {
	for {
		select {
		case <-time.After(idleSweepInterval):
			c.sweep(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// Clear removes every workspace.
func (c *IdleWorkspaces) Clear() { c.drop(func(*idleWorkspace) bool { return true }) }

func (c *IdleWorkspaces) sweep(ctx context.Context) {
	c.mu.Lock()
	kept := slices.Clone(c.kept)
	c.mu.Unlock()
	for _, w := range kept {
		if time.Since(w.since) > maxIdleTime || c.diskIsShort() || c.hasEnded(ctx, w.taskID) {
			c.drop(func(other *idleWorkspace) bool { return other == w })
		}
	}
}

func (c *IdleWorkspaces) hasEnded(ctx context.Context, taskID string) bool {
	current, err := c.Store.Task(ctx, taskID)
	return errors.Is(err, store.ErrNotFound) || err == nil && current.Phase.Over()
}

func (c *IdleWorkspaces) diskIsShort() bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(c.Dir, &disk) != nil || disk.Bavail*uint64(disk.Bsize) < c.MinFreeBytes
}

// put adds a workspace. If there are then too many, the oldest goes, but one whose task waits goes last.
func (c *IdleWorkspaces) put(w *idleWorkspace) {
	c.drop(func(other *idleWorkspace) bool { return other.taskID == w.taskID })
	c.mu.Lock()
	c.kept = append(c.kept, w)
	var evicted *idleWorkspace
	if len(c.kept) > maxIdleWorkspaces {
		i := max(0, slices.IndexFunc(c.kept, func(other *idleWorkspace) bool { return !other.waits }))
		evicted = c.kept[i]
		c.kept = slices.Delete(c.kept, i, i+1)
	}
	c.mu.Unlock()
	if evicted != nil {
		evicted.close()
	}
}

// take removes the task's workspace from the cache and returns it. It returns nil if there is none, or if the agent has
// run elsewhere between its last run there and the given one.
func (c *IdleWorkspaces) take(taskID string, run int) (next *idleWorkspace) {
	for _, w := range c.remove(func(w *idleWorkspace) bool { return w.taskID == taskID }) {
		if w.run+1 == run {
			next = w
		} else {
			w.close()
		}
	}
	return next
}

func (c *IdleWorkspaces) drop(matches func(*idleWorkspace) bool) {
	for _, w := range c.remove(matches) {
		w.close()
	}
}

func (c *IdleWorkspaces) remove(matches func(*idleWorkspace) bool) (removed []*idleWorkspace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = slices.DeleteFunc(c.kept, func(w *idleWorkspace) bool {
		if !matches(w) {
			return false
		}
		removed = append(removed, w)
		return true
	})
	return removed
}
