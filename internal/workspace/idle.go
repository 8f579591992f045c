package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// Suspend ends every process, and deletes each /tmp and the sandboxes for hooks. The work tree and the home directory
// stay. The workspace has no network until Reconnect.
func (w *Workspace) Suspend() error {
	if err := w.finishUpdating(); err != nil {
		return err
	}
	w.stopSandboxes()
	w.others = nil
	w.spec.Network = nil
	entries, err := os.ReadDir(w.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "tmp-") || strings.HasPrefix(entry.Name(), "hooks-") {
			err = errors.Join(err, userns.RemoveAll(filepath.Join(w.dir, entry.Name())))
		}
	}
	return err
}

// finishUpdating ends the background update of a prepared environment's files. It returns an error if that left them
// incomplete.
func (w *Workspace) finishUpdating() error {
	w.stopUpdating()
	if w.waitForFiles == nil {
		return nil
	}
	return w.waitForFiles(context.Background())
}

// Reconnect gives a suspended workspace the network and the origin of the session that uses it next.
func (w *Workspace) Reconnect(network sandbox.Network, origin *git.Origin) {
	w.spec.Network = network.WithLocal(origin.Handler())
}

// Matches reports whether both the last snapshot and the files are at tree. Nothing leaves the sandbox.
func (c *Clone) Matches(ctx context.Context, tree string) (bool, error) {
	if c.tree != tree {
		return false, nil
	}
	c.forgetSavedState() // The last snapshot's state may never have been stored.
	staged, err := c.stageAll(ctx)
	return staged == tree, err
}
