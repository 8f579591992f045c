package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// readableMark is a file in a mirror whose files anyone may read.
const readableMark = "handoff-readable"

// makeReadable opens a mirror to containers' users, once. An earlier version may have written it under a strict umask.
// The directory of mirrors still keeps the host's other users out.
func (m *Mirror) makeReadable() error {
	mark := filepath.Join(m.dir, readableMark)
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	err := filepath.WalkDir(m.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = shareFile(path, entry)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Git has just removed it.
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o600)
}

func shareFile(path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.Chmod(path, info.Mode()|0o055)
	case info.Mode().IsRegular():
		return os.Chmod(path, info.Mode()|0o044)
	}
	return nil
}
