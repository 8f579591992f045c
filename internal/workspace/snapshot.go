package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	// MaxSnapshotBytes bounds what one turn may add, compressed. GitHub refuses a larger file too.
	MaxSnapshotBytes = 100 << 20
	ledgerTimeout    = 15 * time.Minute
	maxNesting       = 16
	emptyBlob        = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
)

// Snapshot is the state of a workspace's files, less those that git ignores.
type Snapshot struct {
	Tree string
	// Pack holds what is new since the snapshot before. It is nil if nothing changed.
	Pack []byte
}

// Snapshot records the files and brings them into the mirror. All of the reading happens in the
// sandbox; only git objects come out. After an error the workspace is of no further use.
func (w *Workspace) Snapshot(ctx context.Context) (Snapshot, error) {
	changed, err := w.changedPaths(ctx)
	if err == nil && slices.ContainsFunc(changed, func(name string) bool { return path.Base(name) == ".gitignore" }) {
		// Start over from the commit, so that files recorded before they were ignored drop out.
		if _, err = w.git(ctx, nil, "read-tree", "--reset", w.head); err == nil {
			_, err = w.changedPaths(ctx)
		}
	} else if err == nil && len(changed) == 0 {
		return Snapshot{Tree: w.tree}, nil
	}
	if err != nil {
		return Snapshot{}, err
	}

	written, err := w.runOnLedger(ctx, nil, "sh", "-c", "git add --all && git write-tree")
	tree := string(bytes.TrimSpace(written))
	switch {
	case err != nil:
		return Snapshot{}, err
	case !git.IsObjectID(tree):
		return Snapshot{}, errors.New("the sandbox did not answer with a tree")
	case tree == w.tree:
		return Snapshot{Tree: tree}, nil
	}
	pack, err := w.git(ctx, []byte(tree+"\n^"+w.tree+"\n"), "pack-objects", "--revs", "--stdout", "-q", "--window=0")
	if errors.Is(err, git.ErrTooLarge) {
		return Snapshot{}, fmt.Errorf("the new files are %w", err)
	}
	if err == nil {
		err = w.mirror.Import(ctx, pack)
	}
	if err != nil {
		return Snapshot{}, err
	}
	w.tree = tree
	return Snapshot{Tree: tree, Pack: pack}, nil
}

// Committed tells the workspace that its last snapshot is now this commit.
func (w *Workspace) Committed(ctx context.Context, branch, commit string) error {
	w.head = commit
	// The agent's view only: it may have broken its own repository, which costs it nothing else.
	const script = `git symbolic-ref HEAD "refs/heads/$1" && git update-ref HEAD "$2" && git reset --quiet`
	_, err := w.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", script, "sh", branch, commit}}, sandbox.NewTail(0))
	return err
}

// changedPaths lists what differs from the ledger's index. The files of a repository nested in
// the workspace count as plain files; git would record an empty link to it, and lose them.
func (w *Workspace) changedPaths(ctx context.Context) ([]string, error) {
	for range maxNesting {
		listing, err := w.git(ctx, nil, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		paths := strings.FieldsFunc(string(listing), func(r rune) bool { return r == 0 })
		var placeholders []byte
		for _, name := range paths {
			if strings.HasSuffix(name, "/") {
				// git enters a directory that has an indexed file. This one then shows as deleted.
				placeholders = fmt.Appendf(placeholders, "100644 %s\t%s.handoff-placeholder\x00", emptyBlob, name)
			}
		}
		if len(placeholders) == 0 {
			return paths, nil
		}
		if _, err := w.git(ctx, placeholders, "update-index", "--replace", "-z", "--index-info"); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("repositories are nested more than %d deep", maxNesting)
}

func (w *Workspace) git(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	return w.runOnLedger(ctx, stdin, append([]string{"git"}, args...)...)
}

func (w *Workspace) runOnLedger(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	output := &git.CappedBuffer{Limit: MaxSnapshotBytes}
	exit, err := w.Run(ctx, sandbox.Command{Args: args, Stdin: stdin, Env: []string{
		"GIT_DIR=" + w.launcher.Path(w.ledger), "GIT_WORK_TREE=" + w.Root(),
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "XDG_CONFIG_HOME=" + os.DevNull,
	}}, output)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("git failed in the sandbox: %s", exit.Stderr)
	}
	return output.Bytes, err
}
