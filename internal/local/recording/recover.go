package recording

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// replacedLog names the step log of everything that Restore has overwritten or deleted in the directory. It is stored
// like a session's log, with one step for each Restore. A step's Seq is its time in nanoseconds.
const replacedLog = "replaced"

// noteReplaced logs the files that the changes will overwrite or delete. It runs before the changes, so that a crash
// partway through loses no file.
func (s *Store) noteReplaced(changes []rewind.Change) error {
	step := Step{Seq: time.Now().UnixNano()}
	for _, change := range changes {
		if change.Before.Exists() {
			step.Changes = append(step.Changes, rewind.Change{Path: change.Path, Before: change.Before})
		}
	}
	if len(step.Changes) == 0 {
		return nil
	}
	return s.Append(replacedLog, step)
}

// Recover creates a folder with a copy of every file that Restore has overwritten or deleted, and returns the copies'
// paths. Each Restore gets a subfolder, named by its number and time.
func (s *Store) Recover(ctx context.Context, folder string) (paths []string, _ error) {
	steps, err := s.Steps(replacedLog)
	if err != nil {
		return nil, err
	}
	if len(steps) == 0 {
		return nil, fmt.Errorf("no rewind has replaced a file in %s within HANDOFF_REWIND_DAYS", s.work)
	}
	var copies []rewind.Change
	var ids []string
	for i, step := range steps {
		name := fmt.Sprintf("%03d-%s", i+1, time.Unix(0, step.Seq).Format("2006-01-02-150405"))
		for _, change := range step.Changes {
			copies = append(copies, rewind.Change{Path: path.Join(name, change.Path), After: change.Before})
			ids = append(ids, change.Before.ID)
			paths = append(paths, filepath.Join(folder, name, change.Path))
		}
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		return nil, fmt.Errorf("%w; name a new folder", err)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return paths, s.read(ctx, ids, func(i int, content []byte) error { return put(root, copies[i], content) })
}
