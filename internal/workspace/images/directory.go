package images

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Import returns an image with the files of a root filesystem on this machine. A container can change only files that
// belong to its own ids, so the image is a copy. It is made again whenever the directory has changed.
func (s *Store) Import(ctx context.Context, dir string, copying func()) (*Held, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	listing := sha256.New()
	err = walkRoot(ctx, dir, func(name string, info fs.FileInfo) error {
		_, err := fmt.Fprintln(listing, name, info.Mode(), info.Size(), info.ModTime().UnixNano(), statOf(info).Uid)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.holdOrAdd(ctx, hash(dir, listing.Sum(nil)), Request{}, func(into *unpacker) (record, error) {
		copying()
		layer, sink := io.Pipe()
		defer layer.Close()
		go func() { sink.CloseWithError(archiveRoot(ctx, dir, sink)) }()
		return record{}, into.apply(ctx, layer)
	})
}

// walkRoot visits what a sandbox could read of a root filesystem.
func walkRoot(ctx context.Context, dir string, visit func(name string, info fs.FileInfo) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) {
			return nil
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		name, _ := filepath.Rel(dir, path)
		info, err := entry.Info()
		if err != nil || !info.IsDir() && info.Mode().Type()&^fs.ModeSymlink != 0 {
			return err
		}
		if err := visit(name, info); err != nil || !info.IsDir() || !sandbox.IsOwnPath("/"+name) {
			return err
		}
		return fs.SkipDir
	})
}

func statOf(info fs.FileInfo) *syscall.Stat_t {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat
}

// rootArchive writes a root filesystem as a layer.
type rootArchive struct {
	dir string
	out *tar.Writer
	// unpacker owns the top directory. If an ordinary user unpacked the image, that user has all of root's files.
	unpacker *syscall.Stat_t
	// linked has the first name of each file that has several, by its device and inode.
	linked  map[string]string
	leftOut []string
}

func archiveRoot(ctx context.Context, dir string, sink io.Writer) error {
	top, err := os.Stat(dir)
	if err != nil {
		return err
	}
	a := &rootArchive{dir: dir, out: tar.NewWriter(sink), unpacker: statOf(top), linked: map[string]string{}}
	// Without its set-uid bit or its rules, sudo only fails. Containers get Handoff's own in its place.
	_, rulesErr := os.ReadFile(filepath.Join(dir, "etc/sudoers"))
	if sudo, err := os.Lstat(filepath.Join(dir, "usr/bin/sudo")); err == nil &&
		(sudo.Mode()&fs.ModeSetuid == 0 || rulesErr != nil) {
		a.leftOut = []string{"usr/bin/sudo"}
	}
	if err := walkRoot(ctx, dir, a.add); err != nil {
		return err
	}
	return a.out.Close()
}

func (a *rootArchive) add(name string, info fs.FileInfo) error {
	if slices.Contains(a.leftOut, name) {
		return nil
	}
	path := filepath.Join(a.dir, name)
	stat := statOf(info)
	header := &tar.Header{Name: name, Mode: int64(stat.Mode), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if stat.Uid != a.unpacker.Uid {
		header.Uid = int(stat.Uid)
	}
	if stat.Gid != a.unpacker.Gid {
		header.Gid = int(stat.Gid)
	}
	var err error
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		if name == "." {
			header.Mode = 0o755 // The directory may have been closed to the host's other users.
		}
	case info.Mode().IsRegular():
		return a.addFile(header, path, info)
	default:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
	}
	return errors.Join(err, a.out.WriteHeader(header))
}

func (a *rootArchive) addFile(header *tar.Header, path string, info fs.FileInfo) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if stat := statOf(info); stat.Nlink > 1 {
		inode := fmt.Sprint(stat.Dev, stat.Ino)
		if first, isKnown := a.linked[inode]; isKnown {
			header.Typeflag = tar.TypeLink
			header.Linkname = first
			return a.out.WriteHeader(header)
		}
		a.linked[inode] = header.Name
	}
	header.Size = info.Size()
	if err := a.out.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(a.out, file)
	return err
}
