package recording

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// Restore applies a plan's changes one path at a time. It returns the changes that it made, even after an error.
// Recover can bring back whatever it replaced.
func (s *Store) Restore(ctx context.Context, changes []rewind.Change) (made []rewind.Change, _ error) {
	root, err := os.OpenRoot(s.work)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var deletions, writes []rewind.Change
	var ids, replaced []string
	for _, change := range changes {
		if change.Before.Exists() {
			replaced = append(replaced, change.Before.ID)
		}
		if change.After.Exists() {
			writes = append(writes, change)
			ids = append(ids, change.After.ID)
		} else {
			deletions = append(deletions, change)
		}
	}
	// Read all contents first, so that a damaged store is found before any file is touched.
	if err := s.read(ctx, slices.Concat(ids, replaced), func(int, []byte) error { return nil }); err != nil {
		return nil, err
	}
	if err := s.noteReplaced(changes); err != nil {
		return nil, err
	}
	for _, change := range deletions {
		if err := s.requireUnchanged(change); err != nil {
			return made, err
		}
		if err := root.Remove(change.Path); err != nil {
			return made, err
		}
		made = append(made, change)
	}
	err = s.read(ctx, ids, func(i int, content []byte) error {
		if err := s.requireUnchanged(writes[i]); err != nil {
			return err
		}
		if err := put(root, writes[i], content); err != nil {
			return fmt.Errorf("restoring %q: %w", writes[i].Path, err)
		}
		made = append(made, writes[i])
		return nil
	})
	for _, change := range deletions { // Remove the folders that are now empty.
		for dir := path.Dir(change.Path); dir != "."; dir = path.Dir(dir) {
			if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
				break
			}
		}
	}
	return made, err
}

// requireUnchanged fails if the file was edited after the plan was made, because the store has no copy of that edit.
func (s *Store) requireUnchanged(change rewind.Change) error {
	if !disk(s.work).At(change.Path).Same(change.Before) {
		return fmt.Errorf("%q changed meanwhile", change.Path)
	}
	return nil
}

// put writes a temporary file and renames it over the path, so that a full disk leaves the old file intact.
func put(root *os.Root, change rewind.Change, content []byte) error {
	dir := path.Dir(change.Path)
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	temporary := path.Join(dir, ".handoff-"+uuid.NewString())
	defer func() { _ = root.Remove(temporary) }() // After a successful rename there is nothing to remove.
	if err := createFile(root, temporary, change.After.Mode, content); err != nil {
		return err
	}
	removeEmpty(root, change.Path)
	return root.Rename(temporary, change.Path)
}

// createFile creates a symlink or a regular file, according to a mode in git's octal notation.
func createFile(root *os.Root, name, gitMode string, content []byte) error {
	if gitMode == rewind.ModeSymlink {
		return root.Symlink(string(content), name)
	}
	mode, err := strconv.ParseUint(gitMode, 8, 32)
	if err != nil {
		return fmt.Errorf("reading the recorded mode: %w", err)
	}
	if err := root.WriteFile(name, content, 0o600); err != nil {
		return err
	}
	return root.Chmod(name, fs.FileMode(mode).Perm())
}

// removeEmpty removes a folder that holds nothing but folders. It ignores errors, because the rename that
// follows reports them.
func removeEmpty(root *os.Root, name string) {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	if dir, err := root.Open(name); err == nil {
		children, _ := dir.Readdirnames(0)
		_ = dir.Close()
		for _, child := range children {
			removeEmpty(root, path.Join(name, child))
		}
	}
	_ = root.Remove(name)
}

// Diff returns a plan's changes as a patch.
func (s *Store) Diff(ctx context.Context, changes []rewind.Change) (string, error) {
	return s.diff(ctx, changes, "-p")
}

// CountLines returns how many lines the changes add and remove. A binary file has none, nor has one too large to store.
func (s *Store) CountLines(ctx context.Context, changes []rewind.Change) (added, removed int, _ error) {
	stored := slices.DeleteFunc(slices.Clone(changes),
		func(c rewind.Change) bool { return max(c.Before.Size, c.After.Size) > rewind.MaxFileBytes })
	counts, err := s.diff(ctx, stored, "--numstat")
	for line := range strings.Lines(counts) {
		var plus, minus int
		_, _ = fmt.Sscan(line, &plus, &minus) // A binary file has dashes.
		added += plus
		removed += minus
	}
	return added, removed, err
}

func (s *Store) diff(ctx context.Context, changes []rewind.Change, format string) (string, error) {
	var before, after strings.Builder
	for _, change := range changes {
		for list, entry := range map[*strings.Builder]rewind.Entry{&before: change.Before, &after: change.After} {
			if entry.Exists() {
				fmt.Fprintf(list, "%s %s\t%s\x00", entry.Mode, entry.ID, change.Path)
			}
		}
	}
	from, errFrom := s.tree(ctx, before.String())
	to, errTo := s.tree(ctx, after.String())
	if err := errors.Join(errFrom, errTo); err != nil {
		return "", err
	}
	return output(s.git(ctx, nil, "-c", "core.quotePath=false", "diff-tree", "-r", format, "--no-renames", from, to))
}

// tree writes a git tree from entries in the format of `git update-index --index-info`, and returns its ID.
func (s *Store) tree(ctx context.Context, entries string) (id string, err error) {
	index := s.path("index-" + uuid.NewString())
	defer os.Remove(index)
	for _, args := range [][]string{{"update-index", "-z", "--index-info"}, {"write-tree"}} {
		cmd := s.git(ctx, strings.NewReader(entries), args...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+index)
		id, err = output(cmd)
		if err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(id), nil
}
