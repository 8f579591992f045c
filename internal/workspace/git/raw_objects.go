package git

import (
	"context"
	"fmt"
	"strings"
)

// RawCommit is a commit as git stores it.
type RawCommit struct {
	SHA, Tree, Message string
	Parents            []string
	Signed             bool
}

// ReadCommit returns a commit, with its message byte for byte.
func (m *Mirror) ReadCommit(ctx context.Context, sha string) (RawCommit, error) {
	found, err := m.read(ctx, sha)
	if err != nil {
		return RawCommit{}, fmt.Errorf("reading the commit %s: %w", sha, err)
	}
	header, message, _ := strings.Cut(string(found.content), "\n\n")
	commit := RawCommit{SHA: found.id, Message: message}
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			commit.Tree = value
		case "parent":
			commit.Parents = append(commit.Parents, value)
		case "gpgsig":
			commit.Signed = true
		}
	}
	return commit, nil
}

// ReadBlob returns a file's content, or ErrTooLarge.
func (m *Mirror) ReadBlob(ctx context.Context, id string) ([]byte, error) {
	found, err := m.read(ctx, id)
	return found.content, err
}
