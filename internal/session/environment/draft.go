package environment

import (
	"context"
	"net/http"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
)

// Draft makes workspaces from a setup file that a task has changed. Its steps always run from scratch, with only what
// the agent has, and nothing of them is cached.
type Draft struct{ source Source }

// Draft returns the draft for a plan, which must be closed before s. Its services' images come through transport.
func (s *Source) Draft(ctx context.Context, plan *repoconfig.Setup, transport http.RoundTripper) (*Draft, error) {
	if err := s.chooseBase(ctx, s.Manager.Images.Get); err != nil {
		return nil, err
	}
	own := *s
	own.Plan = plan
	own.ImageTransport = transport
	var err error
	own.services, err = own.findServices(ctx, plan, asAgent)
	return &Draft{own}, err
}

// Open returns a workspace in which the draft's steps have run.
func (d *Draft) Open(ctx context.Context, c workspace.Checkout) (ready Ready, err error) {
	s := &d.source
	c.Submodules, ready.MissingSubmodules, err = s.Branch.Submodules(ctx, c.Base, c.Tree)
	if err != nil {
		return ready, err
	}
	c.Services = s.services.list
	ready.Workspace, ready.Outcome, err = s.rerun(ctx, c,
		"This branch changes "+s.Plan.File+", so its steps run from scratch, behind the firewall.")
	return ready, err
}

// FailureOf is Source.FailureOf for one of the draft's workspaces.
func (d *Draft) FailureOf(ctx context.Context, ready Ready) (*task.SetupFailure, error) {
	return d.source.FailureOf(ctx, ready)
}

// Close lets the services' images be evicted. The draft's workspaces must have been closed.
func (d *Draft) Close() { d.source.services.release() }
