package main

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
)

// maxProbedRepositories keeps the doctor within its time, and within GitHub's rate limits.
const maxProbedRepositories = 50

// checkRepositories says what on GitHub will get in the way of the enabled repositories' tasks.
func (inst *installation) checkRepositories(ctx context.Context) finding {
	const name = "repos"
	if inst.settings == nil {
		return skippedFinding(name)
	}
	client, err := inst.settings.GitHubClient(ctx)
	if err != nil {
		return finding{Name: name, Status: "skipped", Message: "GitHub is not connected"}
	}
	if err := admin.CheckSigningKey(ctx, inst.settings); err != nil {
		return failedFinding(name, err, "Check the database.")
	}
	installed, err := client.IsInstalledAnywhere(ctx)
	if err != nil && !errors.Is(err, github.ErrNoApp) {
		return failedFinding(name, err, "Check that this machine can reach GitHub.")
	}
	if err != nil || installed {
		return inst.probeRepositories(ctx, name)
	}
	nowhere := warningFinding(name, "the GitHub App is installed nowhere", "Install it at "+client.InstallURL())
	if _, isAlone := client.LoneBot(); isAlone {
		return nowhere // No repository can be reached.
	}
	probed := inst.probeRepositories(ctx, name)
	if probed.Status != "ok" && probed.Status != "warning" {
		return probed
	}
	nowhere.Details = probed.Details
	return nowhere
}

func (inst *installation) probeRepositories(ctx context.Context, name string) finding {
	repos, reposErr := inst.settings.Store.Repositories(ctx)
	policies, policiesErr := inst.settings.Store.Policies(ctx)
	if err := errors.Join(reposErr, policiesErr); err != nil {
		return failedFinding(name, err, "Check the database.")
	}
	warnings := make([][]admin.RepositoryWarning, len(repos))
	var probes errgroup.Group
	probes.SetLimit(access.ParallelLookups)
	probed := 0
	for i, repo := range repos {
		if repo.OnGitHub() && settings.StackOf(policies, repo).Agent().Allowed && probed < maxProbedRepositories {
			probed++
			probes.Go(func() error {
				warnings[i] = admin.Probe(ctx, inst.settings, repo)
				return nil
			})
		}
	}
	_ = probes.Wait() // A probe reports its failure as a warning.
	result := okFinding(name, "probed "+task.Count(probed, "enabled repo")+" on GitHub")
	for i, repo := range repos {
		for _, warning := range warnings[i] {
			result.Status = "warning"
			result.Details = append(result.Details, strings.TrimSpace(repo.Name+": "+warning.Message+" "+warning.Fix))
		}
	}
	return result
}
