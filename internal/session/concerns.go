package session

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
)

// concerns lists what the agent should put right before tree is committed.
func (s *session) concerns(ctx context.Context, tree string, review workspace.Review) ([]task.Concern, error) {
	concerns := positionConcerns(review, s.task.HeadRef)
	for _, ref := range review.SideWork[:min(len(review.SideWork), 10)] {
		concerns = append(concerns, task.Concern{
			Key:     "side work " + task.Short(ref.Commit),
			Problem: untrusted.Line(ref.Name, 100) + " has work that is not in the files, so the commit lacks it.",
			Advice:  "Apply or merge it if it belongs in your change. Otherwise delete it.",
		})
	}
	// The agent is told of the markers in unmerged files with the operation.
	inFiles, err := s.branch.Concerns(ctx, s.task, tree, len(review.Marked) == 0)
	if err != nil {
		return nil, err
	}
	files := s.branch.Mirror.Tree(ctx, tree)
	lostEdits := slices.DeleteFunc(slices.Clone(review.EditedLeftovers),
		func(name string) bool { return branch.JunkIn(name) != "" || branch.Exists(files, name) })
	concerns = slices.Concat(concerns, inFiles,
		task.ConcernAbout(review.TooLarge,
			"These files are over 100 MiB, which GitHub refuses, so the commit lacks them: %s.",
			"Delete them, make them smaller, or track them with Git LFS."),
		task.ConcernAbout(review.Unreadable, "Git cannot add these files, so the commit lacks their changes: %s.",
			"Run `git add` on them to see why, and mend or delete them."),
		task.ConcernAbout(review.Worktrees, "These are linked worktrees, so the commit lacks what is in them: %s.",
			"Merge the work that you need, then run `git worktree remove`."),
		task.ConcernAbout(lostEdits,
			"These files changed, but the commit lacks them, because the setup steps made them: %s.",
			"If your edits belong in your change, make sure that they are still there, and run `git add -f` on them."),
	)
	for i := range concerns {
		concerns[i].Problem = s.mask(concerns[i].Problem)
		concerns[i].Output = untrusted.Clip(s.mask(concerns[i].Output), 8000)
	}
	return concerns, files.Err()
}

// abandonedMerge returns a concern if the agent was given conflicts, aborted the merge, and still conflicts with the
// base. It is only for the reviewer, since the agent knows.
func (s *session) abandonedMerge(ctx context.Context, tree string) ([]task.Concern, error) {
	if !s.task.Unresolved() || s.task.Merging() || !s.task.Behind {
		return nil, nil
	}
	conflicts, err := s.branch.ConflictsWithBase(ctx, s.task, tree)
	const problem = "The base was not merged, and the branch still conflicts with it in %s."
	return task.ConcernAbout(conflicts, problem, ""), err
}

// positionConcerns lists the reasons why the files may not be the agent's finished work.
func positionConcerns(review workspace.Review, branch string) (concerns []task.Concern) {
	if review.Operation != "" && (!review.MergesBase || len(review.Marked) > 0) {
		concern := task.Concern{
			Key:     "operation " + review.Operation,
			Problem: "A git " + untrusted.Line(review.Operation, 20) + " is still in progress.",
			Advice:  "Finish it or abort it. `git status` says how.",
			Blocks:  !review.CommitConcludes() || len(review.Marked) > 0,
		}
		if review.Operation == workspace.UnmergedPaths {
			concern.Problem = "Git has unmerged paths."
			concern.Advice = "Resolve each conflict, and run `git add` on its file."
		}
		if len(review.Marked) > 0 {
			concern.Problem += " These files have conflict markers: " + task.Listed(review.Marked) + "."
		}
		concerns = append(concerns, concern)
	} else if review.Astray {
		concerns = append(concerns, task.Concern{
			Key:     "astray",
			Problem: "HEAD lacks commits of the task's branch or of its base, so committing would undo them.",
			Advice: "Bring your work onto " + branch + ", on top of those commits. " +
				"To undo a commit on purpose, use `git revert`.",
			Blocks: true,
		})
	}
	for _, concern := range task.ConcernAbout(review.LocalSubmodules,
		"These submodules are at commits that exist only in the sandbox, which nobody could check out: %s.",
		"Check out a commit that the submodule's own repository has.") {
		concern.Blocks = true
		concern.Rejects = true
		concerns = append(concerns, concern)
	}
	return concerns
}
