package session

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// An attempt at an eval's case must not see the real change. This file keeps a session from revealing it.

// seal gives an attempt a mirror that ends at its base, for as long as the session lasts. Such a mirror's workspaces
// have no origin, and their own prepared environment.
func (s *session) seal(ctx context.Context, whole *branch.Branch) (_ *branch.Branch, err error) {
	if !s.task.InEval() || s.task.Trial.Mining {
		return whole, nil
	}
	if s.runner.Workspaces.Launcher.Mode == sandbox.None {
		return nil, fault.Permanent("Unset HANDOFF_SANDBOX.", "without a sandbox, the agent could read the real change")
	}
	s.sealedDir, err = os.MkdirTemp(s.runner.Workspaces.Dir(), "sealed-")
	if err != nil {
		return nil, err
	}
	return whole.Seal(ctx, s.task, s.sealedDir)
}

// useInstructionsOfTrial replaces today's instructions and skills, which may describe the real change. Guards, profiles
// and setup steps stay today's.
func (s *session) useInstructionsOfTrial(ctx context.Context) error {
	if s.task.Trial.Instructions.SHA == "" {
		return nil
	}
	pins := slices.Clone(s.task.Pins)
	pins[0].Ref = s.task.Trial.Instructions.Ref
	pins[0].SHA = s.task.Trial.Instructions.SHA
	chosen, err := rules.Load(ctx, s.runner.Settings, s.branch.Repo, pins)
	if err != nil {
		return fmt.Errorf("reading the instructions of %s: %w", pins[0].Ref, err)
	}
	chosen.Profiles = s.rules.Profiles
	chosen.Hooks = s.rules.Hooks
	chosen.HookFaults = s.rules.HookFaults
	s.rules.Config = chosen.Config
	return nil
}

// withheld returns what the firewall must keep from a trial, or nil for any other task. Mining has the same network as
// an attempt, so that it accepts no case which an attempt could not build.
func (s *session) withheld(ctx context.Context) (*firewall.Withheld, error) {
	if !s.task.InEval() {
		return nil, nil
	}
	remote, err := s.runner.Settings.Remote(ctx, s.branch.Repo)
	if err != nil {
		return nil, err
	}
	then := s.branch.Mirror.Tree(ctx, s.task.BaseSHA)
	repo := &firewall.Withheld{Names: slices.Concat(eval.PackageNames(then), eval.PackageNames(s.rules.Files),
		[]string{path.Base(s.task.Repo), strings.TrimSuffix(path.Base(remote.URL), ".git")})}
	if address, err := url.Parse(remote.URL); err == nil && !s.branch.Repo.OnGitHub() {
		repo.Host = address.Hostname()
	}
	return repo, then.Err()
}

// mayKnowTheAnswer reports whether an MCP server reaches past a trial's firewall and mirror.
func mayKnowTheAnswer(server repoconfig.MCPServer, usesSecret bool) bool {
	return server.URL != "" || usesSecret || server.Type == builtIn && server.Name == "github"
}
