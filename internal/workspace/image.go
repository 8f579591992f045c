package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// ImageFormat must be raised whenever the layout of an image's files changes, so that cached images are rebuilt.
const ImageFormat = 2

// Image is a saved copy of a workspace's files, from which other workspaces can start.
type Image struct {
	Dir          string `json:"-"`
	Commit, Tree string
	Layout       Layout
	// HasTools means that the setup steps ran before the image was saved.
	HasTools bool
}

// Layout holds the facts about a checkout that its files do not show.
type Layout struct {
	// Shown lists the submodules that are checked out, and Empty those that are empty directories.
	Shown, Empty []string
	// Leftovers lists the first few untracked paths that the setup steps created. Git is told to ignore them.
	Leftovers []string
	// Watched lists those of such paths that are files, and that the agent might take for its own.
	Watched []string
	// Unconverted lists the files that were committed before .gitattributes covered them.
	Unconverted []string
	// Config is what the setup steps added to .git/config. GlobalConfig and Excludes are the global settings and
	// .git/info/exclude as the steps left them.
	Config       string
	GlobalConfig []string
	Excludes     []byte
}

// Layout describes the checkout, or the image that it starts from.
func (w *Workspace) Layout() Layout {
	if w.from != nil {
		return w.from.Layout
	}
	return w.Clone.layout
}

// OnOverlay reports whether the files are an overlay on an image. On an overlay, rename(2) fails for a directory that
// came from the image.
func (w *Workspace) OnOverlay() bool { return w.spec.Overlay != nil }

// Suits reports whether a checkout can start from the image. Both must have the same submodules checked out, or the
// files of an extra submodule would look like the agent's work.
func (i *Image) Suits(c Checkout) bool { return slices.Equal(i.Layout.Shown, pathsOf(c.Submodules)) }

// HasOverlays reports whether this machine can mount overlays. Without them, each workspace copies its image.
func (m *Manager) HasOverlays() bool {
	return m.Launcher.Mode != sandbox.None && m.overlaysWork()
}

// probeOverlay mounts an overlay and runs a command on it.
func (m *Manager) probeOverlay() error {
	dir := filepath.Join(m.dir, "probe")
	lower := filepath.Join(dir, "image")
	upper := filepath.Join(dir, "files")
	if err := errors.Join(os.MkdirAll(lower, 0o700), os.MkdirAll(upper, 0o700)); err != nil {
		return err
	}
	overlay, err := sandbox.MountOverlay(lower, upper)
	if err != nil {
		return err
	}
	defer overlay.Close()
	work := sandbox.Mount{Host: upper, Inside: sandbox.WorkDir, Writable: true}
	probe := &lazySandbox{launcher: m.Launcher, spec: sandbox.Spec{Work: work, Scratch: dir, Overlay: overlay}}
	defer probe.StopProcesses()
	_, err = probe.Run(context.Background(), sandbox.Command{Args: []string{"true"}}, io.Discard)
	return err
}

// startFromImage returns quickly. Copying the image and updating it to the right commit take longer in a large
// repository, so they run in the background and the first command waits for them.
func (w *Workspace) startFromImage(ctx context.Context, c Checkout, asOverlay bool) (err error) {
	w.Clone.layout = c.From.Layout
	if asOverlay {
		w.spec.Overlay, err = sandbox.MountOverlay(c.From.Dir, w.files)
		if err != nil {
			return err
		}
		if c.Head == c.From.Commit && (c.Tree == c.From.Tree || c.Tree == c.Head) {
			return nil
		}
	}
	// The update uses a sandbox of its own, because w's sandbox waits for the update.
	updater := *w
	updater.lazySandbox = &lazySandbox{launcher: w.launcher, spec: w.spec}
	updater.Clone = w.Clone.in(updater.lazySandbox)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	var failure error
	go func() {
		defer close(done)
		defer updater.StopProcesses()
		failure = updater.updateFromImage(ctx)
		w.Clone.layout = updater.Clone.layout
	}()
	w.stopUpdating = func() {
		cancel()
		<-done
	}
	w.waitForFiles = func(ctx context.Context) error {
		select {
		case <-done:
			return failure
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// updateFromImage copies the image unless it is mounted, and then checks out the workspace's tree over it.
func (w *Workspace) updateFromImage(ctx context.Context) error {
	if !w.OnOverlay() {
		// cp follows no symlink. It overwrites nothing from writeGitDir either, since Keep leaves those files out.
		cp := exec.CommandContext(ctx, "cp", "-aT", "--reflink=auto", w.from.Dir, w.files)
		if output, err := cp.CombinedOutput(); err != nil {
			return fmt.Errorf("copying the prepared environment: %w: %.500s", err, output)
		}
		if _, err := w.Clone.sh.script(ctx, "git update-index -q --refresh; :"); err != nil {
			return err
		}
	}
	if err := w.Clone.checkOut(ctx); err != nil || !w.from.HasTools {
		return err
	}
	return w.Clone.ignoreLeftovers(ctx) // This commit may ignore less than the image's did.
}

// Keep turns a workspace that is at commit into an image, by moving its files to dir. Afterwards the workspace can
// only be closed.
func (w *Workspace) Keep(ctx context.Context, commit, dir string, hasTools bool) (Image, error) {
	// Each new workspace writes its own refs and configuration. The layout has what setup added to the latter.
	const removeRefs = `cd .git && rm -rf HEAD config packed-refs refs logs shallow objects/info/alternates`
	_, err := w.Clone.sh.script(ctx, removeRefs)
	w.StopProcesses()
	if err != nil {
		return Image{}, err
	}
	// The setup steps may have changed these directories' permissions, and every later sandbox must mount them.
	for _, mounted := range []string{w.work.Host, w.spec.HomeDir} {
		if err := os.Chmod(mounted, 0o755); err != nil {
			return Image{}, err
		}
	}
	image := Image{Dir: dir, Commit: commit, Tree: w.Clone.tree, Layout: w.Clone.layout, HasTools: hasTools}
	return image, os.Rename(w.files, dir)
}
