package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/prepared"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Checkout describes the contents of a new workspace. The mirror must already have every commit and tree named here.
type Checkout struct {
	// Branch is at the commit Head.
	Branch, Head string
	// BaseRef is at the commit Base, and shows as origin/BaseRef.
	BaseRef, Base string
	// Tree is the git tree of the files. Its differences from Head show as staged changes.
	Tree string
	// Submodules are checked out with their files, and must be listed outermost first. Any other submodule is left as
	// an empty directory.
	Submodules []Submodule
	// LargeFiles replaces each Git LFS pointer with its file, if the mirror has that file.
	LargeFiles bool
	// OwnLargeFiles, if set, writes the Git LFS files that the task has made. They replace their pointers in any case.
	OwnLargeFiles func(lfs.Dir) error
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
	// Screen, if set, must pass a snapshot's objects before they enter the mirror.
	Screen Screen
	// others are more sandboxes on the same files, such as the sandbox for hooks.
	others []*lazySandbox
	mirror *git.Mirror
	origin originServer
	// dir holds everything, including the sandboxes' temporary files. Its subdirectory files holds what an image
	// keeps: the work tree and the home directory.
	dir, files string
	// objects is the mirror's object store.
	work, objects sandbox.Mount
	from          *Image
	// stopUpdating cancels the background update of an image's files to the right commit, and waits for it.
	stopUpdating func()

	// tree is the git tree of the last snapshot.
	tree       string
	submodules []Submodule
	layout     Layout

	// branch is the task's branch, and parent the commit of it that the agent builds on.
	branch, baseRef, parent string
	// gitFiles has the contents of a new .git, by path.
	gitFiles map[string]string
	observed
}

// observed is what the last snapshot found in the agent's repository.
type observed struct {
	fingerprint string
	staged      map[string]stagedChange
	// embedded lists the repositories that the agent staged as links without declaring them as submodules.
	// stagedSubmodules lists the submodules whose pointer it moved in the index alone.
	embedded, stagedSubmodules []string
	omitted                    omissions
	position                   Position
	state                      gitState
	// stateIsRead means that state fits the fingerprint, and stateIsSaved that a snapshot has carried it.
	stateIsRead, stateIsSaved bool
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
		branch:       c.Branch,
		baseRef:      c.BaseRef,
		parent:       c.Head,
		objects:      sandbox.Mount{Host: mirror.ObjectsDir(), Inside: "/handoff/objects"},
	}
	w.lazySandbox = &lazySandbox{launcher: m.Launcher, spec: sandbox.Spec{
		Work:    w.work,
		Mounts:  []sandbox.Mount{w.objects},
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
	if err := w.writeGitDir(ctx, c); err != nil {
		return err
	}
	if c.From != nil {
		return w.startFromImage(ctx, c, m.HasOverlays())
	}
	return w.checkOut(ctx)
}

// writeGitDir creates the agent's .git, as an empty clone that shares the mirror's objects. This is the only time that
// the host writes into a workspace.
func (w *Workspace) writeGitDir(ctx context.Context, c Checkout) error {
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
	if err := w.addLFS(files, c); err != nil {
		return err
	}
	if len(shallow) > 0 {
		files["shallow"] = string(shallow)
	}
	if c.From != nil {
		files["config"] += c.From.Layout.Config
	}
	w.gitFiles = files
	return w.writeGitFiles()
}

// checkOut makes the files and the index match w.tree.
func (w *Workspace) checkOut(ctx context.Context) error {
	if _, err := w.run(ctx, nil, "git", "-c", "checkout.workers=0", "read-tree", "--reset", "-u", w.tree); err != nil {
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
