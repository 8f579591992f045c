package sandbox

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Past these, listing an upper directory would save no time.
	maxUpperEntries, maxUpperDepth = 10_000, 64
	// clockTick is twice the longest that the kernel gives files the same time.
	clockTick = 20 * time.Millisecond
)

var errNotListed = errors.New("the upper directory is too large to list, or has a directory that is closed")

// Upper is a listing of an overlay's upper directory, which holds all that may differ from the lower one.
type Upper struct {
	taken time.Time
	// stamps has each file, and the zero stamp for each whiteout and opaque directory. Those hide the lower's files.
	stamps map[string]stamp
	// lastChange is the latest time at which any file or directory changed.
	lastChange int64
	unlisted   int
}

type stamp struct {
	inode         uint64
	size, changed int64
}

// ListUpper lists an overlay's upper directory on the host, except its entry named skipped. It opens no file and
// follows no link, so it is safe while a sandbox writes there.
func ListUpper(dir, skipped string) (*Upper, error) {
	upper := &Upper{taken: time.Now(), stamps: map[string]stamp{}, unlisted: maxUpperEntries}
	if err := upper.addDir(unix.AT_FDCWD, dir, ".", skipped, 0); err != nil {
		return nil, err
	}
	return upper, nil
}

// addDir adds the directory that has a name in parent, and the path dir in the overlay.
func (u *Upper) addDir(parent int, name, dir, skipped string, depth int) error {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	u.lastChange = max(u.lastChange, stat.Ctim.Nano())
	names, err := file.Readdirnames(u.unlisted + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	u.unlisted -= len(names)
	if u.unlisted < 0 || depth > maxUpperDepth || stat.Mode&0o500 != 0o500 {
		return errNotListed
	}
	if _, err := unix.Fgetxattr(fd, "user.overlay.opaque", nil); err == nil {
		u.stamps[dir] = stamp{}
	}
	for _, name := range names {
		entry := path.Join(dir, name)
		if entry == skipped {
			continue
		}
		if err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFDIR:
			if err := u.addDir(fd, name, entry, skipped, depth+1); err != nil {
				return err
			}
		case unix.S_IFCHR:
			u.stamps[entry] = stamp{}
		default:
			u.stamps[entry] = stamp{inode: stat.Ino, size: stat.Size, changed: stat.Ctim.Nano()}
			u.lastChange = max(u.lastChange, stat.Ctim.Nano())
		}
	}
	return nil
}

// ChangedSince returns the sorted paths at or below which the overlay may have changed since an earlier listing, and
// the size of the files among them.
func (u *Upper) ChangedSince(earlier *Upper) (paths []string, size int64) {
	for name, now := range u.stamps {
		if was, found := earlier.stamps[name]; !found || was != now || was.isRacy(earlier.taken) {
			paths = append(paths, name)
			size += now.size
		}
	}
	for name := range earlier.stamps {
		if _, found := u.stamps[name]; !found {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths, size
}

// isRacy reports whether a write just after a listing could have left the stamp as it was.
func (s stamp) isRacy(listed time.Time) bool {
	changed := time.Unix(0, s.changed)
	if changed.Nanosecond() == 0 { // Some filesystems keep only seconds.
		changed = changed.Add(time.Second)
	}
	return listed.Sub(changed) < clockTick
}

// WrittenSince reports whether anything was written after an earlier listing, even a file that is gone again.
func (u *Upper) WrittenSince(earlier *Upper) bool { return u.lastChange != earlier.lastChange }
