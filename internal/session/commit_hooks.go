package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
)

// runCommitHooks has the repository's git hooks see the commit that is about to be made, and stores what they change.
// It returns the message as they left it, or their refusal.
func (s *session) runCommitHooks(ctx context.Context, tree, message string) (string, *task.Concern, error) {
	if s.workspace == nil {
		return message, nil, nil
	}
	parent, err := s.lastFinishedCommit(ctx)
	if err != nil {
		return message, nil, err
	}
	committed, err := s.branch.Mirror.TreeOf(ctx, parent)
	if err != nil || committed == tree && !s.task.Merging() {
		return message, nil, err
	}
	if enabled, err := s.workspace.Clone.HasCommitHooks(ctx); err != nil || !enabled {
		return message, nil, err
	}
	s.note(ctx, event.SessionInfo{InfoType: "commit", Message: "Running the repository's git hooks on the commit."})
	verdict, after, err := s.trialCommit(ctx, parent, message)
	// The pre-commit framework fails whenever a hook has fixed a file, and expects the commit to be tried again.
	if err == nil && verdict.Refused && after != tree {
		verdict, after, err = s.trialCommit(ctx, parent, message)
	}
	if err != nil || !verdict.Refused {
		return hookedMessage(message, verdict.Message), nil, err
	}
	subject, _, _ := strings.Cut(message, "\n")
	return "", &task.Concern{
		// The agent gets another go as long as it changes something.
		Key:     task.ConcernKey(after + subject),
		Problem: "The repository's git hooks refused the commit.",
		Advice: "Mend what they report, and do not switch them off. " +
			"The first line of your final message is the commit's subject.",
		Output:  s.mask(verdict.Output),
		Blocks:  true,
		Rejects: true,
	}, nil
}

// lastFinishedCommit returns the parent of the next commit, skipping the commits of interrupted attempts. No hook has
// seen their changes yet.
func (s *session) lastFinishedCommit(ctx context.Context) (string, error) {
	checkpoints, err := s.runner.Store.Checkpoints(ctx, s.task.ID)
	if err != nil {
		return "", err
	}
	t := s.task
	commit := t.Parent()
	if !slices.ContainsFunc(checkpoints, func(c store.Checkpoint) bool { return c.CommitSHA == commit }) {
		return commit, nil
	}
	// A merge of the base that came with an interrupted attempt has no checkpoint of its own.
	isUnfinished := func(commit string) bool {
		return commit != t.BaseSHA && commit != t.FollowedSHA &&
			!slices.ContainsFunc(t.Commits, func(c task.Commit) bool { return c.SHA == commit }) &&
			!s.branch.Mirror.IsAncestor(ctx, commit, t.Target())
	}
	for isUnfinished(commit) {
		commit, err = s.branch.Mirror.FirstParent(ctx, commit)
		if err != nil {
			return "", err
		}
	}
	return commit, nil
}

// trialCommit returns the hooks' verdict, and the tree that they leave.
func (s *session) trialCommit(ctx context.Context, parent, message string) (workspace.HookVerdict, string, error) {
	values, _ := s.shellValues()
	verdict, err := s.workspace.Clone.TryCommit(ctx, workspace.TrialCommit{
		Message: message, Parent: parent, Merged: s.mergedBase(), Env: slices.Concat(s.workspace.Env, values),
	})
	if err != nil {
		return verdict, "", fmt.Errorf("running the git hooks: %w", err)
	}
	if verdict.Refused {
		if err := s.concludeMerge(ctx, parent); err != nil {
			return verdict, "", err
		}
	}
	last, err := s.runner.Store.LastCheckpoint(ctx, s.task.ID)
	if err != nil {
		return verdict, "", err
	}
	snapshot, err := s.safeSnapshot(ctx, s.workspace.Clone.Snapshot)
	if err != nil {
		return verdict, "", fmt.Errorf("saving what the git hooks changed: %w", err)
	}
	// The changes count as the last turn's, so that rewinding that turn takes them back too.
	var progress store.Progress
	if err := s.addCheckpoint(ctx, &progress, snapshot, s.task.DiffBase(), max(last.Turn, 0)); err != nil {
		return verdict, "", err
	}
	return verdict, snapshot.Tree, s.save(ctx, progress)
}

// hookedMessage treats the lines that hooks wrote as the agent's own text, since the agent can edit hooks.
func hookedMessage(original, hooked string) string {
	if strings.TrimSpace(hooked) == "" {
		return original
	}
	known := strings.Split(original, "\n")
	lines := strings.Split(strings.ToValidUTF8(strings.ReplaceAll(hooked, "\x00", ""), "?"), "\n")
	for i, line := range lines {
		if !slices.Contains(known, line) {
			lines[i] = untrusted.Inert(untrusted.WithoutGitDirectives(line))
		}
	}
	return strings.Join(lines, "\n")
}
