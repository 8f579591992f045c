package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// Tree is a commit's files, read without a checkout. It follows links that stay inside the commit.
type Tree struct {
	read func(name string) (object, error)
	mu   sync.Mutex
	err  error
}

// Tree returns a commit's files, which can be read while ctx lasts.
func (m *Mirror) Tree(ctx context.Context, commit string) *Tree {
	return &Tree{read: func(name string) (object, error) { return m.read(ctx, commit+":"+name) }}
}

// Err returns the error, if any, that made existing files unreadable. Check it after treating a read error as "no such
// file".
func (t *Tree) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// Open makes a Tree an fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	found := object{}
	err := fs.ErrNotExist
	if fs.ValidPath(name) {
		found, err = t.object(strings.TrimPrefix(path.Clean("/"+name), "/"))
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	file := &treeFile{
		treeEntry: treeEntry{name: path.Base(name), mode: 0o644, size: found.size},
		Reader:    bytes.NewReader(found.content),
	}
	if found.kind == "tree" {
		file.mode = fs.ModeDir | 0o755
		file.entries = parseTree(found.content)
	}
	return file, nil
}

func (t *Tree) object(name string) (object, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return object{}, t.err
	}
	found, err := t.read(name)
	if found.kind == "commit" {
		return object{}, fs.ErrNotExist
	}
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrTooLarge) {
		t.err = err
	}
	return found, err
}

var entryModes = map[string]fs.FileMode{
	"100644": 0o644, "100664": 0o644, "100755": 0o755, "120000": fs.ModeSymlink | 0o777, "40000": fs.ModeDir | 0o755,
}

// parseTree reads entries of the form "MODE NAME\0" and 20 bytes. Submodules are left out.
func parseTree(raw []byte) (entries []fs.DirEntry) {
	for {
		label, rest, _ := bytes.Cut(raw, []byte{0})
		if len(rest) < 20 {
			return entries
		}
		octal, name, _ := strings.Cut(string(label), " ")
		if mode, known := entryModes[octal]; known {
			entries = append(entries, fs.FileInfoToDirEntry(treeEntry{name: name, mode: mode}))
		}
		raw = rest[20:]
	}
}

type treeEntry struct {
	name string
	mode fs.FileMode
	size int
}

func (e treeEntry) Name() string       { return e.name }
func (e treeEntry) Size() int64        { return int64(e.size) }
func (e treeEntry) Mode() fs.FileMode  { return e.mode }
func (e treeEntry) ModTime() time.Time { return time.Time{} }
func (e treeEntry) IsDir() bool        { return e.mode.IsDir() }
func (e treeEntry) Sys() any           { return nil }

type treeFile struct {
	treeEntry
	*bytes.Reader
	entries []fs.DirEntry
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.treeEntry, nil }
func (f *treeFile) Close() error               { return nil }

func (f *treeFile) ReadDir(n int) ([]fs.DirEntry, error) {
	switch {
	case !f.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: f.name, Err: errors.New("not a directory")}
	case n <= 0:
		n = len(f.entries)
	case len(f.entries) == 0:
		return nil, io.EOF
	}
	next := slices.Clip(f.entries[:min(n, len(f.entries))])
	f.entries = f.entries[len(next):]
	return next, nil
}
