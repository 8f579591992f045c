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
	// Imported has the ID of each object that was new to the mirror, and so has passed the Screen.
	Imported map[string]bool
	// State is the rest of the agent's repository, for Resume. It is nil if that has not changed.
	State    []byte
	Position Position
}

// Snapshot records the files and brings them into the mirror. All of the reading happens in the
// sandbox; only git objects come out. After an error the workspace is of no further use.
func (c *Clone) Snapshot(ctx context.Context) (snapshot Snapshot, err error) {
	var objects []byte
	snapshot.Tree, objects, err = c.stageChanges(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	if snapshot.Tree != c.tree {
		snapshot.Before = c.tree
		snapshot.Pack, err = c.packChanges(ctx, snapshot.Tree, objects)
		if err != nil {
			return Snapshot{}, err
		}
		snapshot.Imported, err = c.mirror.ImportScreened(ctx, snapshot.Pack, c.screen)
		if err != nil {
			return Snapshot{}, err
		}
		c.tree = snapshot.Tree
	}
	snapshot.State, err = c.saveState(ctx)
	snapshot.Position = c.position
	return snapshot, err
}

// LastSnapshot ends every process, and records what differs from a tree. An earlier Snapshot may have been cut short
// anywhere.
func (w *Workspace) LastSnapshot(ctx context.Context, since string) (Snapshot, error) {
	w.stopSandboxes()
	w.Clone.tree = since
	w.Clone.forgetSavedState()
	return w.Clone.Snapshot(ctx)
}

// packChanges returns the objects that tree adds to the last snapshot. If their listing is nil, it finds them.
func (c *Clone) packChanges(ctx context.Context, tree string, objects []byte) (_ []byte, err error) {
	if objects == nil {
		objects, err = c.sh.run(ctx, nil, "git", "rev-list", "--objects", tree, "^"+c.tree)
		if err != nil {
			return nil, err
		}
	}
	pack, err := c.pack(ctx, objects, c.tree, "--window=2")
	if errors.Is(err, git.ErrTooLarge) {
		return nil, fmt.Errorf("the new files are %w", err)
	}
	return pack, err
}

// pack packs the objects that git rev-list has listed, as deltas against those of the tree base where it can.
func (c *Clone) pack(ctx context.Context, objects []byte, base string, flags ...string) ([]byte, error) {
	input := append([]byte("-"+base+"\n"), objects...)
	return c.sh.run(ctx, input, append([]string{"git", "pack-objects", "--stdout", "-q", "--threads=1"}, flags...)...)
}

// Screen reads an object that a snapshot adds to the tree before. Its error fails the snapshot.
type Screen func(ctx context.Context, content io.Reader, before string) error

func (c *Clone) screen(ctx context.Context, content io.Reader) error {
	if c.Screen == nil {
		return nil
	}
	return c.Screen(ctx, content, c.tree)
}

// Restore puts the files back as they were at the last snapshot. Those that git ignores stay.
func (c *Clone) Restore(ctx context.Context) error {
	if _, err := c.surveyOrRepair(ctx); err != nil {
		return err
	}
	const script = `rm -f .git/index.lock; git update-index -q --refresh
		git read-tree --reset -u "$1" && git clean -ffdq`
	_, err := c.sh.script(ctx, script, c.tree)
	return err
}

// Merge brings what changed between two commits into the files, stages them all, and records them. The paths that it
// returns have conflicts, marked as git marks them.
func (c *Clone) Merge(ctx context.Context, from, to string) (Snapshot, []string, error) {
	merged, conflicts, err := c.mirror.Merge(ctx, from, c.tree, to)
	if err != nil {
		return Snapshot{}, nil, err
	}
	if err := c.checkOutMerge(ctx, merged); err != nil {
		return Snapshot{}, nil, err
	}
	snapshot, err := c.Snapshot(ctx)
	return snapshot, conflicts, err
}
