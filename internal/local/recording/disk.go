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

// stamp is the part of a file's metadata that changes whenever the file does.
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

// load reads a file or a symlink. The entry's mode keeps all permission bits, so that a private file is restored as
// private. A file that is too large is not read, and its size and modification time serve as its ID.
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

// disk gives rewind.Plan the current contents of a directory, including files that git ignores.
type disk string

// opaque is the entry for something that cannot be read, such as a socket. It never equals a recorded entry.
var opaque = rewind.Entry{Mode: "unknown"}

// stamp returns a path's stamp. A path below a symlink or a file counts as missing.
func (d disk) stamp(name string) (stamp, error) {
	if parent := path.Dir(name); parent != "." {
		s, err := d.stamp(parent)
		if err != nil {
			return s, err
		}
		if !s.isDir() {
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
	// A folder that cannot be listed cannot be removed either.
	entries, _ := os.ReadDir(filepath.Join(string(d), folder))
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if entry.IsDir() {
			names = append(names, d.Below(name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}
