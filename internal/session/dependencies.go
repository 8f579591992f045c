package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/dependency"
	"github.com/handoff/handoff/internal/dependency/lockfile"
	"github.com/handoff/handoff/internal/dependency/osv"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
)

var errNobodyToAsk = errors.New("GitHub is not connected, and HANDOFF_OSV_URL names no OSV server")

// dependencyChecker looks up the packages that the task's commit adds. It reads lock files from the mirror.
type dependencyChecker struct {
	task     task.Task
	branch   *branch.Branch
	settings *settings.Settings
	mask     func(string) string
}

func (d dependencyChecker) report(ctx context.Context) (task.ToolReport, error) {
	paths, err := d.branch.Mirror.ChangedPaths(ctx, d.task.DiffBase(), d.task.HeadSHA)
	if err != nil {
		return task.ToolReport{}, fmt.Errorf("looking for changed lock files: %w", err)
	}
	before := d.branch.Mirror.Tree(ctx, d.task.DiffBase())
	after := d.branch.Mirror.Tree(ctx, d.task.HeadSHA)
	report := dependency.Check(ctx, dependency.Change{Before: before, After: after, Paths: paths}, d.advisories)
	if err := errors.Join(before.Err(), after.Err(), ctx.Err()); err != nil {
		return task.ToolReport{}, fmt.Errorf("checking new dependencies: %w", err)
	}
	return maskReport(report, d.mask), nil
}

// advisories asks the OSV server if an admin has named one, and otherwise GitHub. It never asks both.
func (d dependencyChecker) advisories(
	ctx context.Context, packages []lockfile.Package,
) ([]dependency.Advisory, error) {
	if address := d.settings.Env.OSVURL; address != "" {
		return osv.Server{URL: address}.Advisories(ctx, packages)
	}
	client, err := d.settings.GitHubClient(ctx)
	if errors.Is(err, settings.ErrNoGitHub) {
		return nil, errNobodyToAsk
	}
	if err != nil {
		return nil, err
	}
	if !d.branch.Repo.OnGitHub() {
		return client.Advisories(ctx, "", packages)
	}
	return client.Advisories(ctx, d.branch.Repo.Name, packages)
}
