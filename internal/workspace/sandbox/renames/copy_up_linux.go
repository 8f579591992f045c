package renames

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ownerAccess is what moving a directory's entries takes, for a supervisor that is not root.
const ownerAccess = 0o700

// copyUp leaves the directory name, in parent, wholly in the overlay's upper layer. Its contents, owners, modes and
// times stay the same, also after an error.
func (s *Supervisor) copyUp(parent int, name string) error {
	var info unix.Stat_t
	if err := unix.Fstatat(parent, name, &info, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil
	}
	// Opening refuses a mount point, so the work stays in one overlay.
	dir, err := openDirectory(parent, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	spare := ".handoff-" + rand.Text()
	if lower, err := hasLowerPart(parent, name, spare, info); !lower {
		return err
	}
	defer restore(parent, name, info)
	if err := unix.Fchmod(int(dir.Fd()), info.Mode|ownerAccess); err != nil {
		return err
	}
	entries, err := dir.ReadDir(0)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := s.copyUp(int(dir.Fd()), entry.Name()); err != nil {
				return err
			}
		}
	}
	s.moving.Lock()
	defer s.moving.Unlock()
	return replace(parent, name, spare, dir, info)
}

// hasLowerPart reports whether the overlay would refuse to rename a directory. spare is a free name beside it.
func hasLowerPart(parent int, name, spare string, info unix.Stat_t) (bool, error) {
	// Any change gives the directory a part in the upper layer. One that has a lower part too then counts one link.
	if err := setTimes(parent, name, info.Atim, unix.Timespec{Nsec: unix.UTIME_OMIT}); err != nil {
		return false, err
	}
	if err := unix.Fstatat(parent, name, &info, unix.AT_SYMLINK_NOFOLLOW); err != nil || info.Nlink != 1 {
		return false, err
	}
	// On Btrfs every directory counts one link, and only trying tells.
	err := unix.Renameat(parent, name, parent, spare)
	if err == nil {
		return false, unix.Renameat(parent, spare, parent, name)
	}
	return errors.Is(err, unix.EXDEV), err
}

// replace moves a directory's entries to a new directory, which then takes its name. Moving a file copies it up.
func replace(parent int, name, spare string, old *os.File, info unix.Stat_t) error {
	if err := unix.Mkdirat(parent, spare, ownerAccess); err != nil {
		return err
	}
	defer unix.Unlinkat(parent, spare, unix.AT_REMOVEDIR) //nolint:errcheck // It remains only after a failure.
	fresh, err := openDirectory(parent, spare)
	if err != nil {
		return err
	}
	defer fresh.Close()
	if err := unix.Fchown(int(fresh.Fd()), int(info.Uid), int(info.Gid)); err != nil {
		return err
	}
	copyAttributes(int(old.Fd()), int(fresh.Fd()))
	err = moveEntries(old, fresh)
	if err == nil {
		// This fails if a program has added an entry meanwhile, so that entry is not lost.
		err = unix.Renameat(parent, spare, parent, name)
	}
	if err != nil {
		return errors.Join(err, moveEntries(fresh, old))
	}
	return nil
}

func moveEntries(from, to *os.File) error {
	listing, err := openDirectory(int(from.Fd()), ".")
	if err != nil {
		return err
	}
	defer listing.Close()
	names, err := listing.Readdirnames(0)
	for _, name := range names {
		if err := move(int(from.Fd()), int(to.Fd()), name); err != nil {
			return err
		}
	}
	return err
}

func move(from, to int, name string) error {
	err := unix.Renameat(from, name, to, name)
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	// A directory must be writable to get another parent, and those of Go's module cache, for one, are not.
	var info unix.Stat_t
	if err := unix.Fstatat(from, name, &info, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if err := unix.Fchmodat(from, name, info.Mode|ownerAccess, 0); err != nil {
		return err
	}
	if err := unix.Renameat(from, name, to, name); err != nil {
		restore(from, name, info)
		return err
	}
	restore(to, name, info)
	return nil
}

// copyAttributes copies the extended attributes that can be copied. Access control lists are among them.
func copyAttributes(from, to int) {
	const maxSize = 64 << 10
	if size, _ := unix.Flistxattr(from, nil); size <= 0 {
		return
	}
	buffer := make([]byte, maxSize)
	size, _ := unix.Flistxattr(from, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Fgetxattr(from, name, buffer); err == nil {
			_ = unix.Fsetxattr(to, name, buffer[:size], 0)
		}
	}
}

// restore gives a directory the mode and the times in info. It follows no link that a program has put in its place.
func restore(parent int, name string, info unix.Stat_t) {
	if dir, err := openDirectory(parent, name); err == nil {
		_ = unix.Fchmod(int(dir.Fd()), info.Mode)
		_ = setTimes(parent, name, info.Atim, info.Mtim)
		dir.Close()
	}
}

func setTimes(parent int, name string, accessed, modified unix.Timespec) error {
	return unix.UtimesNanoAt(parent, name, []unix.Timespec{accessed, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

func openDirectory(parent int, name string) (*os.File, error) {
	descriptor, err := unix.Openat2(parent, name, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), name), nil
}
