// Package workspace is where an agent works: a checkout that only its sandbox ever touches.
package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/handoff/handoff/internal/workspace/prepared"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Manager owns one worker's workspaces.
type Manager struct {
	Launcher *sandbox.Launcher

	overlaysWork func() bool
	// dir holds this process's workspaces. Its lock tells other processes that it is in use.
	dir  string
	lock *flock.Flock
}

// NewManager claims a place under the data directory, and clears what dead workers left there.
func NewManager(dataDir string, mode sandbox.Mode) (*Manager, error) {
	root := filepath.Join(dataDir, "workspaces")
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	// Without this lock, a worker that starts now could clear ours before we have locked it.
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
	m := &Manager{Launcher: &sandbox.Launcher{Mode: mode, Hidden: []string{dataDir}}, dir: dir, lock: lockOf(dir)}
	m.overlaysWork = sync.OnceValue(m.probeOverlay)
	return m, m.lock.Lock()
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

func removeAbandoned(root string) error {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		lock := lockOf(dir)
		if free, _ := lock.TryLock(); free {
			err = errors.Join(err, prepared.RemoveTree(dir), lock.Close())
		}
	}
	return err
}

// Dir is for this process's other files, which go with its workspaces.
func (m *Manager) Dir() string { return m.dir }

// Close removes this process's workspaces.
func (m *Manager) Close() error { return errors.Join(prepared.RemoveTree(m.dir), m.lock.Close()) }
