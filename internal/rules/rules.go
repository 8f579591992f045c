// Package rules reads a repository's agent configuration from its default branch, and its
// organization's and enterprise's profiles from theirs. A task's own branch has no say.
package rules

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Pin fetches the newest rules, and returns where they are: the repository's first, then the shared ones.
func Pin(ctx context.Context, s *settings.Settings, repo store.Repository) ([]task.Pin, error) {
	pins := []task.Pin{{Repo: repo.Name, Ref: repo.DefaultBranch}}
	if owner, _, _ := strings.Cut(repo.Name, "/"); repo.OnGitHub() {
		pins = append(pins, task.Pin{
			Level: "organization",
			Repo:  owner + "/.github-private",
		},
			task.Pin{Level: "organization", Repo: owner + "/.github"})
		if org := s.Env.EnterpriseOrg; org != "" && !strings.EqualFold(org, owner) {
			pins = append(pins, task.Pin{Level: "enterprise", Repo: org + "/.github-private"})
		}
	}
	var fetching errgroup.Group
	for i := range pins {
		fetching.Go(func() error {
			pin := &pins[i]
			mirror, remote, err := open(ctx, s, repo, *pin)
			if err == nil {
				pin.Ref, pin.SHA, err = mirror.FetchDefault(ctx, remote, pin.Ref)
			}
			if i > 0 && err != nil && fault.Of(err).Kind == fault.Deterministic {
				return nil // Most organizations have no such repository.
			}
			return err
		})
	}
	err := fetching.Wait()
	return slices.DeleteFunc(pins, func(pin task.Pin) bool { return pin.SHA == "" }), err
}

func open(
	ctx context.Context, s *settings.Settings, repo store.Repository, pin task.Pin,
) (*git.Mirror, git.Remote, error) {
	remote, err := remoteOf(ctx, s, repo, pin)
	if err != nil {
		return nil, remote, err
	}
	mirror, err := git.MirrorOf(ctx, s.Env.DataDir, remote)
	return mirror, remote, err
}

// remoteOf reaches a shared repository with a token that can only read.
func remoteOf(ctx context.Context, s *settings.Settings, repo store.Repository, pin task.Pin) (git.Remote, error) {
	if pin.Level == "" {
		return s.Remote(ctx, repo)
	}
	client, err := s.GitHubClient(ctx)
	if err != nil {
		return git.Remote{}, err
	}
	token, err := client.ReadToken(ctx, pin.Repo)
	return git.Remote{URL: client.GitURL(pin.Repo), Token: token}, err
}

// Set is loaded rules. Some are read only when they are needed, while the context of Load lasts.
type Set struct {
	*repoconfig.Config
	// Files is the repository's default branch.
	Files *git.Tree
}

// Load reads the rules that Pin found, on this or any other node.
func Load(ctx context.Context, s *settings.Settings, repo store.Repository, pins []task.Pin) (*Set, error) {
	var trees []*git.Tree
	var shared []repoconfig.Source
	for _, pin := range pins {
		mirror, remote, err := open(ctx, s, repo, pin)
		if err == nil {
			err = mirror.Ensure(ctx, remote, pin.Ref, pin.SHA)
		}
		if err != nil {
			return nil, err
		}
		tree := mirror.Tree(ctx, pin.SHA)
		trees = append(trees, tree)
		if pin.Level != "" {
			shared = append(shared, repoconfig.Source{Level: pin.Level, Name: pin.Repo, FS: tree})
		}
	}
	set := &Set{Files: trees[0], Config: repoconfig.Load(trees[0], repoconfig.Options{Shared: shared})}
	// A guard that could not be read must not pass for one that does not exist.
	var err error
	for _, tree := range trees {
		err = errors.Join(err, tree.Err())
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}
