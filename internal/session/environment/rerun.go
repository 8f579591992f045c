package environment

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// rerunner returns a new workspace that has what the setup steps make of the checkout's own files. If it runs the
// steps, it logs why.
type rerunner func(ctx context.Context, c workspace.Checkout, why string) (*workspace.Workspace, Outcome, error)

// whyRerun names the commit, because one round of checks can run the steps for both the branch and its base.
func whyRerun(commit string, changed []string) string {
	const consequence = "so the setup steps run here, behind the firewall."
	if len(changed) == 0 {
		return fmt.Sprintf("No prepared environment suits %s, %s", task.Short(commit), consequence)
	}
	return fmt.Sprintf("The prepared environment depends on files that differ at %s (%s), %s",
		task.Short(commit), untrusted.Line(strings.Join(changed, ", "), 200), consequence)
}

// rerun is the rerunner that runs the steps every time.
func (s *Source) rerun(ctx context.Context, c workspace.Checkout, why string) (*workspace.Workspace, Outcome, error) {
	w, outcome, err := s.setUpAfresh(ctx, c, why)
	if err == nil {
		w.Services.Start()
	}
	return w, outcome, err
}

// setUpAfresh runs the steps in a new workspace, and leaves its services stopped.
func (s *Source) setUpAfresh(
	ctx context.Context, c workspace.Checkout, why string,
) (*workspace.Workspace, Outcome, error) {
	c.ServicesOfAnother = nil // The setup steps must not run on another workspace's data.
	// On top of their old result, the steps could skip work, or leave a removed dependency or a deleted file's copy.
	c.WithoutSetup = true
	w, err := s.create(ctx, c, s.Plan, s.Log)
	if err != nil {
		return nil, Outcome{}, err
	}
	s.Log(note("%s", why))
	outcome, err := s.runSteps(ctx, w, run{plan: s.Plan, ref: c.Branch, commit: c.Head, trust: asAgent, log: s.Log})
	if err != nil {
		_ = w.Close() // Anything left is removed when the worker next starts.
		return nil, outcome, err
	}
	return w, outcome, nil
}

// SharedSetup makes several workspaces of one commit with at most one run of the setup steps. Each gets a private view
// of what the steps left. That may hold the agent's secrets, so it stays out of the cache of prepared environments.
type SharedSetup struct {
	source *Source
	// dir holds the files of kept, which is set once the steps have passed.
	dir     string
	kept    *workspace.Prepared
	outcome Outcome
}

// ShareSetup returns a SharedSetup, which must be closed before s.
func (s *Source) ShareSetup() *SharedSetup { return &SharedSetup{source: s} }

// Open is Source.Open.
func (shared *SharedSetup) Open(ctx context.Context, c workspace.Checkout) (Ready, error) {
	return shared.source.open(ctx, c, shared.rerun)
}

func (shared *SharedSetup) rerun(
	ctx context.Context, c workspace.Checkout, why string,
) (*workspace.Workspace, Outcome, error) {
	s := shared.source
	isAnotherCommit := shared.kept != nil && (shared.kept.Commit != c.Head || shared.kept.Tree != c.Tree)
	if c.From == nil || isAnotherCommit {
		return s.rerun(ctx, c, why)
	}
	if shared.kept == nil {
		w, outcome, err := s.setUpAfresh(ctx, c, why)
		if err != nil {
			return nil, outcome, err
		}
		if outcome.Failure != "" {
			w.Services.Start()
			return w, outcome, nil
		}
		if err := shared.keep(ctx, w, c.Head, outcome); err != nil {
			return nil, outcome, fmt.Errorf("keeping what the setup steps made: %w", err)
		}
	}
	c.From = shared.kept
	w, err := s.create(ctx, c, s.Plan, s.Log)
	if err == nil {
		w.Services.Start()
	}
	return w, shared.outcome, err
}

// keep takes the files of w, and closes it.
func (shared *SharedSetup) keep(
	ctx context.Context, w *workspace.Workspace, commit string, outcome Outcome,
) (err error) {
	defer w.Close()
	shared.dir, err = os.MkdirTemp(shared.source.Workspaces.Dir(), "setup-")
	if err != nil {
		return err
	}
	kept, err := w.Keep(ctx, commit, filepath.Join(shared.dir, "files"), true)
	if err != nil {
		return err
	}
	shared.kept = &kept
	shared.outcome = outcome
	return nil
}

// Close removes what the steps made. The workspaces must have been closed.
func (shared *SharedSetup) Close() {
	if shared.dir == "" {
		return
	}
	shared.source.Manager.inBackground("removing what a task's setup steps made", func(context.Context) error {
		return userns.RemoveAll(shared.dir)
	})
}
