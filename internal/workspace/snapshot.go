package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/handoff/handoff/internal/workspace/git"
)

// MaxSnapshotBytes bounds what one turn may add, compressed. GitHub refuses a larger file too.
const MaxSnapshotBytes = 100 << 20

// Snapshot is what `git add -A` would stage in the agent's repository.
type Snapshot struct {
	// Before is the tree of the snapshot before, if Tree differs from it.
	Before, Tree string
	// Pack holds what is new since the snapshot before, as deltas against it. It is nil if nothing changed.
	Pack []byte
	// State is the rest of the agent's repository, for Resume. It is nil if that has not changed.
	State    []byte
	Position Position
}

// Snapshot records the files and brings them into the mirror. All of the reading happens in the
// sandbox; only git objects come out. After an error the workspace is of no further use.
func (w *Workspace) Snapshot(ctx context.Context) (snapshot Snapshot, err error) {
	snapshot.Tree, err = w.stageAll(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	if snapshot.Tree != w.tree {
		snapshot.Before = w.tree
		snapshot.Pack, err = w.packChanges(ctx, snapshot.Tree)
		if err != nil {
			return Snapshot{}, err
		}
		w.tree = snapshot.Tree
	}
	snapshot.State, err = w.saveState(ctx)
	snapshot.Position = w.position
	return snapshot, err
}

// LastSnapshot ends every process, and records what differs from a tree. An earlier Snapshot may have been cut short
// anywhere.
func (w *Workspace) LastSnapshot(ctx context.Context, since string) (Snapshot, error) {
	w.stopSandboxes()
	w.tree = since
	w.forgetSavedState()
	return w.Snapshot(ctx)
}

// packChanges returns the objects that tree adds to the last snapshot.
func (w *Workspace) packChanges(ctx context.Context, tree string) ([]byte, error) {
	// A line that starts with a dash names a tree whose objects may serve as the bases of deltas.
	const script = `set -o pipefail
		{ echo "-$2"; git rev-list --objects "$1" "^$2"; } | git pack-objects --stdout -q --window=2 --threads=1`
	pack, err := w.script(ctx, script, tree, w.tree)
	if errors.Is(err, git.ErrTooLarge) {
		return nil, fmt.Errorf("the new files are %w", err)
	}
	if err != nil {
		return nil, err
	}
	return pack, w.mirror.ImportScreened(ctx, pack, w.screen)
}

// Screen reads an object that a snapshot adds to the tree before. Its error fails the snapshot.
type Screen func(ctx context.Context, content io.Reader, before string) error

func (w *Workspace) screen(ctx context.Context, content io.Reader) error {
	if w.Screen == nil {
		return nil
	}
	return w.Screen(ctx, content, w.tree)
}

// Restore puts the files back as they were at the last snapshot. Those that git ignores stay.
func (w *Workspace) Restore(ctx context.Context) error {
	if _, err := w.surveyOrRepair(ctx); err != nil {
		return err
	}
	const script = `rm -f .git/index.lock; git update-index -q --refresh
		git read-tree --reset -u "$1" && git clean -ffdq`
	_, err := w.script(ctx, script, w.tree)
	return err
}

// Merge brings what changed between two commits into the files, stages them all, and records them. The paths that it
// returns have conflicts, marked as git marks them.
func (w *Workspace) Merge(ctx context.Context, from, to string) (Snapshot, []string, error) {
	merged, conflicts, err := w.mirror.Merge(ctx, from, w.tree, to)
	if err != nil {
		return Snapshot{}, nil, err
	}
	const script = `rm -f .git/index.lock; git read-tree --reset "$1" && git update-index -q --refresh
		git read-tree --reset -u "$2"`
	if _, err := w.script(ctx, script, w.tree, merged); err != nil {
		return Snapshot{}, nil, fmt.Errorf("checking out the merge of %s: %w", to, err)
	}
	snapshot, err := w.Snapshot(ctx)
	return snapshot, conflicts, err
}
