package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// Import adds a pack's objects, after git has checked that each is well formed and complete.
func (m *Mirror) Import(ctx context.Context, pack []byte) error {
	if len(pack) == 0 {
		return nil
	}
	_, err := command{dir: m.dir, stdin: pack}.run(ctx, "unpack-objects", "-q", "--strict")
	return err
}

// TreeOf returns a commit's tree.
func (m *Mirror) TreeOf(ctx context.Context, commit string) (string, error) {
	tree, err := m.describe(ctx, commit+"^{tree}")
	if err != nil {
		return "", fmt.Errorf("finding the tree of %s: %w", commit, err)
	}
	return tree.id, nil
}

// FirstParent returns the commit that a commit builds on.
func (m *Mirror) FirstParent(ctx context.Context, commit string) (string, error) {
	parent, err := m.describe(ctx, commit+"^")
	if err != nil {
		return "", fmt.Errorf("finding the parent of %s: %w", commit, err)
	}
	return parent.id, nil
}

// Identity is a commit's author. With SigningKey, the file of a private SSH key, it also signs.
type Identity struct {
	Name, Email, SigningKey string
	// For, if set, is the author, and this identity is only the committer.
	For *Identity
}

func (i Identity) env() []string {
	author := cmp.Or(i.For, &i)
	return []string{
		"GIT_AUTHOR_NAME=" + author.Name, "GIT_AUTHOR_EMAIL=" + author.Email,
		"GIT_COMMITTER_NAME=" + i.Name, "GIT_COMMITTER_EMAIL=" + i.Email,
	}
}

// Commit makes a commit, and returns it with a pack that holds it alone.
func (m *Mirror) Commit(
	ctx context.Context, tree string, parents []string, author Identity, message string,
) (string, []byte, error) {
	c := command{dir: m.dir, stdin: []byte(message), env: author.env()}
	args := []string{"commit-tree", "--no-gpg-sign"}
	if author.SigningKey != "" {
		c.config = [][2]string{{"gpg.format", "ssh"}, {"user.signingKey", author.SigningKey}}
		args[1] = "--gpg-sign"
	}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	sha, err := c.run(ctx, append(args, tree)...)
	if err != nil {
		return "", nil, err
	}
	var pack bytes.Buffer
	_, err = command{dir: m.dir, stdin: []byte(sha + "\n"), stdout: &pack}.run(ctx, "pack-objects", "-q", "--stdout")
	return sha, pack.Bytes(), err
}

// Diff returns the patch between two trees. One that exceeds limit bytes is cut after a whole file.
func (m *Mirror) Diff(ctx context.Context, from, to string, limit int) (patch []byte, truncated bool, err error) {
	output := &CappedBuffer{Limit: limit}
	// A very large file is shown as binary, so that it does not crowd out the other files.
	config := [][2]string{{"core.bigFileThreshold", strconv.Itoa(limit / 4)}}
	err = m.compare(ctx, from, to, output, config, "-p", "-M", "--full-index", "--no-ext-diff", "--no-textconv")
	if !output.Overflowed {
		return output.Bytes, false, err
	}
	return output.Bytes[:bytes.LastIndex(output.Bytes, []byte("\ndiff --git "))+1], true, nil
}

// ChangedPaths lists the files that differ between two trees, a renamed one under both names.
func (m *Mirror) ChangedPaths(ctx context.Context, from, to string) ([]string, error) {
	var listing bytes.Buffer
	err := m.compare(ctx, from, to, &listing, nil, "-z", "--name-only", "--no-renames")
	return splitNUL(listing.String()), err
}

// PathsChangingLines lists the text files in which a line that matches an extended regular expression comes or goes.
func (m *Mirror) PathsChangingLines(ctx context.Context, from, to, pattern string) ([]string, error) {
	var listing bytes.Buffer
	config := [][2]string{{"core.bigFileThreshold", maxCountedFile}}
	err := m.compare(ctx, from, to, &listing, config, "-z", "--name-only", "--no-renames", "--no-textconv",
		"-G"+pattern)
	return splitNUL(listing.String()), err
}

// TouchedPaths lists the files that any commit after from, up to to, changes. Unlike ChangedPaths, it includes a change
// that a later commit undoes. A merge counts only for the files that it takes from neither parent.
func (m *Mirror) TouchedPaths(ctx context.Context, from, to string) ([]string, error) {
	var listing bytes.Buffer
	_, err := command{dir: m.dir, stdout: &listing}.run(ctx,
		"log", "--first-parent", "--diff-merges=combined", "--format=", "-z", "--name-only", "--no-renames",
		"--end-of-options", from+".."+to)
	return splitNUL(listing.String()), err
}

// Mentions reports whether a commit has the text in a file or in a file's path.
func (m *Mirror) Mentions(ctx context.Context, commit, text string) (bool, error) {
	paths, err := m.git(ctx, "ls-tree", "-r", "-z", "--name-only", commit)
	if err != nil || strings.Contains(paths, text) {
		return err == nil, err
	}
	// git grep matches line by line, so it only finds candidates. The text goes by stdin, where ps does not show it.
	longestLine := slices.MaxFunc(strings.Split(text, "\n"), func(a, b string) int { return len(a) - len(b) })
	grep := command{dir: m.dir, stdin: []byte(longestLine)}
	candidates, err := grep.run(ctx, "grep", "-l", "-z", "--fixed-strings", "-f", "-", commit)
	if ExitedWith(err, 1) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	files := m.Tree(ctx, commit)
	for _, name := range splitNUL(candidates) {
		content, _ := fs.ReadFile(files, strings.TrimPrefix(name, commit+":")) // A file too large to read is no proof.
		if bytes.Contains(content, []byte(text)) {
			return true, nil
		}
	}
	return false, files.Err()
}

// ErrTooLarge is what a full CappedBuffer returns.
var ErrTooLarge = errors.New("too large")

// CappedBuffer collects up to Limit bytes, and then fails.
type CappedBuffer struct {
	Limit      int
	Bytes      []byte
	Overflowed bool
}

func (b *CappedBuffer) Write(p []byte) (int, error) {
	if len(b.Bytes)+len(p) > b.Limit {
		b.Overflowed = true
		return 0, fmt.Errorf("%w: over %d MiB", ErrTooLarge, b.Limit>>20)
	}
	b.Bytes = append(b.Bytes, p...)
	return len(p), nil
}
