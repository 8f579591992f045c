// Package branch turns a task's stored checkpoints into commits on its one branch. Any worker can,
// because it rebuilds its mirror from the remote and the database.
package branch

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/describe"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Keeper opens tasks' branches on one worker.
type Keeper struct {
	Store      *store.Store
	Settings   *settings.Settings
	Workspaces *workspace.Manager
}

// Branch is a worker's handle on one task's history.
type Branch struct {
	*Keeper
	Repo   store.Repository
	Mirror *git.Mirror
}

// Open returns a task's branch, with everything that the task has stored in the mirror.
func (k *Keeper) Open(ctx context.Context, t task.Task) (*Branch, error) {
	repo, err := k.Store.Repository(ctx, t.Repo)
	if err != nil {
		return nil, err
	}
	remote, err := k.Settings.Remote(ctx, repo)
	if err != nil {
		return nil, err
	}
	b := &Branch{Keeper: k, Repo: repo}
	if b.Mirror, err = k.Workspaces.Mirror(ctx, remote); err != nil || t.BaseSHA == "" {
		return b, err
	}
	if err := b.Mirror.Ensure(ctx, remote, t.BaseRef, t.BaseSHA); err != nil {
		return nil, err
	}
	return b, b.restore(ctx, t)
}

func (b *Branch) restore(ctx context.Context, t task.Task) error {
	last, err := b.Store.LastCheckpoint(ctx, t.ID)
	if err != nil || last.Tree == "" || b.Mirror.Has(ctx, last.Tree) && b.Mirror.Has(ctx, t.Tip()) {
		return err
	}
	for pack, err := range b.Store.Packs(ctx, t.ID) {
		if err == nil {
			err = b.Mirror.Import(ctx, pack)
		}
		if err != nil {
			return fmt.Errorf("restoring the task's checkpoints: %w", err)
		}
	}
	return nil
}

// Base returns where the task starts: as it was fixed before, or else as the remote has it now.
func (b *Branch) Base(ctx context.Context, t task.Task) (task.Prepared, error) {
	base := task.Prepared{BaseRef: t.BaseRef, BaseSHA: t.BaseSHA}
	if base.BaseSHA != "" {
		return base, nil
	}
	remote, err := b.Settings.Remote(ctx, b.Repo)
	if err != nil {
		return base, err
	}
	// The default branch has seldom changed, so it is fetched while that is being confirmed.
	var confirming errgroup.Group
	if t.OnDefaultBranch {
		confirming.Go(func() (err error) {
			base.BaseRef, err = remote.DefaultBranch(ctx)
			return err
		})
	}
	sha, fetchErr := b.Mirror.Fetch(ctx, remote, t.BaseRef)
	if err := confirming.Wait(); err != nil {
		return base, err
	}
	if base.BaseRef != t.BaseRef {
		sha, fetchErr = b.Mirror.Fetch(ctx, remote, base.BaseRef)
	}
	base.BaseSHA = sha
	return base, fetchErr
}

// Tree returns the task's files as of its last finished turn.
func (b *Branch) Tree(ctx context.Context, t task.Task) (string, error) {
	last, err := b.Store.LastCheckpoint(ctx, t.ID)
	if err != nil || last.Tree != "" {
		return last.Tree, err
	}
	return b.Mirror.TreeOf(ctx, t.BaseSHA)
}

// Commit commits the task's last finished turn, and returns the checkpoint to store. It returns
// nil if the files are those of the task's tip: there is no empty commit.
func (b *Branch) Commit(ctx context.Context, t task.Task, summary string) (*store.Checkpoint, error) {
	tree, err := b.Tree(ctx, t)
	if err != nil {
		return nil, err
	}
	if committed, err := b.Mirror.TreeOf(ctx, t.Tip()); err != nil || committed == tree {
		return nil, err
	}
	author, err := b.author(ctx)
	if err != nil {
		return nil, err
	}
	message := describe.Page{Task: t, URL: b.Settings.TaskURL(t.ID)}.CommitMessage(summary)
	sha, pack, err := b.Mirror.Commit(ctx, tree, t.Tip(), author, message)
	return &store.Checkpoint{Tree: tree, CommitSHA: sha, Pack: pack}, err
}

func (b *Branch) author(ctx context.Context) (git.Identity, error) {
	if !b.Repo.OnGitHub() {
		return git.Identity{Name: "Handoff", Email: "handoff@handoff.invalid"}, nil
	}
	client, err := b.Settings.GitHubClient(ctx)
	if err != nil {
		return git.Identity{}, err
	}
	machine, err := client.Viewer(ctx)
	return git.Identity{Name: cmp.Or(machine.Name, machine.Login), Email: client.NoReplyEmail(machine)}, err
}

// Push brings the remote's branch up to the task's newest commit.
func (b *Branch) Push(ctx context.Context, t task.Task) error {
	remote, err := b.Settings.Remote(ctx, b.Repo)
	if err != nil {
		return err
	}
	return b.Mirror.Push(ctx, remote, t.HeadRef, t.HeadSHA, t.PushedSHA)
}
