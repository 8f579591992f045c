// Package environment gives a task workspaces in which the repository's setup steps have run. It
// runs them once on the default branch, and keeps the result.
package environment

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/prepared"
	"github.com/handoff/handoff/internal/workspace/reads"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	// An environment older than refreshAge is rebuilt in the background. One older than maxAge is not used, so the
	// task waits for a new build.
	refreshAge, maxAge = 24 * time.Hour, 7 * 24 * time.Hour
	// checkoutRefreshAge applies instead if there are no setup steps, since a bare checkout is cheap to rebuild.
	checkoutRefreshAge = 10 * time.Minute
)

// OpenNetwork returns the network for one run of the setup steps. Calling done logs the hosts that the steps reached.
type OpenNetwork func(log func(event.Payload)) (network sandbox.Network, done func())

// Source makes one task's workspaces. It is not safe for concurrent use.
type Source struct {
	Manager    *Manager
	Workspaces *workspace.Manager
	Settings   *settings.Settings
	Branch     *branch.Branch
	// Default is the default branch at the commit that the task pinned. Plan holds that commit's setup steps, or is
	// nil. PlanText is the result of TextOf for them.
	Default  task.Pin
	Plan     *repoconfig.Setup
	PlanText string
	// Values are the variables and secrets that the agent's shell gets.
	Values []settings.Value
	Mask   func(string) string
	// SetupNetwork is for the default branch's setup steps when this task runs them. Blocked requests flag the task.
	SetupNetwork OpenNetwork
	// RefreshNetwork has the same rules, but is for rebuilds in the background. It reports nothing on the task.
	RefreshNetwork OpenNetwork
	// SetupPolicy describes the rules of those networks. A change to it causes a rebuild.
	SetupPolicy string
	// WarmNetwork has the rules of the task's own network, but is for Warm. It reports nothing on the task.
	WarmNetwork sandbox.Network
	// ImageTransport keeps the download of an image that the repository names from private addresses.
	ImageTransport http.RoundTripper
	Log            func(event.Payload)

	base     base
	services serviceSet
	// held is the prepared environment that this task uses, once acquire has found it. kept is its details.
	held *prepared.Environment
	kept details
	// caches are the warm caches that this task's workspaces use.
	caches []*prepared.Environment
	// outdated is the last tree whose own files failed the steps, and which got the default branch's environment.
	outdated struct {
		tree    string
		outcome Outcome
	}
}

// details is what this package stores in prepared.Record.Details.
type details struct {
	Prepared workspace.Prepared
	Outcome  Outcome
	// Reads is what the setup steps used of the checkout.
	Reads reads.Set
}

// Ready is a workspace, and how its setup went.
type Ready struct {
	*workspace.Workspace
	Outcome
	// MissingSubmodules has the reason for each submodule that could not be checked out.
	MissingSubmodules []workspace.MissingSubmodule
	// avoided is how the steps failed on the checkout's own files, if it got the default branch's environment instead.
	avoided Outcome
}

// Open returns a workspace for a checkout. If it differs from the default branch's environment in a file that the
// setup steps use, they run again in the workspace, with the agent's secrets and on its network.
func (s *Source) Open(ctx context.Context, c workspace.Checkout) (Ready, error) {
	return s.open(ctx, c, s.rerun)
}

func (s *Source) open(ctx context.Context, c workspace.Checkout, rerun rerunner) (ready Ready, err error) {
	if err := s.chooseBase(ctx, s.Manager.Images.Get); err != nil {
		return ready, err
	}
	if err := s.chooseServices(ctx); err != nil {
		return ready, err
	}
	c.Submodules, ready.MissingSubmodules, err = s.Branch.Submodules(ctx, c.Base, c.Tree)
	if err != nil {
		return ready, err
	}
	isCurrent := false
	var changed []string
	manager := s.Workspaces
	// With no sandbox each workspace has a different path, which would break the tools that setup installed.
	worthCopying := s.runsSteps() && manager.Launcher.Mode != sandbox.None
	if manager.HasOverlays() || worthCopying {
		if err := s.acquire(ctx); err != nil {
			return ready, err
		}
		if s.kept.Prepared.Suits(c) {
			c.From = &s.kept.Prepared
			ready.Outcome = s.kept.Outcome
			c.Caches = s.warmCaches()
			changed, err = s.changedInputs(ctx, s.kept, s.held.Commit, c.Tree)
			if err != nil {
				return ready, err
			}
			isCurrent = len(changed) == 0
		}
	}
	if s.Plan != nil && s.Plan.Obstacle != "" {
		ready.Failure = s.Plan.File + " cannot run here: " + s.Plan.Obstacle
	}
	c.Services = s.services.list
	if len(changed) > 0 && s.isOutdated(ctx, c.Tree) {
		isCurrent = true
		ready.avoided = s.outdated.outcome
	}
	if !isCurrent && s.runsSteps() {
		ready.Workspace, ready.Outcome, err = rerun(ctx, c, whyRerun(c.Head, changed))
		if err != nil || ready.Failure == "" {
			return ready, err
		}
		isCurrent, err = s.isFixedOnDefault(ctx, c)
		if err == nil && !isCurrent {
			return ready, nil
		}
		if err := errors.Join(err, ready.Close()); err != nil {
			return ready, err
		}
		s.warn(fmt.Sprintf("%s This branch has older files than %s, where the steps pass, so it gets that environment.",
			ready.Failure, s.Default.Ref))
		ready.avoided = ready.Outcome
		s.outdated.tree = c.Tree
		s.outdated.outcome = ready.Outcome
		ready.Outcome = s.kept.Outcome
	}
	if !isCurrent {
		c.ServicesOfAnother = nil
	}
	ready.Workspace, err = s.create(ctx, c, s.Plan, s.Log)
	if err == nil && isCurrent {
		ready.Services.Start()
	}
	return ready, err
}

// isOutdated reports whether the steps would only fail again, since a commit or tree has the inputs that just failed.
func (s *Source) isOutdated(ctx context.Context, tree string) bool {
	if s.outdated.tree == "" {
		return false
	}
	changed, err := s.changedInputs(ctx, s.kept, s.outdated.tree, tree)
	return err == nil && len(changed) == 0
}

func (s *Source) create(
	ctx context.Context, c workspace.Checkout, plan *repoconfig.Setup, log func(event.Payload),
) (*workspace.Workspace, error) {
	c.Limits = s.Branch.Repo.Resources
	s.base.applyTo(&c)
	c.Origin = s.Branch.Origin(s.Default.Ref, c.BaseRef, c.Branch)
	c.LargeFiles = plan != nil && plan.LFS
	if c.LargeFiles && (c.From == nil || c.From.Tree != c.Tree) {
		err := s.fetchLargeFiles(ctx, c.Tree)
		if fault.IsOutage(err) {
			return nil, err // The checks would fail on the pointers, and the agent would be blamed.
		}
		if err != nil {
			log(event.SessionWarning{
				WarningType: "setup",
				Message:     "Some Git LFS files stay pointers: " + untrusted.Clip(err.Error(), 1000),
			})
		}
	}
	return s.Workspaces.Create(ctx, s.Branch.Mirror, c)
}

func (s *Source) fetchLargeFiles(ctx context.Context, tree string) error {
	remote, err := s.Settings.Remote(ctx, s.Branch.Repo)
	if err != nil {
		return err
	}
	return s.Branch.Mirror.LFS().Fetch(ctx, remote, tree)
}

// Close lets the prepared environment and the image be evicted. Its workspaces must have been closed.
func (s *Source) Close() {
	s.base.image.Release()
	s.base = base{}
	s.services.release()
	s.services = serviceSet{}
	for _, caches := range s.caches {
		caches.Release()
	}
	s.caches = nil
	if s.held != nil {
		s.held.Release()
		s.Manager.sweep()
	}
}

func (s *Source) runsSteps() bool {
	return s.Plan != nil && s.Plan.Obstacle == "" && len(s.Plan.Steps) > 0
}

// acquire finds or builds the default branch's environment. The task keeps the same environment until Close, so that
// its checks run with the tools that its agent had.
func (s *Source) acquire(ctx context.Context) error {
	if s.held != nil {
		return nil
	}
	recipe := s.recipe()
	asked := time.Now()
	fits := func(r prepared.Record) bool {
		if r.Recipe != recipe || time.Since(r.BuiltAt) > maxAge ||
			r.Commit != s.Default.SHA && !s.Branch.Mirror.Has(ctx, r.Commit) {
			return false
		}
		var kept details
		if json.Unmarshal(r.Details, &kept) != nil {
			return false
		}
		changed, err := s.changedInputs(ctx, kept, r.Commit, s.Default.SHA)
		return len(changed) == 0 && err == nil
	}
	waiting := func() {
		if s.runsSteps() {
			s.Log(note("Another task is running the setup steps. This one will share the result."))
		}
	}
	found, err := s.Manager.Cache.Get(ctx, s.key(), fits, waiting, s.build(s.SetupNetwork, s.Log))
	if err != nil {
		s.Manager.sweep() // A build that was cut short leaves its files.
		return err
	}
	if err := json.Unmarshal(found.Details, &s.kept); err != nil {
		found.Release()
		return fmt.Errorf("reading the prepared environment's record: %w", err)
	}
	s.held = found
	s.kept.Prepared.Dir = found.Files()
	age := time.Since(found.BuiltAt)
	switch {
	case found.BuiltAt.After(asked):
		s.Manager.sweep()
	case s.runsSteps():
		s.Log(note("Started from the environment that the setup steps prepared at %s, %v ago.",
			task.Short(found.Commit), age.Round(time.Second)))
	}
	if age > refreshAge || !s.runsSteps() && found.Commit != s.Default.SHA && age > checkoutRefreshAge {
		s.refresh(found)
	}
	return nil
}

// key names the environments that may serve this task. A sealed mirror lasts for one session, and shares only what was
// built from its own commit.
func (s *Source) key() string {
	if s.Branch.Mirror.IsSealed() {
		return fmt.Sprintf("repository %d, sealed at %s", s.Branch.Repo.ID, s.Default.SHA)
	}
	return s.Branch.Mirror.ObjectsDir()
}

// refresh builds a replacement for old in the background. The build may outlive the task, and is no part of it.
func (s *Source) refresh(old *prepared.Environment) {
	if s.Branch.Mirror.IsSealed() { // The mirror would be gone before the build ends.
		return
	}
	detached := *s
	detached.base.image.Share()
	detached.services.share()
	build := detached.build(s.RefreshNetwork, func(p event.Payload) {
		slog.Info("refreshing a prepared environment", "repo", s.Default.Repo, "event", string(event.New(p).Data))
	})
	s.Manager.inBackground("refreshing a prepared environment", func(ctx context.Context) error {
		defer detached.base.image.Release()
		defer detached.services.release()
		return s.Manager.Cache.Replace(ctx, old, build)
	})
}

// recipe returns a hash of everything that goes into an environment, other than the repository's files.
func (s *Source) recipe() string { return s.recipeWith(s.base.id(), s.services.imageIDs()) }

func (s *Source) recipeWith(image string, servicesImages []string) string {
	inputs := []any{s.Manager.Program, workspace.PreparedFormat, s.Settings.Env.SharedRepositories, s.PlanText}
	inputs = append(inputs, image, servicesImages)
	if s.runsSteps() {
		inputs = append(inputs, s.SetupPolicy, s.Branch.Repo.RootFilesystem,
			s.Workspaces.Launcher.SearchPath(sandbox.Spec{}))
		for _, v := range s.Values {
			inputs = append(inputs, v.Name, v.Value, v.Secret)
		}
	}
	// The record is not encrypted, so without the salt a weak secret could be guessed from it.
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %#v", s.Manager.Salt, inputs)))
}

func note(format string, args ...any) event.Payload {
	return event.SessionInfo{InfoType: "setup", Message: fmt.Sprintf(format, args...)}
}
