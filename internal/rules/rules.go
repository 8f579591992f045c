// Package rules reads a repository's agent configuration from its default branch, and the shared profiles from the
// organization's and the enterprise's configuration repositories. It never reads a task's own branch.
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

// Pin fetches the newest rules and returns the commits that hold them: the repository's first, then the shared ones.
func Pin(ctx context.Context, s *settings.Settings, repo store.Repository) ([]task.Pin, error) {
	pins := []task.Pin{{Repo: repo.Name, Ref: repo.DefaultBranch}}
	if repo.OnGitHub() {
		owner, _, _ := strings.Cut(repo.Name, "/")
		pins = append(pins,
			task.Pin{Level: "organization", Repo: owner + "/.github-private"},
			task.Pin{Level: "organization", Repo: owner + "/.github"},
		)
		if org := s.Env.EnterpriseOrg; org != "" && !strings.EqualFold(org, owner) {
			pins = append(pins, task.Pin{Level: "enterprise", Repo: org + "/.github-private"})
		}
	}
	var fetching errgroup.Group
	for i := range pins {
		fetching.Go(func() error {
			err := fault.CatchPanic(func() error { return fetch(ctx, s, repo, &pins[i]) })
			if i > 0 && err != nil && fault.Of(err).Kind == fault.Deterministic {
				return nil // Most organizations have no such repository.
			}
			return err
		})
	}
	if err := fetching.Wait(); err != nil {
		return nil, err
	}
	pins = slices.DeleteFunc(pins, func(pin task.Pin) bool { return pin.SHA == "" })
	mirror, _, err := open(ctx, s, repo, pins[0])
	if err != nil {
		return nil, err
	}
	return pins, mirror.Remember(pinsMemo, pins)
}

const pinsMemo = "pins"

// LastPins returns the newest rules that a repository's mirror has, without asking the remote. It returns nil if
// neither the mirror nor a stored task tells which shared rules apply, because a task must not run without them.
func LastPins(
	ctx context.Context, db *store.Store, mirror *git.Mirror, repo store.Repository,
) (_ []task.Pin, err error) {
	pins := []task.Pin{{Repo: repo.Name, Ref: repo.DefaultBranch}}
	if !mirror.Recall(pinsMemo, &pins) && repo.OnGitHub() {
		pins, err = storedPins(ctx, db, repo.Name)
		if pins == nil {
			return nil, err
		}
	}
	pins[0].SHA = mirror.LastFetched(ctx, pins[0].Ref)
	if pins[0].SHA == "" {
		return nil, nil
	}
	return pins, nil
}

// storedPins returns the rules of the newest task in the repository whose rules still apply, or nil.
func storedPins(ctx context.Context, db *store.Store, repo string) ([]task.Pin, error) {
	const tasksToSearch = 200
	newest, err := db.Tasks(ctx, store.TaskFilter{Repo: repo, ByCreation: true, Limit: tasksToSearch})
	for _, t := range newest {
		if len(t.Pins) > 0 && !t.PinsExpired && !t.TestsSetup() && !t.InEval() {
			return t.Pins, nil
		}
	}
	return nil, err
}

// fetch fetches the default branch of the pin's repository, and sets the pin's Ref and SHA.
func fetch(ctx context.Context, s *settings.Settings, repo store.Repository, pin *task.Pin) error {
	mirror, remote, err := open(ctx, s, repo, *pin)
	if err != nil {
		return err
	}
	pin.Ref, pin.SHA, err = mirror.FetchDefault(ctx, remote, pin.Ref)
	return err
}

// open returns the local mirror and the remote of the pin's repository.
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

// remoteOf returns the remote for a pin. For a shared repository it uses a read-only token.
func remoteOf(ctx context.Context, s *settings.Settings, repo store.Repository, pin task.Pin) (git.Remote, error) {
	if pin.Level == "" {
		return s.Remote(ctx, repo)
	}
	client, err := s.GitHubClient(ctx)
	if err != nil {
		return git.Remote{}, err
	}
	token, err := client.ReadToken(ctx, pin.Repo)
	if fault.IsOutage(err) {
		return git.Remote{URL: client.GitURL(pin.Repo), Outage: err}, nil
	}
	return git.Remote{URL: client.GitURL(pin.Repo), Token: token}, err
}

// Set is a loaded set of rules. Some are read lazily, which works only while the context given to Load lasts.
type Set struct {
	*repoconfig.Config
	// Files is the repository's default branch.
	Files *git.Tree

	mirror *git.Mirror
	pins   []task.Pin
	commit string
}

// Load reads the rules that Pin found, on this or any other node.
func Load(ctx context.Context, s *settings.Settings, repo store.Repository, pins []task.Pin) (*Set, error) {
	set := &Set{pins: pins}
	var trees []*git.Tree
	var shared []repoconfig.Source
	for _, pin := range pins {
		mirror, remote, err := open(ctx, s, repo, pin)
		if err != nil {
			return nil, err
		}
		if err := mirror.Ensure(ctx, remote, pin.Ref, pin.SHA); err != nil {
			return nil, err
		}
		tree := mirror.Tree(ctx, pin.SHA)
		trees = append(trees, tree)
		if pin.Level != "" {
			shared = append(shared, repoconfig.Source{Level: pin.Level, Name: pin.Repo, FS: tree})
			continue
		}
		set.Files = tree
		set.mirror = mirror
		set.commit = pin.SHA
	}
	set.Config = repoconfig.Load(set.Files, repoconfig.Options{Shared: shared})
	// Fail on any read error. Otherwise a hook that guards tool calls would be silently missing.
	var err error
	for _, tree := range trees {
		err = errors.Join(err, tree.Err())
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}
