package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
	// Submodules are shown with their files, outer ones first. Any other is an empty directory.
	Submodules []Submodule
}

// Workspace is a checkout and its sandbox.
type Workspace struct {
	*room
	// others are the further sandboxes on the same files.
	others []*room
	mirror *git.Mirror
	dir    string
	// ledger is the git directory that checkpoints use. The agent is free to wreck the one in work.
	work, ledger, objects sandbox.Mount

	// tree is the files' last snapshot.
	tree string
	// submodules are the paths of the empty ones.
	submodules []string
	shown      []Submodule
}

// Create makes a workspace, which lives until Close.
func (m *Manager) Create(ctx context.Context, mirror *git.Mirror, c Checkout) (*Workspace, error) {
	dir, err := os.MkdirTemp(m.dir, "task-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{
		mirror: mirror, dir: dir, tree: c.Tree, shown: c.Submodules,
		work:    sandbox.Mount{Host: filepath.Join(dir, "work"), Inside: "/workspace", Writable: true},
		ledger:  sandbox.Mount{Host: filepath.Join(dir, "ledger"), Inside: "/handoff/ledger", Writable: true},
		objects: sandbox.Mount{Host: mirror.ObjectsDir(), Inside: "/handoff/objects"},
	}
	w.room = &room{launcher: m.Launcher, spec: sandbox.Spec{Work: w.work, Mounts: []sandbox.Mount{w.ledger, w.objects}, Scratch: dir}}
	for i, s := range w.shown {
		w.spec.Mounts = append(w.spec.Mounts, s.objects(i))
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
	if _, err := w.script(ctx, script, w.tree); err != nil {
		return err
	}
	if _, err := w.alignIgnored(ctx, agentsIndex, ""); err != nil {
		return err
	}
	if err := w.survey(ctx); err != nil {
		return err
	}
	return w.showSubmodules(ctx)
}

// Root is the working directory as the agent sees it.
func (w *Workspace) Root() string { return w.launcher.Path(w.work) }

// Home is the home directory as the agent sees it.
func (w *Workspace) Home() string { return w.launcher.Path(w.spec.Home()) }

// Close ends the sandboxes and deletes the files.
func (w *Workspace) Close() error {
	for _, room := range append(w.others, w.room) {
		room.StopProcesses()
	}
	return removeTree(w.dir)
}
