// Package workspace manages the checkouts in which agents work. After a checkout is created, its files are read and
// written only from inside a sandbox.
package workspace

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/toolcache"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// Manager owns one worker's workspaces.
type Manager struct {
	Launcher *sandbox.Launcher
	// LargeIndexBytes is the size of git's index from which a snapshot stages only the edited paths. That takes more
	// programs, so it is the slower way in a small repository.
	LargeIndexBytes int64
	// Limits may be nil.
	Limits *limits.Enforcer
	Tools  *toolcache.Cache

	overlaysWork func() bool
	// dir holds this process's workspaces. Its lock tells other processes that it is in use.
	dir  string
	lock *flock.Flock
}

// DirIn returns the part of a data directory that holds its workers' workspaces.
func DirIn(dataDir string) string { return filepath.Join(dataDir, "workspaces") }

// NewManager creates this worker's directory under dataDir, and removes those that dead workers left behind.
func NewManager(dataDir string, mode sandbox.Mode) (*Manager, error) {
	root := DirIn(dataDir)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	// Without this lock, another worker that is starting could remove our directory before we have locked it.
	starting := flock.New(root + ".lock")
	if err := starting.Lock(); err != nil {
		return nil, err
	}
	defer starting.Close()
	if err := removeAbandoned(root); err != nil {
		return nil, fmt.Errorf("removing abandoned workspaces: %w", err)
	}
	dir, err := os.MkdirTemp(root, "worker-")
	if err != nil {
		return nil, err
	}
	tools, err := toolcache.Open(filepath.Join(dataDir, "tool-cache"))
	if err != nil {
		return nil, err
	}
	launcher := &sandbox.Launcher{Mode: mode, Hidden: []string{dataDir}, Dir: dir, ToolCache: tools.Dir}
	m := &Manager{Launcher: launcher, Tools: tools, dir: dir, lock: lockOf(dir)}
	m.LargeIndexBytes = 128 << 10 // About 1,500 files.
	m.overlaysWork = sync.OnceValue(func() bool {
		err := m.probeOverlay()
		if err != nil {
			slog.Warn("overlays are unavailable, so each task starts from a copy of its prepared environment",
				"error", err)
		}
		return err == nil
	})
	return m, m.lock.Lock()
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

// removeAbandoned removes the directories in root that no live worker has locked.
func removeAbandoned(root string) error {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		lock := lockOf(dir)
		if free, _ := lock.TryLock(); free {
			err = errors.Join(err, userns.RemoveAll(dir), lock.Close())
		}
	}
	return err
}

// Dir is the worker's own directory. Other files may be kept there, and are removed with the workspaces.
func (m *Manager) Dir() string { return m.dir }

// Close removes this process's workspaces.
func (m *Manager) Close() error { return errors.Join(userns.RemoveAll(m.dir), m.lock.Close()) }
