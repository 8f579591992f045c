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

// Restore makes a plan's changes path by path, and returns those that it made, even after an error.
// Recover brings back whatever it replaces.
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
	// A damaged store must show before any file is touched.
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
	for _, change := range deletions { // Folders that are now empty go too.
		for dir := path.Dir(change.Path); dir != "."; dir = path.Dir(dir) {
			if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
				break
			}
		}
	}
	return made, err
}

// requireUnchanged protects an edit made since the plan, of which the store has no copy.
func (s *Store) requireUnchanged(change rewind.Change) error {
	if !disk(s.work).At(change.Path).Same(change.Before) {
		return fmt.Errorf("%q changed meanwhile", change.Path)
	}
	return nil
}

// put renames a whole file into place, so that a full disk leaves the old one.
func put(root *os.Root, change rewind.Change, content []byte) error {
	dir := path.Dir(change.Path)
	err := root.MkdirAll(dir, 0o777)
	if err != nil {
		return err
	}
	temporary := path.Join(dir, ".handoff-"+uuid.NewString())
	if change.After.Mode == rewind.ModeSymlink {
		err = root.Symlink(string(content), temporary)
	} else if err = root.WriteFile(temporary, content, 0o600); err == nil {
		mode, malformed := strconv.ParseUint(change.After.Mode, 8, 32)
		err = errors.Join(malformed, root.Chmod(temporary, fs.FileMode(mode).Perm()))
	}
	if err == nil {
		removeEmpty(root, change.Path)
		err = root.Rename(temporary, change.Path)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}

// removeEmpty removes a folder that holds nothing but folders. If it stays, the rename reports it.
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
	return output(s.git(ctx, nil, "-c", "core.quotePath=false", "diff-tree", "-p", "--no-renames", from, to))
}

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
