package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/prepared"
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
	// LargeFiles puts those that the mirror has in the place of their Git LFS pointers.
	LargeFiles bool
	// From is nil for a workspace that starts empty.
	From *Image
	// Root is the root filesystem of its sandboxes, or empty for the host's programs.
	Root string
	// Network is the way out of the workspace's sandboxes, or nil.
	Network sandbox.Network
}

// Workspace is a checkout and its sandbox.
type Workspace struct {
	*lazySandbox
	// others are the further sandboxes on the same files.
	others []*lazySandbox
	mirror *git.Mirror
	// dir has the sandboxes' temporary files, and files has those that last: the work, the ledger and the home.
	dir, files string
	// ledger is the git directory that checkpoints use. The agent is free to wreck the one in work.
	work, checkpointGit, objects sandbox.Mount
	from                         *Image
	// stopArriving ends the work, if any, that brings an image to the right commit.
	stopArriving func()

	// tree is the files' last snapshot.
	tree   string
	shown  []Submodule
	layout Layout
}

// Create makes a workspace, which lives until Close.
func (m *Manager) Create(ctx context.Context, mirror *git.Mirror, c Checkout) (*Workspace, error) {
	dir, err := os.MkdirTemp(m.dir, "task-")
	if err != nil {
		return nil, err
	}
	files := filepath.Join(dir, "files")
	w := &Workspace{
		mirror:       mirror,
		dir:          dir,
		files:        files,
		tree:         c.Tree,
		shown:        c.Submodules,
		from:         c.From,
		stopArriving: func() {},
		work:         sandbox.Mount{Host: filepath.Join(files, "work"), Inside: sandbox.WorkDir, Writable: true},
		checkpointGit: sandbox.Mount{
			Host: filepath.Join(files, "checkpoint.git"), Inside: "/handoff/checkpoint.git", Writable: true,
		},
		objects: sandbox.Mount{Host: mirror.ObjectsDir(), Inside: "/handoff/objects"},
	}
	w.lazySandbox = &lazySandbox{launcher: m.Launcher, spec: sandbox.Spec{
		Work:    w.work,
		Mounts:  []sandbox.Mount{w.checkpointGit, w.objects},
		Scratch: dir,
		HomeDir: filepath.Join(files, "home"),
		Network: c.Network,
		Root:    c.Root,
	}}
	for _, s := range w.shown {
		w.spec.Mounts = append(w.spec.Mounts, s.objects())
	}
	err = cmp.Or(os.MkdirAll(w.spec.HomeDir, 0o700), w.writeGitDirs(ctx, c))
	switch {
	case err != nil:
	case c.From != nil:
		err = w.startFromImage(ctx, c, m.HasOverlays())
	default:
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
	if c.LargeFiles {
		filter, err := w.showLargeFiles()
		if err != nil {
			return err
		}
		files["config"] += filter
	}
	if len(shallow) > 0 {
		files["shallow"] = string(shallow)
	}
	for _, gitDir := range []string{filepath.Join(w.work.Host, ".git"), w.checkpointGit.Host} {
		// Scripts expect what git init makes.
		if err := errors.Join(
			os.MkdirAll(filepath.Join(gitDir, "info"), 0o755), os.MkdirAll(filepath.Join(gitDir, "hooks"), 0o755),
		); err != nil {
			return err
		}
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

// SearchPath is the PATH that the sandbox's commands start with.
func (w *Workspace) SearchPath() string { return w.launcher.SearchPath(w.spec.Root) }

// Close ends the sandboxes and deletes the files.
func (w *Workspace) Close() error {
	w.stopArriving()
	w.stopSandboxes()
	if w.spec.Overlay != nil {
		w.spec.Overlay.Close()
	}
	return prepared.RemoveTree(w.dir)
}

func (w *Workspace) stopSandboxes() {
	for _, other := range w.others {
		other.StopProcesses()
	}
	w.StopProcesses()
}
