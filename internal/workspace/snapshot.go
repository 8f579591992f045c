package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	// MaxSnapshotBytes bounds what one turn may add, compressed. GitHub refuses a larger file too.
	MaxSnapshotBytes  = 100 << 20
	checkpointTimeout = 15 * time.Minute
)

// Snapshot is the state of a workspace's files, less those that git ignores.
type Snapshot struct {
	// Before is the tree of the snapshot before, if Tree differs from it.
	Before, Tree string
	// Pack holds what is new since the snapshot before. It is nil if nothing changed.
	Pack []byte
}

// Snapshot records the files and brings them into the mirror. All of the reading happens in the
// sandbox; only git objects come out. After an error the workspace is of no further use.
func (w *Workspace) Snapshot(ctx context.Context) (Snapshot, error) {
	if changed, err := w.findChanges(ctx); err != nil || !changed {
		return Snapshot{Tree: w.tree}, err
	}
	return w.record(ctx)
}

// LastSnapshot ends every process, and records what differs from a tree. An earlier Snapshot may have been cut short
// anywhere.
func (w *Workspace) LastSnapshot(ctx context.Context, since string) (Snapshot, error) {
	w.stopSandboxes()
	w.tree = since
	if _, err := w.script(ctx, `rm -f "$GIT_DIR/index.lock"`); err != nil {
		return Snapshot{}, err
	}
	if _, err := w.findChanges(ctx); err != nil {
		return Snapshot{}, err
	}
	return w.record(ctx)
}

func (w *Workspace) record(ctx context.Context) (Snapshot, error) {
	written, err := w.script(ctx, "git add --all && git write-tree")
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
	snapshot := Snapshot{Before: w.tree, Tree: tree, Pack: pack}
	w.tree = tree
	return snapshot, nil
}

// Committed has the agent's repository show its branch at a commit. The files stay as they are.
func (w *Workspace) Committed(ctx context.Context, branch, commit string) error {
	// The agent may have broken its own repository, which costs it nothing else.
	const script = `git symbolic-ref HEAD "refs/heads/$1" && git update-ref HEAD "$2" && git reset --quiet`
	return w.runOnAgentsRepository(ctx, "sh", "-c", script, "sh", branch, commit)
}

// ShowBase has the agent's repository show origin's branch at a commit.
func (w *Workspace) ShowBase(ctx context.Context, branch, commit string) error {
	return w.runOnAgentsRepository(ctx, "git", "update-ref", "refs/remotes/origin/"+branch, commit)
}

// runOnAgentsRepository runs a command on the agent's own .git, and ignores its exit code. The command does not pass
// the permission gate, so it runs no git hooks and no fsmonitor, which may be scripts that the agent has edited.
func (w *Workspace) runOnAgentsRepository(ctx context.Context, args ...string) error {
	env := []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0=" + os.DevNull,
		"GIT_CONFIG_KEY_1=core.fsmonitor", "GIT_CONFIG_VALUE_1=",
	}
	_, err := w.Run(ctx, sandbox.Command{Args: args, Env: env}, sandbox.NewTail(0))
	return err
}

// Restore puts the files back as they were at the last snapshot. Those that git ignores stay.
func (w *Workspace) Restore(ctx context.Context) error {
	_, err := w.script(ctx, `git update-index -q --refresh; git read-tree --reset -u "$1" && git clean -ffdq`, w.tree)
	return err
}

// Merge brings what changed between two commits into the files, and records them. The paths that it
// returns have conflicts, marked as git marks them.
func (w *Workspace) Merge(ctx context.Context, from, to string) (Snapshot, []string, error) {
	merged, conflicts, err := w.mirror.Merge(ctx, from, w.tree, to)
	if err != nil {
		return Snapshot{}, nil, err
	}
	const script = `git update-index -q --refresh; git read-tree -m -u "$1" "$2"`
	if _, err := w.script(ctx, script, w.tree, merged); err != nil {
		return Snapshot{}, nil, fmt.Errorf("checking out the merge of %s: %w", to, err)
	}
	snapshot, err := w.record(ctx)
	return snapshot, conflicts, err
}

// names splits what git lists with -z.
func names(listing []byte) []string {
	return strings.FieldsFunc(string(listing), func(r rune) bool { return r == 0 })
}

func (w *Workspace) git(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	return w.runOnCheckpoint(ctx, stdin, append([]string{"git"}, args...)...)
}

func (w *Workspace) script(ctx context.Context, script string, args ...string) ([]byte, error) {
	return w.runOnCheckpoint(ctx, nil, append([]string{"sh", "-c", script, "sh"}, args...)...)
}

func (w *Workspace) runOnCheckpoint(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	output := &git.CappedBuffer{Limit: MaxSnapshotBytes}
	exit, err := w.Run(ctx, sandbox.Command{Args: args, Stdin: stdin, Env: []string{
		"GIT_DIR=" + w.launcher.Path(w.checkpointGit), "GIT_WORK_TREE=" + w.Root(),
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "XDG_CONFIG_HOME=" + os.DevNull,
	}}, output)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("git failed in the sandbox: %s", exit.Stderr)
	}
	return output.Bytes, err
}
