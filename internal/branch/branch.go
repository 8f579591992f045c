// Package branch turns a task's stored checkpoints into commits on its one branch. Any worker can,
// because it rebuilds its mirror from the remote and the database.
package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Opener opens tasks' branches in this process's mirrors.
type Opener struct {
	Store    *store.Store
	Settings *settings.Settings
}

// Branch is a worker's handle on one task's history.
type Branch struct {
	store    *store.Store
	settings *settings.Settings

	Repo   store.Repository
	Mirror *git.Mirror
}

// Open returns a task's branch, with everything that the task has stored in the mirror.
func (o *Opener) Open(ctx context.Context, t task.Task) (*Branch, error) {
	repo, err := o.Store.Repository(ctx, t.Repo)
	if err != nil {
		return nil, err
	}
	remote, err := o.Settings.Remote(ctx, repo)
	if err != nil {
		return nil, err
	}
	b := &Branch{store: o.Store, settings: o.Settings, Repo: repo}
	b.Mirror, err = git.MirrorOf(ctx, o.Settings.Env.DataDir, remote)
	if err != nil || t.BaseSHA == "" {
		return b, err
	}
	startRef := t.BaseRef
	if t.Adopted() {
		startRef = t.HeadRef
	}
	needed := []struct{ ref, commit string }{
		{startRef, t.BaseSHA},
		{t.BaseRef, t.TargetSHA},
		{t.BaseRef, t.ForkSHA},
		{t.HeadRef, t.FollowedSHA},
	}
	for _, need := range needed {
		if need.commit == "" {
			continue
		}
		if err := b.Mirror.Ensure(ctx, remote, need.ref, need.commit); err != nil {
			return nil, err
		}
	}
	return b, b.restore(ctx, t)
}

// restore imports the task's stored checkpoints, unless the mirror already has the newest.
func (b *Branch) restore(ctx context.Context, t task.Task) error {
	last, err := b.store.LastCheckpoint(ctx, t.ID)
	if err != nil || last.Tree == "" || b.Mirror.Has(ctx, last.Tree) && b.Mirror.Has(ctx, t.Tip()) {
		return err
	}
	return b.importPacks(ctx, t)
}

func (b *Branch) importPacks(ctx context.Context, t task.Task) error {
	if err := b.Mirror.ImportAll(ctx, b.store.Packs(ctx, t.ID)); err != nil {
		return fmt.Errorf("restoring the task's checkpoints: %w", err)
	}
	return nil
}

// Start returns where a task starts from, once its rules are pinned.
func (b *Branch) Start(ctx context.Context, t task.Task, pins []task.Pin) (start task.Prepared, err error) {
	if b.Repo.OnGitHub() {
		_, _ = b.authorOrLast(ctx) // An outage may begin before the first commit, which reports any failure of this.
	}
	start = task.Prepared{BaseRef: pins[0].Ref, BaseSHA: pins[0].SHA, Pins: pins}
	if !t.OnDefaultBranch && t.BaseRef != start.BaseRef {
		start.BaseRef = t.BaseRef
		start.BaseSHA, err = b.fetchOrLast(ctx, t.BaseRef)
		if errors.Is(err, git.ErrNoBranch) {
			start.BaseRef, start.BaseSHA, err = b.FetchBase(ctx, t.BaseRef)
		}
	}
	if err != nil || !t.Adopted() {
		return start, err
	}
	if t.HeadRef == pins[0].Ref {
		return start, fault.Permanent("Start a task on a new branch instead.",
			"%s is the default branch, which Handoff never pushes to", t.HeadRef)
	}
	start.TargetSHA = start.BaseSHA
	start.BaseSHA, err = b.Fetch(ctx, t.HeadRef)
	if err == nil {
		start.ForkSHA, err = b.forkOf(ctx, start.BaseSHA, start.TargetSHA)
	}
	return start, err
}

// Fetch brings one of the repository's branches into the mirror, and returns its commit.
func (b *Branch) Fetch(ctx context.Context, name string) (string, error) {
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return "", err
	}
	return b.Mirror.Fetch(ctx, remote, name)
}

// Tree returns the task's files as of its last finished turn.
func (b *Branch) Tree(ctx context.Context, t task.Task) (string, error) {
	last, err := b.store.LastCheckpoint(ctx, t.ID)
	if err != nil || last.Tree != "" {
		return last.Tree, err
	}
	return b.Mirror.TreeOf(ctx, cmp.Or(t.Collected.Commit, t.BaseSHA))
}

// Commit commits the task's last finished turn. It returns the task's new head, and a checkpoint to store if a commit
// was made. Unchanged files make no commit.
func (b *Branch) Commit(ctx context.Context, t task.Task, summary string) (head string, _ *store.Checkpoint, _ error) {
	return b.CommitWithMessage(ctx, t, b.Message(t, summary))
}

// Message returns the message of a commit that a summary describes.
func (b *Branch) Message(t task.Task, summary string) string {
	return describe.Page{Task: t, URL: b.settings.TaskURL(t.ID)}.CommitMessage(summary)
}

// CommitWithMessage is like Commit, but takes the whole message.
func (b *Branch) CommitWithMessage(
	ctx context.Context, t task.Task, message string,
) (head string, _ *store.Checkpoint, _ error) {
	tree, err := b.Tree(ctx, t)
	if err != nil {
		return "", nil, err
	}
	return b.commitTree(ctx, t, tree, message)
}

// parents returns the parents of the task's next commit.
func (b *Branch) parents(ctx context.Context, t task.Task) []string {
	// The base is a parent after a merge, and also if an earlier commit that recorded the merge was withheld.
	switch {
	case t.TargetSHA == "", !t.Merging() && (t.Adopted() || b.Mirror.IsAncestor(ctx, t.TargetSHA, t.Parent())):
		return []string{t.Parent()}
	case !t.Adopted() && t.Parent() == t.BaseSHA:
		return []string{t.TargetSHA} // The branch has no commit of its own, so there is nothing to merge.
	}
	return []string{t.Parent(), t.TargetSHA}
}

// isCommitted reports whether a commit of the tree would add nothing to the task's newest commit.
func (b *Branch) isCommitted(ctx context.Context, t task.Task, tree string) (bool, error) {
	committed, err := b.Mirror.TreeOf(ctx, t.Tip())
	return committed == tree && !t.Merging(), err
}

func (b *Branch) commitTree(
	ctx context.Context, t task.Task, tree, message string,
) (head string, _ *store.Checkpoint, _ error) {
	if committed, err := b.isCommitted(ctx, t, tree); err != nil || committed {
		return t.HeadSHA, nil, err
	}
	if t.Withheld() && !t.Merging() {
		if committed, err := b.Mirror.TreeOf(ctx, t.Parent()); err != nil || committed == tree {
			return t.PushedSHA, nil, err
		}
	}
	parents := b.parents(ctx, t)
	if t.HeadSHA == "" && parents[0] == t.TargetSHA {
		if base, err := b.Mirror.TreeOf(ctx, t.TargetSHA); err != nil || base == tree {
			return "", nil, err
		}
	}
	return b.writeCommit(ctx, t, tree, parents, message)
}

// CommitAgain makes a commit that only gives the task's newest files another message.
func (b *Branch) CommitAgain(
	ctx context.Context, t task.Task, message string,
) (head string, _ *store.Checkpoint, _ error) {
	tree, err := b.Mirror.TreeOf(ctx, t.Tip())
	if err != nil {
		return "", nil, err
	}
	return b.writeCommit(ctx, t, tree, b.parents(ctx, t), message)
}

func (b *Branch) writeCommit(
	ctx context.Context, t task.Task, tree string, parents []string, message string,
) (head string, _ *store.Checkpoint, _ error) {
	author, err := b.authorOrLast(ctx)
	if err != nil {
		return "", nil, err
	}
	mask, err := b.settings.Masker(ctx, b.Repo)
	if err != nil {
		return "", nil, err
	}
	if t.Rules.SignOff {
		author.For = &git.Identity{Name: describe.TrailerName(t.Requester), Email: t.Requester.Email}
	}
	merge, err := b.commitMergeAlone(ctx, t, tree, parents, author)
	if err != nil {
		return "", nil, fmt.Errorf("committing the merge of the base: %w", err)
	}
	if merge == "" {
		head, pack, err := b.Mirror.Commit(ctx, tree, parents, author, mask(message))
		return head, &store.Checkpoint{Tree: tree, CommitSHA: head, Pack: pack}, err
	}
	head, _, err = b.Mirror.Commit(ctx, tree, []string{merge}, author, mask(message))
	if err != nil {
		return "", nil, err
	}
	pack, err := b.Mirror.PackCommits(ctx, head, append(parents, tree))
	return head, &store.Checkpoint{Tree: tree, CommitSHA: head, Pack: pack}, err
}

// MovedTo returns the commit to which someone else has moved the task's branch, or "" if nobody has.
func (b *Branch) MovedTo(ctx context.Context, t task.Task) (string, error) {
	if t.Expected() == "" {
		return "", nil
	}
	return b.UnknownTip(ctx, t)
}

// UnknownTip is like MovedTo, but also asks the remote for a task that has pushed nothing yet.
func (b *Branch) UnknownTip(ctx context.Context, t task.Task) (string, error) {
	tip, err := b.Fetch(ctx, t.HeadRef)
	if errors.Is(err, git.ErrNoBranch) {
		return "", nil // The next push reports it.
	}
	if err != nil || b.Mirror.Between(ctx, t.Expected(), tip, t.Tip()) {
		return "", err
	}
	return tip, nil
}

func (b *Branch) author(ctx context.Context) (git.Identity, error) {
	key := b.settings.Env.SigningKey
	if !b.Repo.OnGitHub() {
		return git.Identity{Name: "Handoff", Email: "handoff@handoff.invalid", SigningKey: key}, nil
	}
	client, err := b.settings.GitHubClient(ctx)
	if err != nil {
		return git.Identity{}, err
	}
	// GitHub checks a signature against the keys of the committer's account. An App has none, so signed commits are
	// made as the machine user. Without one, GitHub signs them when they are pushed.
	actor, err := client.Viewer(ctx)
	if key == "" || errors.Is(err, github.ErrNoMachineUser) {
		key = ""
		actor, err = client.Actor(ctx, b.Repo.Name)
	}
	return git.Identity{Name: cmp.Or(actor.Name, actor.Login), Email: client.NoReplyEmail(actor), SigningKey: key}, err
}

// Push brings the remote's branch up to the task's newest commit.
func (b *Branch) Push(ctx context.Context, t task.Task) error {
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return err
	}
	if err := b.uploadLargeFiles(ctx, t, remote); err != nil {
		return err
	}
	guard := git.Guard{Prefix: t.Rules.Prefix(), Adopted: t.Adopted(), Never: []string{b.Repo.DefaultBranch, t.BaseRef}}
	return b.Mirror.Push(ctx, remote, t.HeadRef, t.HeadSHA, t.Expected(), guard)
}
