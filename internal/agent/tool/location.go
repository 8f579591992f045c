package tool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// sniffBytes is how much of a file's start decides whether it is text.
const sniffBytes = 8 << 10

// location is a path that the file tools may use.
type location struct {
	// dir is one of the allowed directories. rel is the path inside dir, with its symlinks resolved.
	dir, rel string
	// name is the path to show to the model: relative if it is inside Root, and otherwise absolute.
	name string
}

// locate resolves a path from the model, which need not exist yet.
func (l *Local) locate(path string) (location, error) {
	if path == "" {
		return location{}, missing("path")
	}
	if len(path) > 4096 {
		return location{}, errors.New("the path is too long")
	}
	abs := followLinks(Absolute(l.opts.Root, path))
	for _, dir := range l.dirs {
		rel, ok := Within(dir, abs)
		if !ok {
			continue
		}
		if dir == l.opts.Root {
			return location{dir: dir, rel: rel, name: rel}, nil
		}
		return location{dir: dir, rel: rel, name: abs}, nil
	}
	return location{}, fmt.Errorf("%s is outside the working directory %s, or links to a path that is",
		path, l.opts.Root)
}

// followLinks resolves the symlinks in as much of an absolute path as exists.
func followLinks(abs string) string {
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	}
	parent := filepath.Dir(abs)
	if parent == abs {
		return abs
	}
	return filepath.Join(followLinks(parent), filepath.Base(abs))
}

// open opens a regular file or a directory. With O_CREATE it also creates missing parent directories. os.Root keeps it
// inside dir despite symlinks that locate could not resolve: broken ones, and those created since.
func (p location) open(flag int) (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	if flag&os.O_CREATE != 0 {
		if err := root.MkdirAll(filepath.Dir(p.rel), 0o777); err != nil {
			return nil, nil, fmt.Errorf("making the directory of %s: %w", p.name, err)
		}
	}
	file, err := root.OpenFile(p.rel, flag|syscall.O_NONBLOCK, 0o666) // Opening a FIFO would block.
	if err != nil {
		return nil, nil, p.explain(err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		err = errors.New("it is a pipe, socket or device")
	}
	if err != nil {
		file.Close()
		return nil, nil, p.explain(err)
	}
	return file, info, nil
}

// explain turns a file system error into a message that tells the model what to do.
func (p location) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; find it with glob, or view its directory", p.name)
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s already exists, and you have not seen it as it is now; view it first", p.name)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot use %s: %w", p.name, err)
}

// requireText returns an error if a file's first bytes show that it is binary or UTF-16.
func (p location) requireText(start []byte, size int64) error {
	switch {
	case isUTF16(start):
		return fmt.Errorf("%s is UTF-16 text; work on it with iconv in bash", p.name)
	case isBinary(start):
		return fmt.Errorf("%s is a binary file of %d bytes; inspect it with bash", p.name, size)
	}
	return nil
}
