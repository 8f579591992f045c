package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Checkout says what a new workspace holds. The mirror must have all of it.
type Checkout struct {
	// Branch is at the commit Head.
	Branch, Head string
	// BaseRef is at the commit Base, and shows as origin/BaseRef.
	BaseRef, Base string
	// Tree is what the files are. Where it differs from Head's, they show as uncommitted changes.
	Tree string
}

// Workspace is a checkout and its sandbox.
type Workspace struct {
	launcher *sandbox.Launcher
	mirror   *git.Mirror
	dir      string
	// ledger is the git directory that checkpoints use. The agent is free to wreck the one in work.
	work, ledger, objects sandbox.Mount

	// head is the commit that the files build on, and tree their last snapshot.
	head, tree string

	mu  sync.Mutex
	box *sandbox.Box
}

// Create makes a workspace, which lives until Close.
func (m *Manager) Create(ctx context.Context, mirror *git.Mirror, c Checkout) (*Workspace, error) {
	dir, err := os.MkdirTemp(m.dir, "task-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{
		launcher: m.Launcher, mirror: mirror, dir: dir, head: c.Head, tree: c.Tree,
		work:    sandbox.Mount{Host: filepath.Join(dir, "work"), Inside: "/workspace", Writable: true},
		ledger:  sandbox.Mount{Host: filepath.Join(dir, "ledger"), Inside: "/handoff/ledger", Writable: true},
		objects: sandbox.Mount{Host: mirror.ObjectsDir(), Inside: "/handoff/objects"},
	}
	if err = w.writeGitDirs(ctx, c); err == nil {
		err = w.checkOut(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the workspace: %w", err), w.Close())
	}
	return w, nil
}

// writeGitDirs lays out two empty clones that borrow the mirror's objects. It is the only time
// that the host writes into a workspace.
func (w *Workspace) writeGitDirs(ctx context.Context, c Checkout) error {
	tags, shallow, err := w.mirror.History(ctx)
	if err != nil {
		return err
	}
	files := map[string]string{
		"HEAD":                             "ref: refs/heads/" + c.Branch + "\n",
		"config":                           "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n",
		"objects/info/alternates":          w.launcher.Path(w.objects) + "\n",
		"packed-refs":                      tags,
		"refs/heads/" + c.Branch:           c.Head + "\n",
		"refs/remotes/origin/" + c.BaseRef: c.Base + "\n",
	}
	if len(shallow) > 0 {
		files["shallow"] = string(shallow)
	}
	for _, gitDir := range []string{filepath.Join(w.work.Host, ".git"), w.ledger.Host} {
		for name, content := range files {
			path := filepath.Join(gitDir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return err
			}
			if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Workspace) checkOut(ctx context.Context) error {
	// The agent's index starts as a copy of the ledger's, which spares it reading every file again.
	const script = `git -c checkout.workers=0 read-tree --reset -u "$1" &&
		cp -p "$GIT_DIR/index" .git/index && git --git-dir=.git read-tree --reset HEAD`
	_, err := w.runOnLedger(ctx, nil, "sh", "-c", script, "sh", w.tree)
	return err
}

// Root is the working directory as the agent sees it.
func (w *Workspace) Root() string { return w.launcher.Path(w.work) }

// sandbox returns the running sandbox. One that has ended is replaced; the files outlive it.
func (w *Workspace) sandbox() (box *sandbox.Box, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.box == nil || w.box.Exited() {
		w.box, err = w.launcher.Start(sandbox.Spec{Work: w.work, Mounts: []sandbox.Mount{w.ledger, w.objects}, Scratch: w.dir})
	}
	return w.box, err
}

// Run runs a command in the sandbox.
func (w *Workspace) Run(ctx context.Context, command sandbox.Command, output io.Writer) (sandbox.Exit, error) {
	box, err := w.sandbox()
	if err != nil {
		return sandbox.Exit{}, err
	}
	return box.Run(ctx, command, output)
}

// Call runs a tool call in the sandbox.
func (w *Workspace) Call(ctx context.Context, call any, output io.Writer, result any) error {
	box, err := w.sandbox()
	if err != nil {
		return err
	}
	return box.Call(ctx, call, output, result)
}

// StopProcesses ends everything that runs in the sandbox. The next command starts a new one.
func (w *Workspace) StopProcesses() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.box != nil {
		w.box.Close()
	}
}

// Close ends the sandbox and deletes the files.
func (w *Workspace) Close() error {
	w.StopProcesses()
	return removeTree(w.dir)
}
