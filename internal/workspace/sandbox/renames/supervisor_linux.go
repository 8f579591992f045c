package renames

import (
	"fmt"
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/workspace/sandbox/seccomp"
)

// Supervisor prepares directories for the renames that a listener hears of. It must be allowed to trace the callers.
type Supervisor struct {
	// busy is held while a tree is copied up, and moving while one of its directories is not whole.
	busy, moving sync.Mutex
}

// Serve returns only if the listener fails.
func (s *Supervisor) Serve(listener *seccomp.Listener) error {
	for {
		call, err := listener.Next()
		if err != nil {
			return err
		}
		from := locate(call.Thread, call.From)
		exchanges := call.Flags&unix.RENAME_EXCHANGE != 0
		if !exchanges && !isDirectory(unix.AT_FDCWD, from) {
			listener.Continue(call)
			continue
		}
		// A large directory takes a while, and must not hold up the renames of files.
		go func() {
			defer listener.Continue(call)
			s.busy.Lock()
			defer s.busy.Unlock()
			to := locate(call.Thread, call.To)
			s.prepare(call.Thread, from, to)
			if exchanges {
				s.prepare(call.Thread, to, from)
			}
		}()
	}
}

// Stop waits until no directory is half replaced. No other is replaced afterwards.
func (s *Supervisor) Stop() { s.moving.Lock() }

// locate returns a path by which this process finds what a thread's call names. It is empty if that cannot be read.
func locate(thread int, argument seccomp.Path) string {
	var buffer [unix.PathMax]byte
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(len(buffer))
	// The memory may end with the page that the path starts in, and a read is cut short only between two parts.
	first := len(buffer) - int(argument.Address%uintptr(len(buffer)))
	remote := []unix.RemoteIovec{
		{Base: argument.Address, Len: first},
		{Base: argument.Address + uintptr(first), Len: len(buffer) - first},
	}
	if _, err := unix.ProcessVMReadv(thread, local, remote, 0); err != nil {
		return ""
	}
	name := strings.TrimRight(unix.ByteSliceToString(buffer[:]), "/")
	switch {
	case path.IsAbs(name):
		return fmt.Sprintf("/proc/%d/root%s", thread, name)
	case argument.Dir == unix.AT_FDCWD:
		return fmt.Sprintf("/proc/%d/cwd/%s", thread, name)
	}
	return fmt.Sprintf("/proc/%d/fd/%d/%s", thread, argument.Dir, name)
}

// prepare copies a directory up, unless the rename would fail even then. If copying fails, the caller gets EXDEV.
func (s *Supervisor) prepare(thread int, from, to string) {
	fromDir, name := path.Split(from)
	toDir, _ := path.Split(to)
	parent, err := unix.Open(fromDir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(parent)
	var filesystem unix.Statfs_t
	var caller unix.Stat_t
	var source, target unix.Statx_t
	const fields = unix.STATX_UID | unix.STATX_MODE | unix.STATX_MNT_ID
	switch {
	case name == "" || name == "." || name == "..":
	case unix.Fstatfs(parent, &filesystem) != nil || filesystem.Type != unix.OVERLAYFS_SUPER_MAGIC:
	case unix.Statx(parent, "", unix.AT_EMPTY_PATH, fields, &source) != nil:
	case unix.Statx(unix.AT_FDCWD, toDir, 0, fields, &target) != nil || source.Mnt_id != target.Mnt_id:
	case unix.Stat(fmt.Sprint("/proc/", thread), &caller) != nil:
	case mayWrite(caller.Uid, source) && mayWrite(caller.Uid, target):
		_ = s.copyUp(parent, name)
	}
}

// mayWrite is false only if the user surely cannot change the directory.
func mayWrite(user uint32, dir unix.Statx_t) bool {
	return user == 0 || user == dir.Uid || os.FileMode(dir.Mode)&0o022 != 0
}

func isDirectory(parent int, name string) bool {
	var info unix.Stat_t
	return unix.Fstatat(parent, name, &info, unix.AT_SYMLINK_NOFOLLOW) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR
}
