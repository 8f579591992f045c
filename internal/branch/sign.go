package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// CommitsToSign returns the unpushed commits that GitHub must sign for the App, oldest first.
func (b *Branch) CommitsToSign(ctx context.Context, t task.Task) ([]git.RawCommit, error) {
	if !t.OnGitHub {
		return nil, nil
	}
	head, err := b.Mirror.ReadCommit(ctx, t.HeadSHA)
	if err != nil || head.Signed {
		return nil, err
	}
	client, err := b.settings.GitHubClient(ctx)
	if err != nil {
		return nil, err
	}
	required, err := client.AppMustSign(ctx, t.Repo, t.BaseRef, t.HeadRef)
	if err != nil || !required {
		return nil, err
	}
	unpushed, err := b.Mirror.CommitsBeyond(ctx, t.HeadSHA, Published(t))
	if err != nil {
		return nil, err
	}
	// The task's own commits are the first parents. Any other parent is a commit of the base.
	var commits []git.RawCommit
	for sha := t.HeadSHA; slices.ContainsFunc(unpushed, func(c git.LoggedCommit) bool { return c.SHA == sha }); {
		commit, err := b.Mirror.ReadCommit(ctx, sha)
		if err != nil || commit.Signed || len(commit.Parents) == 0 {
			return commits, err
		}
		commits = slices.Insert(commits, 0, commit)
		sha = commit.Parents[0]
	}
	return commits, nil
}

// Sign has GitHub make a signed copy of each commit. It returns the fact to store, and a pack of the copies. This sends
// the files to GitHub, so it must wait for any approval that the push needs.
func (b *Branch) Sign(
	ctx context.Context, t task.Task, commits []git.RawCommit,
) (signed task.CommitsSigned, pack []byte, _ error) {
	client, err := b.settings.GitHubClient(ctx)
	if err != nil {
		return signed, nil, err
	}
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return signed, nil, err
	}
	signed.Copies = map[string]string{}
	for _, commit := range commits {
		draft, err := b.draftOf(ctx, commit, signed.Copies)
		if err != nil {
			return signed, nil, err
		}
		signed.Copies[commit.SHA], err = client.CreateSignedCommit(ctx, t.Repo, draft)
		if err != nil {
			return signed, nil, err
		}
	}
	head := signed.Copies[t.HeadSHA]
	if err := b.Mirror.FetchCommit(ctx, remote, head); err != nil {
		return signed, nil, fmt.Errorf("fetching the commit that GitHub signed: %w", err)
	}
	// The results of the checks carry over only to exactly the same files.
	known := Published(t)
	for _, commit := range commits {
		tree, err := b.Mirror.TreeOf(ctx, signed.Copies[commit.SHA])
		if err != nil {
			return signed, nil, err
		}
		if tree != commit.Tree {
			return signed, nil, fault.Permanent(
				"",
				"GitHub's signed copy of %s has other files",
				task.Short(commit.SHA),
			)
		}
		known = append(known, commit.SHA, commit.Tree)
	}
	pack, err = b.Mirror.PackCommits(ctx, head, known)
	return signed, pack, err
}

// draftOf describes a commit by its changes to the parent from which it differs least.
func (b *Branch) draftOf(
	ctx context.Context, commit git.RawCommit, copies map[string]string,
) (github.CommitDraft, error) {
	draft := github.CommitDraft{Message: commit.Message, Tree: commit.Tree}
	var steps []git.Step
	for _, parent := range commit.Parents {
		tree, err := b.Mirror.TreeOf(ctx, parent)
		if err != nil {
			return draft, err
		}
		draft.Parents = append(draft.Parents, cmp.Or(copies[parent], parent))
		steps = append(steps, git.Step{From: tree, To: commit.Tree})
	}
	changes, err := b.Mirror.Changes(ctx, steps...)
	if err != nil {
		return draft, err
	}
	nearest := 0
	// A file that differs from fewer than all parents is in one of them, so GitHub has it.
	differsFrom := map[string]int{}
	for i, fromParent := range changes {
		if len(fromParent) < len(changes[nearest]) {
			nearest = i
		}
		for _, change := range fromParent {
			differsFrom[change.Path]++
		}
	}
	draft.BaseTree = steps[nearest].From
	for _, change := range changes[nearest] {
		after := change.After
		file := github.FileChange{Path: change.Path, Mode: cmp.Or(after.Mode, change.Before.Mode), ID: after.ID}
		isNew := after.Exists() && after.ID != change.Before.ID && differsFrom[change.Path] == len(steps)
		if isNew && after.Mode != rewind.ModeSubmodule {
			file.Content = func() ([]byte, error) { return b.fileToSign(ctx, after.ID) }
		}
		draft.Changes = append(draft.Changes, file)
	}
	return draft, nil
}

func (b *Branch) fileToSign(ctx context.Context, id string) ([]byte, error) {
	content, err := b.Mirror.ReadBlob(ctx, id)
	if errors.Is(err, git.ErrTooLarge) {
		return nil, fault.Permanent("Tell the agent to leave it out, or to track it with Git LFS.",
			"the file is too large for a commit that GitHub signs")
	}
	return content, err
}
