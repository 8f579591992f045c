package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// Step is a change from one tree to another.
type Step struct{ From, To string }

// Changes returns what each step changes.
func (m *Mirror) Changes(ctx context.Context, steps ...Step) ([][]rewind.Change, error) {
	var raw strings.Builder
	counts := make([]int, len(steps))
	for i, step := range steps {
		before := raw.Len()
		if err := m.compare(ctx, step.From, step.To, &raw, nil, "--raw", "-z", "--no-renames"); err != nil {
			return nil, err
		}
		counts[i] = strings.Count(raw.String()[before:], "\x00") / 2 // Each change is ":MODES IDS STATUS\0PATH\0".
	}
	all, err := rewind.Parse(raw.String(), func(ids string) (string, error) { return m.batchCheck(ctx, ids) })
	if err != nil {
		return nil, err
	}
	changes := make([][]rewind.Change, len(steps))
	for i, count := range counts {
		changes[i] = all[:count:count]
		all = all[count:]
	}
	return changes, nil
}

// Up to fewObjects, querying a running git one by one is faster than starting another.
const fewObjects = 16

// batchCheck is `git cat-file --batch-check`.
func (m *Mirror) batchCheck(ctx context.Context, ids string) (string, error) {
	if strings.Count(ids, "\n") > fewObjects {
		return command{dir: m.dir, stdin: []byte(ids)}.run(ctx, "cat-file", "--batch-check", "--buffer")
	}
	var answers strings.Builder
	for id := range strings.FieldsSeq(ids) {
		switch found, err := m.describe(ctx, id); {
		case errors.Is(err, fs.ErrNotExist):
			fmt.Fprintln(&answers, id, "missing")
		case err != nil:
			return "", err
		default:
			fmt.Fprintln(&answers, id, found.kind, found.size)
		}
	}
	return answers.String(), nil
}

// HasAll reports whether the mirror holds every one of the objects.
func (m *Mirror) HasAll(ctx context.Context, ids []string) bool {
	answers, err := m.batchCheck(ctx, strings.Join(ids, "\n"))
	return err == nil && !strings.Contains(answers, " missing")
}

// Files lists a tree, without sizes.
func (m *Mirror) Files(ctx context.Context, tree string) (rewind.Tree, error) {
	var listing bytes.Buffer
	_, err := command{dir: m.dir, stdout: &listing}.run(ctx, "ls-tree", "-r", "-z", tree)
	files := rewind.Tree{}
	for line := range strings.SplitSeq(listing.String(), "\x00") {
		header, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); len(fields) == 3 {
			files[path] = rewind.Entry{Mode: fields[0], ID: fields[2]}
		}
	}
	return files, err
}

// Edit returns the tree that the changes make of another.
func (m *Mirror) Edit(ctx context.Context, tree string, changes []rewind.Change) (string, error) {
	if len(changes) == 0 {
		return tree, nil
	}
	dir, err := os.MkdirTemp("", "handoff-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	// Deletions first, since a folder may become a file.
	var deleted, written []byte
	for _, change := range changes {
		if change.After.Exists() {
			written = fmt.Appendf(written, "%s %s\t%s\x00", change.After.Mode, change.After.ID, change.Path)
		} else {
			deleted = fmt.Appendf(deleted, "0 %040d\t%s\x00", 0, change.Path)
		}
	}
	c := command{
		dir:   m.dir,
		env:   []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")},
		stdin: append(deleted, written...),
	}
	if _, err := c.run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := c.run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return c.run(ctx, "write-tree")
}

// Pack returns the objects that one tree adds to another.
func (m *Mirror) Pack(ctx context.Context, step Step) ([]byte, error) {
	return m.PackCommits(ctx, step.To, []string{step.From})
}

// PackCommits returns the objects that a commit or a tree needs, less those of the known commits and trees.
func (m *Mirror) PackCommits(ctx context.Context, commit string, known []string) ([]byte, error) {
	var pack bytes.Buffer
	c := command{dir: m.dir, stdin: []byte(commit + "\n^" + strings.Join(known, "\n^") + "\n"), stdout: &pack}
	_, err := c.run(ctx, "pack-objects", "--revs", "--stdout", "-q", "--window=0")
	return pack.Bytes(), err
}
