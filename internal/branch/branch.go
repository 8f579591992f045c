// Package branch turns a task's stored checkpoints into commits on its one branch. Any worker can,
// because it rebuilds its mirror from the remote and the database.
package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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
	if b.Mirror, err = git.MirrorOf(ctx, k.Settings.Env.DataDir, remote); err != nil || t.BaseSHA == "" {
		return b, err
	}
	if err := b.Mirror.Ensure(ctx, remote, t.BaseRef, t.BaseSHA); err != nil {
		return nil, err
	}
	if t.FollowedSHA != "" {
		if err := b.Mirror.Ensure(ctx, remote, t.HeadRef, t.FollowedSHA); err != nil {
			return nil, err
		}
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

// Base returns the branch and the commit that a task starts from, once its rules are pinned.
func (b *Branch) Base(ctx context.Context, t task.Task) (ref, sha string, err error) {
	if usual := t.Pins[0]; t.OnDefaultBranch || t.BaseRef == usual.Ref {
		return usual.Ref, usual.SHA, nil
	}
	remote, err := b.Settings.Remote(ctx, b.Repo)
	if err == nil {
		sha, err = b.Mirror.Fetch(ctx, remote, t.BaseRef)
	}
	return t.BaseRef, sha, err
}

// Tree returns the task's files as of its last finished turn.
func (b *Branch) Tree(ctx context.Context, t task.Task) (string, error) {
	last, err := b.Store.LastCheckpoint(ctx, t.ID)
	if err != nil || last.Tree != "" {
		return last.Tree, err
	}
	return b.Mirror.TreeOf(ctx, t.BaseSHA)
}

// Commit commits the task's last finished turn. It returns the task's head from then on, and the
// checkpoint to store if that is a new commit: there is never an empty one.
func (b *Branch) Commit(ctx context.Context, t task.Task, summary string) (head string, _ *store.Checkpoint, _ error) {
	tree, err := b.Tree(ctx, t)
	if err != nil {
		return "", nil, err
	}
	if committed, err := b.Mirror.TreeOf(ctx, t.Tip()); err != nil || committed == tree {
		return t.HeadSHA, nil, err
	}
	if t.Refused {
		if committed, err := b.Mirror.TreeOf(ctx, t.Parent()); err != nil || committed == tree {
			return t.PushedSHA, nil, err
		}
	}
	author, err := b.author(ctx)
	if err != nil {
		return "", nil, err
	}
	message := describe.Page{Task: t, URL: b.Settings.TaskURL(t.ID)}.CommitMessage(summary)
	head, pack, err := b.Mirror.Commit(ctx, tree, t.Parent(), author, message)
	return head, &store.Checkpoint{Tree: tree, CommitSHA: head, Pack: pack}, err
}

// MovedTo returns the commit to which someone else has moved the task's branch, or "" if nobody has.
func (b *Branch) MovedTo(ctx context.Context, t task.Task) (string, error) {
	if t.PushedSHA == "" {
		return "", nil
	}
	remote, err := b.Settings.Remote(ctx, b.Repo)
	if err != nil {
		return "", err
	}
	tip, err := b.Mirror.Fetch(ctx, remote, t.HeadRef)
	if errors.Is(err, git.ErrNoBranch) {
		return "", nil // The next push reports it.
	}
	if err != nil || b.Mirror.Between(ctx, t.PushedSHA, tip, t.HeadSHA) {
		return "", err
	}
	return tip, nil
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
