package services

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// container is a service in one workspace. Its data is all that it has written to its root filesystem, with its
// volumes. Its group's lock guards it, but system belongs to the run while there is one.
type container struct {
	Service
	group *Group
	host  *sandbox.Host
	// system is nil until the service first runs on its present data.
	system *sandbox.System
	// run is nil while the service is stopped.
	run *run
	// isReported means that the model was told how run ended.
	isReported bool
	restarts   int
}

// dataIn returns where the service's data is, in the directory for the data of all.
func (c *container) dataIn(dir string) string { return filepath.Join(dir, c.Name, "changes") }

// start starts the service in the background.
func (c *container) start() {
	ctx, stop := context.WithCancelCause(context.Background())
	r := &run{
		service: c.Service,
		lan:     c.group.lan,
		host:    c.host,
		share:   c.group.spec.Share.ForService(),
		log:     sandbox.NewTail(keptLog),
		stop:    stop,
		settled: make(chan struct{}),
		ended:   make(chan struct{}),
	}
	c.run = r
	c.isReported = false
	saved := c.group.saved
	go func() {
		defer close(r.ended)
		if err := c.serve(ctx, r, saved); err != nil {
			r.failure = err
			close(r.settled)
		}
		// The agent cannot delete a service's files, and a database that recovers them would only be ended again.
		if r.share.Ending().OnDisk {
			r.exit = r.explain(r.exit)
			r.wasReset = c.discardData() == nil
		}
	}()
}

// serve returns an error only if it could not give r a sandbox.
func (c *container) serve(ctx context.Context, r *run, saved string) error {
	if c.Problem != nil {
		return c.Problem
	}
	if len(c.program()) == 0 {
		return errors.New("its image names no program to run")
	}
	if err := c.mount(saved); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(c.group.dir, "run-")
	if err != nil {
		return err
	}
	defer userns.RemoveAll(scratch) //nolint:errcheck // What is left goes with the workspace.
	spec := c.group.spec
	spec.Scratch = scratch
	spec.Work = spec.Home() // A service sees nothing of the repository.
	spec.System = c.system
	spec.Service = c.host
	spec.Share = r.share
	box, err := c.group.launcher.Start(spec)
	if err != nil {
		return err
	}
	defer box.Close()
	r.live(ctx, box)
	return nil
}

func (c *container) mount(saved string) error {
	if c.system != nil {
		return nil
	}
	var earlier []string
	if _, err := os.Stat(c.dataIn(saved)); err == nil && saved != "" {
		earlier = append(earlier, c.dataIn(saved))
	}
	system, err := c.group.machine.NewSystem(c.Files, c.dataIn(c.group.liveDir()), earlier...)
	if err == nil {
		c.system = system
	}
	return err
}

// discardData returns a stopped service to its saved data.
func (c *container) discardData() error {
	if err := c.unmount(); err != nil {
		return err
	}
	return userns.RemoveAll(filepath.Dir(c.dataIn(c.group.liveDir())))
}

// unmount needs the service to be stopped.
func (c *container) unmount() error {
	system := c.system
	c.system = nil
	if system == nil {
		return nil
	}
	return system.Close()
}
