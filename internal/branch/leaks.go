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
	// keyLines is how many unchanged lines are scanned around a change. That is enough to hold a whole private key.
	keyLines = 60
	// maxLookups limits the searches of the base in one scan. After that, a credential counts as new.
	maxLookups = 50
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

// String gives the location and the rule, such as ".env line 2 (github-pat)".
func (l Leak) String() string {
	location := untrusted.Line(l.Path, 200)
	if l.Path == "" {
		location = "the commit message"
	}
	if l.Line > 0 {
		location += fmt.Sprintf(" line %d", l.Line)
	}
	if l.Commit != "" {
		location += " of the earlier commit " + task.Short(l.Commit)
	}
	return location + " (" + l.Rule + ")"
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

// LeaksInWork scans what a commit of the tree, with the message, would add to the task's branch. Like LeaksInPush,
// it finds nothing in a repository that has secret scanning off.
func (b *Branch) LeaksInWork(ctx context.Context, t task.Task, tree, message string) ([]Leak, error) {
	if !b.Repo.Rules.Tools.SecretScanning {
		return nil, nil
	}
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
	if !b.Repo.Rules.Tools.SecretScanning {
		return nil, nil
	}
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
	// behindPointer gives the content of a Git LFS file, which is published too.
	behindPointer func(context.Context, git.Hunk) (git.Hunk, error)
}

func (b *Branch) newLeakScan(t task.Task) *leakScan {
	return &leakScan{
		mirror: b.Mirror, published: Published(t), isPublished: map[string]bool{},
		behindPointer: func(ctx context.Context, h git.Hunk) (git.Hunk, error) { return b.behindPointer(ctx, t.ID, h) },
	}
}

func (s *leakScan) scanCommit(ctx context.Context, commit git.LoggedCommit, earlier string) error {
	parents := commit.Parents
	if len(parents) == 0 {
		parents = s.published[:1]
	}
	// A file that a merge takes unchanged from another parent is not the task's.
	var differFromOthers [][]string
	for _, parent := range parents[1:] {
		changed, err := s.mirror.ChangedPaths(ctx, parent, commit.SHA)
		if err != nil {
			return err
		}
		differFromOthers = append(differFromOthers, changed)
	}
	err := s.mirror.EachHunk(ctx, parents[0], commit.SHA, keyLines, func(hunk git.Hunk) error {
		for _, changed := range differFromOthers {
			if !slices.Contains(changed, hunk.Path) {
				return nil
			}
		}
		return s.scanHunk(ctx, hunk, earlier)
	})
	if err != nil {
		return fmt.Errorf("scanning the changes for credentials: %w", err)
	}
	return s.scanHunk(ctx, git.Hunk{Line: 1, After: commit.Message}, earlier)
}

func (s *leakScan) scanHunk(ctx context.Context, hunk git.Hunk, earlier string) error {
	if err := ctx.Err(); err != nil || len(s.leaks) == maxLeaks {
		return err
	}
	hunk, err := s.behindPointer(ctx, hunk)
	if err != nil {
		return err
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
		// The pieces of a large hunk overlap, so the same leak can be found twice.
		if !slices.Contains(s.leaks, leak) {
			s.leaks = append(s.leaks, leak)
		}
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
