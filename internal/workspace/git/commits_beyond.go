package git

import (
	"context"
	"strings"
)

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
