package branch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/secret/scan"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

const (
	maxLeaks = 10
	// maxLookups limits the searches of the base in one scan. After that, a credential counts as new.
	maxLookups = 50
	// maxScannedBinary is the size above which a binary file is judged by its path alone.
	maxScannedBinary = 256 << 10
)

// Leak is where a task adds what looks like a credential. It never holds the value.
type Leak struct {
	Rule string
	// Path is empty for a commit message, and Line is 0 for a whole file.
	Path string
	Line int
	// Commit is set if the credential is in a commit before the task's newest.
	Commit string
}

// String gives the place and the rule, such as ".env line 2 (github-pat)".
func (l Leak) String() string {
	place := untrusted.Line(l.Path, 200)
	if l.Path == "" {
		place = "the commit message"
	}
	if l.Line > 0 {
		place += fmt.Sprintf(" line %d", l.Line)
	}
	if l.Commit != "" {
		place += " of the earlier commit " + task.Short(l.Commit)
	}
	return place + " (" + l.Rule + ")"
}

// Reason describes the leak in a sentence.
func (l Leak) Reason() string { return "There may be a credential in " + l.String() + "." }

// HoldReasons tells a person why the leaks keep a commit from being pushed.
func HoldReasons(leaks []Leak) (reasons []string) {
	for _, leak := range leaks {
		reasons = append(reasons, leak.Reason())
	}
	return reasons
}

// LeaksInWork scans what a commit of the tree, with the message, would add to the task's branch.
func (b *Branch) LeaksInWork(ctx context.Context, t task.Task, tree, message string) ([]Leak, error) {
	s := b.newLeakScan(t)
	parents := []string{t.Parent()}
	if t.Merging() {
		parents = append(parents, t.TargetSHA)
	}
	err := s.scanCommit(ctx, git.LoggedCommit{SHA: tree, Parents: parents, Message: message}, "")
	return s.leaks, err
}

// LeaksInPush scans every commit that a push would carry, since a file that a later commit removes is still published.
// It leaves out the commits that a person has approved.
func (b *Branch) LeaksInPush(ctx context.Context, t task.Task) ([]Leak, error) {
	s := b.newLeakScan(t)
	known := s.published
	if t.ApprovedSHA != "" && b.Mirror.Has(ctx, t.ApprovedSHA) {
		known = append(slices.Clip(known), t.ApprovedSHA)
	}
	commits, err := b.Mirror.CommitsBeyond(ctx, t.HeadSHA, known)
	if err != nil {
		return nil, fmt.Errorf("listing the commits to push: %w", err)
	}
	for _, commit := range commits {
		earlier := commit.SHA
		if earlier == t.HeadSHA {
			earlier = ""
		}
		if err := s.scanCommit(ctx, commit, earlier); err != nil {
			return nil, err
		}
	}
	return s.leaks, nil
}

// Published returns the newest commits that the remote has of the task's base and of its branch. What they hold is not
// the task's to leak.
func Published(t task.Task) []string {
	return slices.Compact([]string{t.Target(), t.BaseSHA, t.Delivered()})
}

// leakScan collects the first leaks of one or more commits.
type leakScan struct {
	mirror    *git.Mirror
	published []string
	// isPublished has the answer for each value that was searched for.
	isPublished map[string]bool
	leaks       []Leak
}

func (b *Branch) newLeakScan(t task.Task) *leakScan {
	return &leakScan{mirror: b.Mirror, published: Published(t), isPublished: map[string]bool{}}
}

func (s *leakScan) scanCommit(ctx context.Context, commit git.LoggedCommit, earlier string) error {
	hunks, err := s.ownHunks(ctx, commit)
	if err != nil {
		return fmt.Errorf("reading the changes to scan for credentials: %w", err)
	}
	for _, hunk := range append(hunks, git.Hunk{Line: 1, After: commit.Message}) {
		if err := s.scanHunk(ctx, hunk, earlier); err != nil {
			return err
		}
	}
	return nil
}

// ownHunks returns what a commit adds. For a merge, it leaves out the files that come unchanged from another parent.
func (s *leakScan) ownHunks(ctx context.Context, commit git.LoggedCommit) ([]git.Hunk, error) {
	if len(commit.Parents) == 0 {
		return s.mirror.Hunks(ctx, s.published[0], commit.SHA)
	}
	hunks, err := s.mirror.Hunks(ctx, commit.Parents[0], commit.SHA)
	if err != nil {
		return nil, err
	}
	for _, parent := range commit.Parents[1:] {
		changed, err := s.mirror.ChangedPaths(ctx, parent, commit.SHA)
		if err != nil {
			return nil, err
		}
		hunks = slices.DeleteFunc(hunks, func(h git.Hunk) bool { return !slices.Contains(changed, h.Path) })
	}
	return hunks, nil
}

func (s *leakScan) scanHunk(ctx context.Context, hunk git.Hunk, earlier string) error {
	if err := ctx.Err(); err != nil || len(s.leaks) == maxLeaks {
		return err
	}
	if len(hunk.After) > maxScannedBinary && strings.Contains(hunk.After, "\x00") {
		hunk.After = ""
	}
	matches := scan.Text(hunk.Path, hunk.After)
	for _, match := range matches {
		isNew, err := s.isNew(ctx, hunk, match)
		if err != nil {
			return fmt.Errorf("searching the base for a credential: %w", err)
		}
		if !isNew || len(s.leaks) == maxLeaks {
			continue
		}
		leak := Leak{Rule: match.Rule, Path: scan.Mask(hunk.Path), Commit: earlier}
		if match.Line > 0 {
			leak.Line = hunk.Line + match.Line - 1
		}
		s.leaks = append(s.leaks, leak)
	}
	return nil
}

func (s *leakScan) isNew(ctx context.Context, hunk git.Hunk, match scan.Match) (bool, error) {
	if match.Value == "" { // The whole file is the credential, and it has changed.
		return true, nil
	}
	if strings.Contains(hunk.Before, match.Value) {
		return false, nil
	}
	published, asked := s.isPublished[match.Value]
	if asked || len(s.isPublished) == maxLookups || len(s.leaks) == maxLeaks {
		return !published, nil
	}
	published, err := s.mirror.AnyMentions(ctx, s.published, match.Value)
	s.isPublished[match.Value] = published
	return !published, err
}
