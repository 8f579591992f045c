package workspace

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// systemDir is the part of a workspace's files that holds the changes to a container's image.
const systemDir = "system"

// mountFiles gives the workspace its machine, if it has an image, and its view of the environment that it starts from.
func (w *Workspace) mountFiles(m *Manager, c Checkout) (err error) {
	if w.image == nil {
		if w.from != nil && m.HasOverlays() {
			w.spec.Overlay, err = sandbox.MountOverlay(w.files, w.from.layers(".", w.caches)...)
		}
		return err
	}
	w.machine, err = sandbox.StartMachine(w.dir)
	if err != nil {
		return err
	}
	if w.from != nil {
		for _, dir := range []string{w.work.Host, w.spec.HomeDir} {
			if err := w.machine.Overlay(dir, w.from.layers(filepath.Base(dir), w.caches)...); err != nil {
				return err
			}
		}
	}
	if c.WithoutSetup {
		w.spec.System, err = w.newSystem(w.files, nil)
	} else {
		w.spec.System, err = w.newSystem(w.files, w.from)
	}
	return err
}

// layers returns the lower directories for one part of a workspace's files, from the top down.
func (p *Prepared) layers(part, caches string) []string {
	own := filepath.Join(p.Dir, part)
	switch {
	case p.origin != nil:
		return append([]string{own}, p.origin.layers(part, p.caches)...)
	case caches == "" || part == "work":
		return []string{own}
	}
	return []string{filepath.Join(caches, part), own}
}

// newSystem returns a root filesystem whose changes go below dir. It starts as the setup steps left it in from, or as
// the image if from is nil. It returns nil if the workspace has no image.
func (w *Workspace) newSystem(dir string, from *Prepared) (*sandbox.System, error) {
	if w.machine == nil {
		return nil, nil
	}
	var earlier []string
	if from != nil {
		earlier = append(earlier, filepath.Join(from.Dir, systemDir))
	}
	return w.machine.NewSystem(*w.image, filepath.Join(dir, systemDir), earlier...)
}

func (w *Workspace) unmountFiles() {
	if w.machine != nil {
		w.machine.Close()
	}
	if w.spec.Overlay != nil {
		w.spec.Overlay.Close()
	}
}

// OnOverlay reports whether the files are an overlay on a prepared environment.
func (w *Workspace) OnOverlay() bool {
	return w.spec.Overlay != nil || w.machine != nil && w.from != nil
}

// HasRoot reports whether the sandboxes are containers, in which commands can use sudo.
func (w *Workspace) HasRoot() bool { return w.machine != nil }

// HasOverlays reports whether this machine can mount overlays. Without them, each workspace copies its prepared
// environment.
func (m *Manager) HasOverlays() bool {
	return m.Launcher.Mode != sandbox.None && m.overlaysWork()
}

// probeOverlay mounts an overlay and runs a command on it.
func (m *Manager) probeOverlay() error {
	dir := filepath.Join(m.dir, "probe")
	lower := filepath.Join(dir, "lower-files")
	upper := filepath.Join(dir, "files")
	if err := errors.Join(os.MkdirAll(lower, 0o700), os.MkdirAll(upper, 0o700)); err != nil {
		return err
	}
	overlay, err := sandbox.MountOverlay(upper, lower)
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
