package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxTreeFile bounds what reading one file of a Tree holds in memory.
const maxTreeFile = 32 << 20

// Tree is a commit's files, read without a checkout. It follows links that stay inside the commit.
type Tree struct {
	commit  string
	stop    func()
	mu      sync.Mutex
	queries io.Writer
	answers *bufio.Reader
	err     error
}

// Tree opens a commit's files, until Close.
func (m *Mirror) Tree(ctx context.Context, commit string) (*Tree, error) {
	stdin, queries, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answers, stdout := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer stdin.Close()
		_, err := command{dir: m.dir, input: stdin, stdout: stdout}.run(ctx, "cat-file", "--batch", "--follow-symlinks")
		stdout.CloseWithError(err)
	})
	return &Tree{commit: commit, queries: queries, answers: bufio.NewReader(answers), stop: func() {
		queries.Close()
		answers.Close()
		running.Wait()
	}}, nil
}

// Close ends the reading.
func (t *Tree) Close() { t.stop() }

// Err returns the fault, if any, that made files seem unreadable although they exist.
func (t *Tree) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// Open makes a Tree an fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	kind, content, err := "", []byte(nil), fs.ErrNotExist
	if fs.ValidPath(name) && !strings.ContainsAny(name, "\r\n\x00") {
		kind, content, err = t.object(strings.TrimPrefix(path.Clean("/"+name), "/"))
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	file := &treeFile{treeEntry: treeEntry{name: path.Base(name), mode: 0o644, size: len(content)}, Reader: bytes.NewReader(content)}
	if kind == "tree" {
		file.mode, file.entries = fs.ModeDir|0o755, parseTree(content)
	}
	return file, nil
}

func (t *Tree) object(name string) (kind string, content []byte, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var header string
	if t.err == nil {
		if _, t.err = fmt.Fprintf(t.queries, "%s:%s\n", t.commit, name); t.err == nil {
			header, t.err = t.answers.ReadString('\n')
		}
	}
	if t.err != nil {
		return "", nil, t.err
	}
	// "ID KIND SIZE" or "dangling SIZE" and the like, then that many bytes; or "NAME missing" alone.
	fields := strings.Fields(header)
	size, notSized := strconv.Atoi(fields[len(fields)-1])
	if notSized != nil {
		return "", nil, fs.ErrNotExist
	}
	if size > maxTreeFile {
		_, t.err = t.answers.Discard(size + 1)
		return "", nil, errors.Join(ErrTooLarge, t.err)
	}
	content = make([]byte, size+1)
	if _, t.err = io.ReadFull(t.answers, content); t.err != nil {
		return "", nil, t.err
	}
	if len(fields) != 3 || fields[1] == "commit" {
		return "", nil, fs.ErrNotExist
	}
	return fields[1], content[:size], nil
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
