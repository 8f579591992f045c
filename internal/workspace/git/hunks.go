package git

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Hunk is a changed part of a file, with enough unchanged lines on both sides to hold a whole private key.
type Hunk struct {
	Path string
	// Line is where After starts in the new file.
	Line          int
	Before, After string
}

// Hunks returns the parts of files to which one tree adds lines, binary files included.
func (m *Mirror) Hunks(ctx context.Context, from, to string) ([]Hunk, error) {
	patch := &CappedBuffer{Limit: maxScannedDiff}
	err := m.compare(ctx, from, to, patch, nil, "-p", "-M", "-D", "-U60", "--text", "--no-ext-diff", "--no-textconv")
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(patch.Bytes))
	if err != nil {
		return nil, fmt.Errorf("reading the changes from %s to %s: %w", from, to, err)
	}
	var hunks []Hunk
	for _, file := range files {
		for _, fragment := range file.TextFragments {
			if fragment.LinesAdded > 0 {
				hunks = append(hunks, hunkOf(file, fragment))
			}
		}
	}
	return hunks, nil
}

func hunkOf(file *gitdiff.File, fragment *gitdiff.TextFragment) Hunk {
	var before, after strings.Builder
	for _, line := range fragment.Lines {
		if line.Old() {
			before.WriteString(line.Line)
		}
		if line.New() {
			after.WriteString(line.Line)
		}
	}
	return Hunk{
		Path:   file.NewName,
		Line:   int(fragment.NewPosition),
		Before: before.String(),
		After:  after.String(),
	}
}

// LoggedCommit is a commit as git log shows it.
type LoggedCommit struct {
	SHA, Message string
	Parents      []string
}

// CommitsBeyond lists a commit and its ancestors, newest first, less the known commits and their ancestors.
func (m *Mirror) CommitsBeyond(ctx context.Context, commit string, known []string) ([]LoggedCommit, error) {
	args := []string{"log", "-z", "--format=%H %P%n%B", "--end-of-options", commit}
	for _, sha := range known {
		args = append(args, "^"+sha)
	}
	listing, err := m.git(ctx, args...)
	if err != nil {
		return nil, err
	}
	var commits []LoggedCommit
	for _, entry := range splitNUL(listing) {
		header, message, _ := strings.Cut(entry, "\n")
		ids := strings.Fields(header)
		commits = append(commits, LoggedCommit{SHA: ids[0], Parents: ids[1:], Message: message})
	}
	return commits, nil
}
