package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// ImageFormat must be raised whenever the layout of an image's files changes, so that cached images are rebuilt.
const ImageFormat = 1

// Image is a workspace's files, kept for others to start from.
type Image struct {
	Dir          string `json:"-"`
	Commit, Tree string
	Layout       Layout
	// HasTools means that setup ran in it.
	HasTools bool
}

// Layout is what an agent should know of a checkout.
type Layout struct {
	// Shown and Empty are the paths of the submodules that have their files, and of those that do not.
	Shown, Empty []string
	// Leftovers are the first few paths that setup made and git would have added. They count as ignored.
	Leftovers []string
}

// Layout describes the checkout, or the image that it starts from.
func (w *Workspace) Layout() Layout {
	if w.from != nil {
		return w.from.Layout
	}
	return w.layout
}

// OnOverlay reports whether the files are a view of an image, in which its directories cannot be renamed in one step.
func (w *Workspace) OnOverlay() bool { return w.spec.Overlay != nil }

// Suits reports whether a checkout can start from the image. The files of a submodule that it lacks would pass for the agent's.
func (i *Image) Suits(c Checkout) bool { return slices.Equal(i.Layout.Shown, pathsOf(c.Submodules)) }

// HasOverlays reports whether starting from an image is instant.
func (m *Manager) HasOverlays() bool {
	return m.Launcher.Mode != sandbox.None && m.overlaysWork()
}

func (m *Manager) probeOverlay() bool {
	dir := filepath.Join(m.dir, "probe")
	lower := filepath.Join(dir, "image")
	upper := filepath.Join(dir, "files")
	err := errors.Join(os.MkdirAll(lower, 0o700), os.MkdirAll(upper, 0o700))
	spec := sandbox.Spec{Work: sandbox.Mount{Host: upper, Inside: sandbox.WorkDir, Writable: true}, Scratch: dir}
	if err == nil {
		spec.Overlay, err = sandbox.MountOverlay(lower, upper)
	}
	if err == nil {
		defer spec.Overlay.Close()
		inside := &lazySandbox{launcher: m.Launcher, spec: spec}
		defer inside.StopProcesses()
		_, err = inside.Run(context.Background(), sandbox.Command{Args: []string{"true"}}, io.Discard)
		if err == nil {
			return true
		}
	}
	slog.Warn("overlays are unavailable, so each task starts from a copy of its prepared environment", "error", err)
	return false
}

// startFromImage returns at once. Whatever takes longer with more files goes on behind it, and the
// first command waits for that.
func (w *Workspace) startFromImage(ctx context.Context, c Checkout, asOverlay bool) (err error) {
	w.layout = c.From.Layout
	if asOverlay {
		w.spec.Overlay, err = sandbox.MountOverlay(c.From.Dir, w.files)
		if err != nil {
			return err
		}
		if c.Head == c.From.Commit && (c.Tree == c.From.Tree || c.Tree == c.Head) {
			return nil
		}
	}
	mover := *w
	mover.lazySandbox = &lazySandbox{launcher: w.launcher, spec: w.spec}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	var failure error
	go func() {
		defer close(done)
		defer mover.StopProcesses()
		failure = mover.arrive(ctx)
		w.layout = mover.layout
	}()
	w.stopArriving = func() {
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

func (w *Workspace) arrive(ctx context.Context) error {
	if !w.OnOverlay() {
		// cp follows no link, and Keep removed whatever writeGitDirs has written.
		if output, err := exec.CommandContext(ctx, "cp", "-aT", "--reflink=auto", w.from.Dir, w.files).
			CombinedOutput(); err != nil {
			return fmt.Errorf("copying the prepared environment: %w: %.500s", err, output)
		}
		if _, err := w.script(ctx, "git update-index -q --refresh; :"); err != nil {
			return err
		}
	}
	if err := w.checkOut(ctx); err != nil || !w.from.HasTools {
		return err
	}
	return w.ignoreLeftovers(ctx) // This commit may ignore less than the image's did.
}

// Keep moves the files of a workspace at commit to dir, as an image. The workspace can then only be closed.
func (w *Workspace) Keep(ctx context.Context, commit, dir string, hasTools bool) (Image, error) {
	const forget = `cp -p "$GIT_DIR/index" .git/index &&
		for d in "$GIT_DIR" .git; do (cd "$d" && rm -rf HEAD config packed-refs refs logs shallow objects/info/alternates) || exit; done`
	_, err := w.script(ctx, forget)
	w.StopProcesses()
	if err != nil {
		return Image{}, err
	}
	// Setup may have locked these, and every later sandbox needs them.
	for _, mounted := range []string{w.work.Host, w.checkpointGit.Host, w.spec.HomeDir} {
		if err := os.Chmod(mounted, 0o755); err != nil {
			return Image{}, err
		}
	}
	return Image{Dir: dir, Commit: commit, Tree: w.tree, Layout: w.layout, HasTools: hasTools}, os.Rename(w.files, dir)
}
