package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Work is the uncommitted files and unpushed commits of a checkout.
type Work struct {
	// Files are the changed or untracked files that git does not ignore.
	Files   []string
	Commits int
	// Nested are untracked repositories, whose files a commit cannot hold.
	Nested     []string
	conflicted bool
}

// Exists reports whether there is anything to carry.
func (w Work) Exists() bool { return len(w.Files) > 0 || w.Commits > 0 }

// LocalWork compares the checkout with the given branches of a remote.
func (c Checkout) LocalWork(ctx context.Context, remote string, tips Tips) (w Work, err error) {
	status, err := c.git(ctx, nil, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
		"--ignore-submodules=dirty")
	if err != nil {
		return w, err
	}
	for _, entry := range strings.FieldsFunc(status, func(r rune) bool { return r == 0 }) {
		state := entry[:2]
		path := entry[3:]
		w.conflicted = w.conflicted || strings.Contains(state, "U") || state == "AA" || state == "DD"
		if strings.HasSuffix(path, "/") {
			w.Nested = append(w.Nested, path)
		} else {
			w.Files = append(w.Files, path)
		}
	}
	if c.Head == "" {
		return w, nil
	}
	args := []string{"rev-list", "--count", "--ignore-missing", c.Head, "--not"}
	for branch, commit := range tips {
		// If the remote's tip has not been fetched yet, compare with the last fetched commit instead.
		if c.lookUp(ctx, "cat-file", "-t", commit) == "" {
			commit = trackingRef(remote, branch)
		}
		args = append(args, commit)
	}
	count, err := c.git(ctx, nil, append(args, "--")...)
	if err != nil {
		return w, err
	}
	w.Commits, err = strconv.Atoi(count)
	return w, err
}

// Snapshot returns a commit of the work tree as it is now. It adds objects to the repository, and changes nothing else.
func (c Checkout) Snapshot(ctx context.Context, w Work) (string, error) {
	switch {
	case c.Head == "":
		return "", errors.New("this branch has no commit to build on; commit first, or give --no-carry")
	case w.conflicted:
		return "", errors.New("some files have unresolved conflicts; resolve them first, or give --no-carry")
	case len(w.Files) == 0:
		return c.Head, nil
	}
	tree, err := c.writeTree(ctx, w.Nested)
	if err != nil || tree == c.lookUp(ctx, "rev-parse", c.Head+"^{tree}") {
		return c.Head, err
	}
	var identity []string
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if c.lookUp(ctx, "var", role+"_IDENT") == "" {
			identity = append(identity, role+"_NAME=Handoff", role+"_EMAIL=handoff@handoff.invalid")
		}
	}
	args := []string{"commit-tree", tree, "-p", c.Head, "-m", "Carry uncommitted work to the agent"}
	if c.lookUp(ctx, "config", "--bool", "commit.gpgSign") == "true" {
		args = append(args, "-S") // commit-tree does not read the setting.
	}
	return c.git(ctx, identity, args...)
}

// writeTree stages every file in a copy of the index, and returns the tree. Unlike an empty index, a copy records which
// files are unchanged, which ignored files were added by force, and which a sparse checkout leaves out.
func (c Checkout) writeTree(ctx context.Context, excluded []string) (string, error) {
	index, err := c.git(ctx, nil, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "handoff-carry-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	temporary := filepath.Join(dir, "index")
	if err := copyWithTime(index, temporary); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("copying the index: %w", err)
	}
	env := []string{"GIT_INDEX_FILE=" + temporary}
	add := []string{"add", "--all", "--", "."}
	for _, path := range excluded {
		add = append(add, ":(exclude,literal)"+strings.TrimSuffix(path, "/"))
	}
	if _, err := c.git(ctx, env, add...); err != nil {
		return "", err
	}
	return c.git(ctx, env, "write-tree")
}

// copyWithTime copies a file with its modification time. Git needs the index's time to detect a file that changed just
// as the index was written.
func copyWithTime(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// CreateBranch pushes a commit to a branch that the remote must not have yet.
func (c Checkout) CreateBranch(ctx context.Context, remote, branch, commit string) error {
	return c.moveBranch(ctx, remote, branch, "", commit)
}

// DeleteBranch undoes CreateBranch, unless someone has pushed to the branch since.
func (c Checkout) DeleteBranch(ctx context.Context, remote, branch, commit string) error {
	return c.moveBranch(ctx, remote, branch, commit, "")
}

// moveBranch moves a remote branch to a commit, only if it is now at from. "" means that the branch does not exist.
func (c Checkout) moveBranch(ctx context.Context, remote, branch, from, to string) error {
	ref := "refs/heads/" + branch
	_, err := c.git(ctx, nil, "push", "--quiet", "--no-follow-tags", "--force-with-lease="+ref+":"+from, "--", remote,
		to+":"+ref)
	return err
}
