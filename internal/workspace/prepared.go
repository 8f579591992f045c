package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// PreparedFormat must be raised whenever the layout of a prepared environment's files changes, so that cached ones are
// rebuilt.
const PreparedFormat = 5

// Prepared is a saved copy of a workspace's files, from which other workspaces can start.
type Prepared struct {
	Dir          string `json:"-"`
	Commit, Tree string
	Layout       Layout
	// HasTools means that the setup steps ran before the prepared environment was saved.
	HasTools bool

	// origin is the prepared environment in which the setup steps ran again to make this one, if they did. On an
	// overlay, Dir has only what differs from origin and from the warm caches that the steps had.
	origin *Prepared
	caches string
}

// Layout holds the facts about a checkout that its files do not show.
type Layout struct {
	// Shown lists the submodules that Handoff has checked out, and Empty those that it left as empty directories.
	Shown, Empty []string
	// Fetched lists those of Empty that the setup steps have checked out since.
	Fetched []string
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

// StillEmpty lists the submodules that neither Handoff nor the setup steps have checked out.
func (l Layout) StillEmpty() []string { return without(l.Empty, l.Fetched) }

// Layout describes the checkout, or the prepared environment that it starts from.
func (w *Workspace) Layout() Layout {
	if w.from != nil {
		return w.from.Layout
	}
	return w.Clone.layout
}

// Suits reports whether a checkout can start from the prepared environment. Both must have the same submodules checked
// out, or the files of an extra submodule would look like the agent's work.
func (p *Prepared) Suits(c Checkout) bool { return slices.Equal(p.Layout.Shown, pathsOf(c.Submodules)) }

// indexBytes returns the size of git's index, or 0 if there is none.
func (p *Prepared) indexBytes() int64 {
	index, err := os.Lstat(filepath.Join(p.Dir, "work", ".git", "index"))
	if err != nil {
		return 0
	}
	return index.Size()
}

// startFromPrepared returns quickly. Copying the prepared environment and updating it to the right commit take longer
// in a large repository, so they run in the background and the first command waits for them.
func (w *Workspace) startFromPrepared(ctx context.Context, c Checkout) {
	w.Clone.layout = c.From.Layout
	if w.OnOverlay() {
		w.Clone.upperDir = w.work.Host
	}
	hasSameFiles := c.Head == c.From.Commit && (c.Tree == c.From.Tree || c.Tree == c.Head)
	if w.OnOverlay() && hasSameFiles && !c.WithoutSetup {
		return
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
		failure = updater.updateFromPrepared(ctx)
		if failure == nil && c.WithoutSetup {
			failure = updater.undoSetup(ctx)
		}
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
}

// ComingFiles returns the files that the work tree is brought to in the background, while the rest of the workspace is
// usable already. It returns nil for a workspace that has no such update.
func (w *Workspace) ComingFiles(ctx context.Context) fs.FS {
	if w.waitForFiles == nil || !w.OnOverlay() {
		return nil
	}
	return w.Clone.mirror.Tree(ctx, w.Clone.tree)
}

// updateFromPrepared copies the prepared environment unless it is mounted, and then checks out the workspace's tree
// over it.
func (w *Workspace) updateFromPrepared(ctx context.Context) error {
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
	return w.Clone.ignoreLeftovers(ctx) // This commit may ignore less than the prepared environment's did.
}

// backdateNewest makes the files of a checkout's last seconds older than its index. Git does not trust the index for a
// file that is as new as it, so every workspace's first checkpoint would read those files again.
func (w *Workspace) backdateNewest(ctx context.Context) error {
	const script = `export TZ=UTC; touch -t "$1" .git/recent
		find . -name .git -prune -o -type f -newer .git/recent -exec touch -t "$1" {} +
		rm .git/recent; git update-index -q --refresh; :`
	earlier := time.Now().UTC().Add(-2 * time.Second).Format("200601021504.05")
	if _, err := w.Clone.sh.script(ctx, script, earlier); err != nil {
		return fmt.Errorf("backdating the checkout: %w", err)
	}
	return nil
}

// Keep turns a workspace that is at commit into a prepared environment, by moving its files to dir. Afterwards the
// workspace can only be closed. If it started from a prepared environment, that one must outlive the new one.
func (w *Workspace) Keep(ctx context.Context, commit, dir string, hasTools bool) (Prepared, error) {
	if !hasTools {
		if err := w.backdateNewest(ctx); err != nil {
			return Prepared{}, err
		}
	}
	// Each new workspace writes its own refs and configuration. The layout has what setup added to the latter.
	// The setup steps may also have changed the permissions of the directories that every later sandbox must mount.
	const tidy = `chmod 755 "$1" "$2" &&
		cd .git && rm -rf HEAD config packed-refs refs logs shallow objects/info/alternates ` + sandbox.DefaultsFile
	_, err := w.Clone.sh.script(ctx, tidy, w.Root(), w.Home())
	w.StopProcesses()
	w.unmountFiles()
	if err != nil {
		return Prepared{}, err
	}
	kept := Prepared{Dir: dir, Commit: commit, Tree: w.Clone.tree, Layout: w.Clone.layout, HasTools: hasTools}
	kept.origin = w.from
	kept.caches = w.caches
	if err := os.Rename(w.files, dir); err != nil {
		return Prepared{}, err
	}
	return kept, w.Services.MoveSaved(filepath.Join(dir, servicesDir))
}
