package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// packTimeout is short, because the task's next session waits for Suspend.
const packTimeout = 30 * time.Second

// Suspend ends every process, and deletes each /tmp and the sandboxes for hooks. The work tree, the home directory
// and the services' data stay. The workspace has no network until Reconnect.
func (w *Workspace) Suspend() error {
	if err := w.finishUpdating(); err != nil {
		return err
	}
	w.spec.Network = nil
	err := w.Clone.packLooseObjects()
	w.stopSandboxes()
	w.Services.Stop()
	if err != nil {
		return err
	}
	w.others = nil
	entries, err := os.ReadDir(w.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "tmp-") || strings.HasPrefix(entry.Name(), "hooks-") {
			err = errors.Join(err, userns.RemoveAll(filepath.Join(w.dir, entry.Name())))
		}
	}
	return err
}

// packLooseObjects stores the versions of large files as deltas, once loose objects take 8 MiB. Each snapshot leaves a
// whole copy of every file that changed.
func (c *Clone) packLooseObjects() error {
	if c.state.Parent == "" {
		return nil // The agent has run nothing, so the sandbox need not start.
	}
	const script = `read -r _ _ kibibytes _ < <(git count-objects)
		((kibibytes >= 8192)) && git maintenance run --quiet --task=loose-objects && git prune-packed --quiet`
	ctx, cancel := context.WithTimeout(context.Background(), packTimeout)
	defer cancel()
	return c.sh.runOnAgentsRepository(ctx, "bash", "-c", script)
}

// finishUpdating ends the background update of a prepared environment's files. It returns an error if that left them
// incomplete.
func (w *Workspace) finishUpdating() error {
	w.stopUpdating()
	return w.awaitFiles(context.Background())
}

// Reconnect gives a suspended workspace the network and the origin of the session that uses it next, and starts
// its services again.
func (w *Workspace) Reconnect(network sandbox.Network, origin *git.Origin) {
	w.spec.Network = network.WithLocal(w.localHandler(origin))
	w.Services.Start()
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
