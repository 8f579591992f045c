package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// junkPatterns match the names of files and directories that tools leave behind, and that nobody means to commit.
var junkPatterns = []string{
	"node_modules", "bower_components", "__pycache__", ".venv", "site-packages", "*.egg-info", ".tox", ".gradle",
	".pytest_cache", ".mypy_cache", ".ruff_cache", ".nyc_output", ".parcel-cache", ".terraform", ".coverage",
	"nohup.out", "npm-debug.log", "yarn-error.log", ".DS_Store", "*.pyc", "*.orig", "*.rej", ".*.swp",
}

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
	changed, err := s.branch.Mirror.ChangedPaths(ctx, s.task.DiffBase(), tree)
	if err != nil {
		return nil, err
	}
	var marked []string
	if len(review.Marked) == 0 { // Otherwise the agent is told of them with the operation.
		marked, err = s.branch.Marked(ctx, s.task, s.task.WorkBase(), tree)
		if err != nil {
			return nil, err
		}
	}
	finished, err := s.lastFinishedCommit(ctx)
	if err != nil {
		return nil, err
	}
	// What an interrupted attempt did to the history is no longer known.
	if review.Operation == "" && (finished != s.task.Parent() || lacksCommit(ctx, s.workspace, finished)) {
		dropped, err := s.branch.DroppedWithMerges(ctx, s.task, finished, tree)
		if err != nil {
			return nil, fmt.Errorf("looking for work that a rebase dropped: %w", err)
		}
		concerns = append(concerns, droppedConcerns(dropped, s.mask)...)
	}
	base := s.branch.Mirror.Tree(ctx, s.task.DiffBase())
	files := s.branch.Mirror.Tree(ctx, tree)
	lostEdits := slices.DeleteFunc(slices.Clone(review.EditedLeftovers),
		func(name string) bool { return junkIn(name) != "" || exists(files, name) })
	concerns = slices.Concat(concerns,
		about(marked, "These files have new conflict markers: %s.",
			"Resolve each conflict, unless the markers belong in your change."),
		about(addedJunk(changed, base), "These look like output that tools left behind: %s.",
			"Delete them or have git ignore them, unless they belong in your change."),
		about(review.EditedPointers, "These Git LFS files have a pointer's text in place of their real content: %s.",
			"You edited the pointer, not the file. Delete each, get the real file with `git checkout COMMIT -- FILE` "+
				"from a commit before your edit, and edit that."),
		about(review.TooLarge, "These files are over 100 MiB, which GitHub refuses, so the commit lacks them: %s.",
			"Delete them, make them smaller, or track them with Git LFS."),
		about(review.Unreadable, "Git cannot add these files, so the commit lacks their changes: %s.",
			"Run `git add` on them to see why, and mend or delete them."),
		about(review.Worktrees, "These are linked worktrees, so the commit lacks what is in them: %s.",
			"Merge the work that you need, then run `git worktree remove`."),
		about(lostEdits, "These files changed, but the commit lacks them, because the setup steps made them: %s.",
			"If your edits belong in your change, make sure that they are still there, and run `git add -f` on them."),
	)
	for i := range concerns {
		concerns[i].Problem = s.mask(concerns[i].Problem)
	}
	return concerns, errors.Join(base.Err(), files.Err())
}

// lacksCommit reports whether the agent's HEAD may lack a commit, as it does after a rebase.
func lacksCommit(ctx context.Context, w *environment.Ready, commit string) bool {
	if w == nil {
		return false
	}
	isAncestor := sandbox.Command{Args: []string{"git", "merge-base", "--is-ancestor", commit, "HEAD"}}
	exit, err := w.Run(ctx, isAncestor, io.Discard)
	return err != nil || exit.Code != 0
}

// droppedConcerns returns one concern about the changes that were lost with merge commits, or none.
func droppedConcerns(dropped []branch.Dropped, mask func(string) string) []task.Concern {
	var paths []string
	var output strings.Builder
	for _, file := range dropped {
		paths = append(paths, file.Path)
		fmt.Fprintf(&output, "%s, in %s:\n%s\n", file.Path, task.Short(file.Merge), strings.Join(file.Lines, "\n"))
	}
	concerns := about(slices.Compact(paths), "Changes that a merge commit of the branch made are gone from: %s.",
		"A rebase drops merge commits, with their edits. Make these changes again, unless you meant to undo them.")
	for i := range concerns {
		concerns[i].Output = untrusted.Clip(mask(output.String()), 8000)
	}
	return concerns
}

// abandonedMerge returns a concern if the agent was given conflicts, aborted the merge, and still conflicts with the
// base. It is only for the reviewer, since the agent knows.
func (s *session) abandonedMerge(ctx context.Context, tree string) ([]task.Concern, error) {
	if !s.task.Unresolved() || s.task.Merging() || !s.task.Behind {
		return nil, nil
	}
	conflicts, err := s.branch.ConflictsWithBase(ctx, s.task, tree)
	return about(conflicts, "The base was not merged, and the branch still conflicts with it in %s.", ""), err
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
			concern.Problem += " These files have conflict markers: " + listed(review.Marked) + "."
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
	for _, concern := range about(review.LocalSubmodules,
		"These submodules are at commits that exist only in the sandbox, which nobody could check out: %s.",
		"Check out a commit that the submodule's own repository has.") {
		concern.Blocks = true
		concern.Rejects = true
		concerns = append(concerns, concern)
	}
	return concerns
}

// about returns one concern about the paths, or none if there are none.
func about(paths []string, problem, advice string) []task.Concern {
	if len(paths) == 0 {
		return nil
	}
	problem = fmt.Sprintf(problem, listed(paths))
	return []task.Concern{{Key: keyOf(problem), Problem: problem, Advice: advice}}
}

func keyOf(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func listed(paths []string) string { return untrusted.Line(strings.Join(paths, ", "), 1000) }

// addedJunk returns the junk among the changed paths, unless the base has it too.
func addedJunk(changed []string, base fs.FS) (junk []string) {
	for _, name := range changed {
		if found := junkIn(name); found != "" {
			junk = append(junk, found)
		}
	}
	return slices.DeleteFunc(slices.Compact(junk), func(name string) bool { return exists(base, name) })
}

// junkIn returns the start of a path up to its first part that is junk, or "" if none is. Tests' data may be anything.
func junkIn(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if slices.Contains([]string{"testdata", "fixtures", "__fixtures__"}, part) {
			return ""
		}
		for _, pattern := range junkPatterns {
			if matches, _ := path.Match(pattern, part); matches {
				return strings.Join(parts[:i+1], "/")
			}
		}
	}
	return ""
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return !errors.Is(err, fs.ErrNotExist)
}
