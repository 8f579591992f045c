package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/services"
	"github.com/handoff/handoff/internal/workspace/userns"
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
	// LargeFiles replaces each Git LFS pointer with its file, if the mirror or Origin has that file.
	LargeFiles bool
	// OwnLargeFiles, if set, writes the Git LFS files that the task has made. They replace their pointers in any case.
	OwnLargeFiles func(lfs.Dir) error
	// From is the prepared environment to start from, or nil for a fresh checkout.
	From *Prepared
	// WithoutSetup leaves out what the setup steps made in From, except the build and package caches.
	WithoutSetup bool
	// Caches is a directory that KeepCaches filled, or is empty. It is used only on an overlay of From.
	Caches string
	// Image makes the workspace's sandboxes containers. From must have been prepared on the same image.
	Image *sandbox.Image
	// Root is a read-only root filesystem for sandboxes that are not containers. With neither, they see the host's
	// programs.
	Root *sandbox.Image
	// Network gives the workspace's sandboxes network access. If it is nil, they have none.
	Network sandbox.Network
	// Origin is the clone's remote. If it is nil, the clone has none. A sandbox reaches it through Network.
	Origin *git.Origin
	// Services are the workspace's own, and stay stopped until the caller starts them. From must have had the same.
	Services []services.Service
	// ServicesOfAnother, if set, are reached in place of any services of the workspace's own.
	ServicesOfAnother *services.Group
	// Programs are further files of the host that the sandboxes see.
	Programs []sandbox.Mount
	// Limits are shared by the workspaces that name the same Task. With no Task, the workspace has them to itself.
	Limits task.Resources
	Task   string
}

// Workspace is the machine that a task works on: its files, and the sandboxes that see them.
type Workspace struct {
	*lazySandbox
	// Clone is the agent's git repository, in the work tree.
	Clone    *Clone
	Services *services.Group
	// others are more sandboxes on the same files, such as the sandbox for hooks.
	others []*lazySandbox
	origin originServer
	// gateway is the handler that ServeGateway was last given.
	gateway *atomic.Pointer[http.Handler]
	// machine is nil unless the sandboxes are containers of image.
	machine *sandbox.Machine
	image   *sandbox.Image
	// dir holds everything, including the sandboxes' temporary files. Its subdirectory files holds what a prepared
	// environment keeps: the work tree, the home directory and what changed in a container's system.
	dir, files string
	// objects is the mirror's object store.
	work, objects sandbox.Mount
	from          *Prepared
	caches        string
	// stopUpdating cancels the background update of prepared files to the right commit, and waits for it.
	stopUpdating func()
}

// Create makes a workspace, which lives until Close.
func (m *Manager) Create(ctx context.Context, mirror *git.Mirror, c Checkout) (*Workspace, error) {
	dir, err := os.MkdirTemp(m.dir, "task-")
	if err != nil {
		return nil, err
	}
	files := filepath.Join(dir, "files")
	w := &Workspace{
		dir:          dir,
		files:        files,
		from:         c.From,
		caches:       c.Caches,
		image:        c.Image,
		stopUpdating: func() {},
		gateway:      &atomic.Pointer[http.Handler]{},
		Services:     &services.Group{},
		work:         sandbox.Mount{Host: filepath.Join(files, "work"), Inside: sandbox.WorkDir, Writable: true},
		objects:      sandbox.Mount{Host: mirror.ObjectsDir(), Inside: "/handoff/objects"},
	}
	w.lazySandbox = &lazySandbox{launcher: m.Launcher, spec: sandbox.Spec{
		Work:    w.work,
		Mounts:  append([]sandbox.Mount{w.objects, w.attachmentsMount()}, c.Programs...),
		Scratch: dir,
		HomeDir: filepath.Join(files, "home"),
		Network: c.Network,
		Root:    c.Root,
	}}
	for _, s := range c.Submodules {
		w.spec.Mounts = append(w.spec.Mounts, s.objects())
	}
	sh := shell{
		box:               w.lazySandbox,
		root:              w.Root(),
		home:              w.Home(),
		objects:           w.launcher.Path(w.objects),
		fetchesLargeFiles: c.LargeFiles,
	}
	w.Clone = &Clone{
		sh:         sh,
		stager:     stager{sh: sh},
		mirror:     mirror,
		scratch:    dir,
		tree:       c.Tree,
		submodules: c.Submodules,
		branch:     c.Branch,
		baseRef:    c.BaseRef,
		parent:     c.Head,
	}
	if err := w.populate(ctx, c, m); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the workspace: %w", err), w.Close())
	}
	return w, nil
}

// populate fills a new workspace, from its prepared environment if it has one.
func (w *Workspace) populate(ctx context.Context, c Checkout, m *Manager) error {
	if err := w.joinLimits(m, c); err != nil {
		return err
	}
	if err := os.MkdirAll(w.spec.HomeDir, 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(w.attachmentsMount().Host, 0o755); err != nil {
		return err
	}
	if err := w.serveOrigin(c.Origin); err != nil {
		return err
	}
	if err := w.writeGitDir(ctx, c); err != nil {
		return err
	}
	if err := w.mountFiles(m, c); err != nil {
		return err
	}
	if err := w.addServices(c); err != nil {
		return err
	}
	if c.From != nil {
		w.Clone.isLarge = c.From.indexBytes() >= m.LargeIndexBytes
		w.startFromPrepared(ctx, c)
		return nil
	}
	return w.Clone.checkOut(ctx)
}

// writeGitDir creates the agent's .git, as an empty clone that shares the mirror's objects. This is the only time that
// the host writes into a workspace.
func (w *Workspace) writeGitDir(ctx context.Context, c Checkout) error {
	tags, shallow, err := w.Clone.mirror.History(ctx)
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
	w.Clone.gitFiles = files
	return w.writeGitFiles()
}

// Root is the working directory as the agent sees it.
func (w *Workspace) Root() string { return w.launcher.Path(w.work) }

// Home is the home directory as the agent sees it.
func (w *Workspace) Home() string { return w.launcher.Path(w.spec.Home()) }

// SearchPath is the PATH that the sandbox's commands start with.
func (w *Workspace) SearchPath() string { return w.launcher.SearchPath(w.spec) }

// ScriptPath is the PATH for Handoff's own scripts.
func (w *Workspace) ScriptPath() string { return w.launcher.ScriptPath(w.spec) }

// Close ends the sandboxes and deletes the files.
func (w *Workspace) Close() error {
	w.stopUpdating()
	w.stopSandboxes()
	w.Services.Close()
	w.origin.close()
	w.unmountFiles()
	w.spec.Share.Leave()
	return userns.RemoveAll(w.dir)
}

func (w *Workspace) stopSandboxes() {
	for _, other := range w.others {
		other.StopProcesses()
	}
	w.StopProcesses()
}
