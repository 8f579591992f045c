package recording

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// stamp changes whenever a file does.
type stamp struct {
	Mode                    uint32
	Inode                   uint64
	Size, Modified, Changed int64
}

func stampOf(file string) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Lstat(file, &stat)
	//nolint:unconvert // The mode's type differs between systems.
	return stamp{uint32(stat.Mode), stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}, err
}

func (s stamp) is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }
func (s stamp) isDir() bool         { return s.is(unix.S_IFDIR) }
func (s stamp) isFile() bool        { return s.is(unix.S_IFREG) || s.is(unix.S_IFLNK) }

// load reads a file or a symlink. Its mode has every permission, so that a private file comes back private.
// One that is too large is not read, and its time stands in for its contents.
func load(file string, s stamp) (entry rewind.Entry, content []byte, err error) {
	mode := fmt.Sprintf("100%03o", s.Mode&0o777)
	switch {
	case s.is(unix.S_IFLNK):
		var target string
		target, err = os.Readlink(file)
		mode = rewind.ModeSymlink
		content = []byte(target)
	case s.Size > rewind.MaxFileBytes:
		return rewind.Entry{Mode: mode, ID: fmt.Sprintf("large-%d-%d", s.Size, s.Modified), Size: s.Size}, nil, nil
	default:
		content, err = os.ReadFile(file)
	}
	return rewind.Entry{Mode: mode, ID: blobID(content), Size: int64(len(content))}, content, err
}

// disk is a directory as it is now, with the files that git ignores.
type disk string

// opaque stands for what cannot be read, such as a socket. It equals nothing that was recorded.
var opaque = rewind.Entry{Mode: "unknown"}

func (d disk) stamp(name string) (stamp, error) {
	if parent := path.Dir(name); parent != "." {
		if s, err := d.stamp(parent); err != nil {
			return s, err
		} else if !s.isDir() {
			return s, fs.ErrNotExist
		}
	}
	return stampOf(filepath.Join(string(d), name))
}

func (d disk) At(name string) rewind.Entry {
	s, err := d.stamp(name)
	if os.IsNotExist(err) || err == nil && s.isDir() {
		return rewind.Entry{}
	}
	if err == nil && s.isFile() {
		if entry, _, err := load(filepath.Join(string(d), name), s); err == nil {
			return entry
		}
	}
	return opaque
}

func (d disk) Below(folder string) (names []string) {
	if s, err := d.stamp(folder); err != nil || !s.isDir() {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(string(d), folder)) // What cannot be listed cannot be removed either.
	for _, entry := range entries {
		if name := path.Join(folder, entry.Name()); entry.IsDir() {
			names = append(names, d.Below(name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}
