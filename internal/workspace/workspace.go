package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/prepared"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Checkout describes the contents of a new workspace. The mirror must already have every commit and tree named here.
type Checkout struct {
	// Branch is at the commit Head.
	Branch, Head string
	// BaseRef is at the commit Base, and shows as origin/BaseRef.
	BaseRef, Base string
	// Tree is the git tree of the files. Its differences from Head show as uncommitted changes.
	Tree string
	// Submodules are checked out with their files, and must be listed outermost first. Any other submodule is left as
	// an empty directory.
	Submodules []Submodule
	// LargeFiles replaces each Git LFS pointer with its file, if the mirror has that file.
	LargeFiles bool
	// From is the image to start from, or nil for a fresh checkout.
	From *Image
	// Root is the root filesystem of the workspace's sandboxes. If it is empty, they see the host's programs.
	Root string
	// Network gives the workspace's sandboxes network access. If it is nil, they have none.
	Network sandbox.Network
	// Origin is the clone's remote. If it is nil, the clone has none. A sandbox reaches it through Network.
	Origin *git.Origin
}

// Workspace is a checkout and its sandbox.
type Workspace struct {
	*lazySandbox
	// others are more sandboxes on the same files, such as the sandbox for hooks.
	others []*lazySandbox
	mirror *git.Mirror
	origin originServer
	// dir holds everything, including the sandboxes' temporary files. Its subdirectory files holds what an image
	// keeps: the work tree, the checkpoint git directory and the home directory.
	dir, files string
	// checkpointGit is the git directory that snapshots use. It is separate from the .git in work, so that nothing the
	// agent does to its own repository can break a snapshot. objects is the mirror's object store.
	work, checkpointGit, objects sandbox.Mount
	from                         *Image
	// stopUpdating cancels the background update of an image's files to the right commit, and waits for it.
	stopUpdating func()

	// tree is the git tree of the last snapshot.
	tree       string
	submodules []Submodule
	layout     Layout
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
		submodules:   c.Submodules,
		from:         c.From,
		stopUpdating: func() {},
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
	for _, s := range w.submodules {
		w.spec.Mounts = append(w.spec.Mounts, s.objects())
	}
	if err := w.populate(ctx, c, m); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the workspace: %w", err), w.Close())
	}
	return w, nil
}

// populate fills a new workspace, from its image if it has one.
func (w *Workspace) populate(ctx context.Context, c Checkout, m *Manager) error {
	if err := os.MkdirAll(w.spec.HomeDir, 0o700); err != nil {
		return err
	}
	if err := w.serveOrigin(c.Origin); err != nil {
		return err
	}
	if err := w.writeGitDirs(ctx, c); err != nil {
		return err
	}
	if c.From != nil {
		return w.startFromImage(ctx, c, m.HasOverlays())
	}
	return w.checkOut(ctx)
}

// writeGitDirs creates the agent's .git and the checkpoint git directory, as empty clones that share the mirror's
// objects. This is the only time that the host writes into a workspace.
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
	w.origin.addTo(files, c)
	if c.LargeFiles {
		filter, err := w.mountLargeFiles()
		if err != nil {
			return err
		}
		files["config"] += filter
	}
	if len(shallow) > 0 {
		files["shallow"] = string(shallow)
	}
	for _, gitDir := range []string{filepath.Join(w.work.Host, ".git"), w.checkpointGit.Host} {
		// Repositories' scripts expect these directories, because git init creates them.
		for _, name := range []string{"info", "hooks"} {
			if err := os.MkdirAll(filepath.Join(gitDir, name), 0o755); err != nil {
				return err
			}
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

// checkOut makes the files and both indexes match w.tree.
func (w *Workspace) checkOut(ctx context.Context) error {
	// The agent's index starts as a copy of the checkpoint index, so that git need not read every file again.
	const script = `git -c checkout.workers=0 read-tree --reset -u "$1" &&
		cp -p "$GIT_DIR/index" .git/index && git --git-dir=.git read-tree --reset HEAD`
	if _, err := w.script(ctx, script, w.tree); err != nil {
		return err
	}
	if _, err := w.alignIgnored(ctx, agentsIndex, ""); err != nil {
		return err
	}
	if err := w.inspectCheckout(ctx); err != nil {
		return err
	}
	return w.checkOutSubmodules(ctx)
}

// Root is the working directory as the agent sees it.
func (w *Workspace) Root() string { return w.launcher.Path(w.work) }

// Home is the home directory as the agent sees it.
func (w *Workspace) Home() string { return w.launcher.Path(w.spec.Home()) }

// SearchPath is the PATH that the sandbox's commands start with.
func (w *Workspace) SearchPath() string { return w.launcher.SearchPath(w.spec.Root) }

// Close ends the sandboxes and deletes the files.
func (w *Workspace) Close() error {
	w.stopUpdating()
	w.stopSandboxes()
	w.origin.close()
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
