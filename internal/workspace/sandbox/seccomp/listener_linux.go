package seccomp

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Listener hears of renames before the kernel carries them out.
type Listener struct{ descriptor int }

// Rename is a call that waits for Listener.Continue.
type Rename struct {
	id uint64
	// Thread is the caller's id.
	Thread   int
	From, To Path
	// Flags are those of renameat2.
	Flags uint32
}

// Path is an argument of a call.
type Path struct {
	// Dir is the caller's descriptor for the directory that a relative path starts from, or unix.AT_FDCWD.
	Dir int32
	// Address is where the path is in the caller's memory.
	Address uintptr
}

// notification and response are the kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id           uint64
		thread, _    uint32
		number       int32
		architecture uint32
		_            uint64
		args         [6]uint64
	}
	response struct {
		id, _    uint64
		_, flags uint32
	}
)

// ListenForRenames makes the renames of the calling thread, and of every process that it starts from now on, wait for
// the listener. It fails with EBUSY if the thread already has a listener, since the kernel allows only one.
func ListenForRenames() (*Listener, error) {
	notify := bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
	program := forEachArchitecture(func(i int) []bpf.Instruction {
		return slices.Concat(onCall(rename[i], notify), onCall(renameat[i], notify), onCall(renameat2[i], notify))
	})
	// Programs do not expect a signal to interrupt a rename. Linux 5.19 brought the flag that holds signals back.
	descriptor, err := install(program,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		descriptor, err = install(program, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return nil, err
	}
	// Since Linux 6.6 the caller and the listener can take turns on one CPU, which is only faster.
	_ = unix.IoctlSetInt(descriptor, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return &Listener{descriptor}, nil
}

// Next waits for a rename.
func (l *Listener) Next() (Rename, error) {
	for {
		var n notification
		switch errno := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); errno {
		case 0:
			return n.rename(), nil
		case unix.EINTR, unix.ENOENT: // ENOENT means that the caller has gone.
		default:
			return Rename{}, errno
		}
	}
}

func (n notification) rename() Rename {
	call := Rename{id: n.id, Thread: int(n.thread)}
	architecture := slices.Index(architectures[:], n.architecture)
	if n.number == rename[architecture] {
		call.From = Path{unix.AT_FDCWD, uintptr(n.args[0])}
		call.To = Path{unix.AT_FDCWD, uintptr(n.args[1])}
		return call
	}
	call.From = Path{int32(n.args[0]), uintptr(n.args[1])}
	call.To = Path{int32(n.args[2]), uintptr(n.args[3])}
	if n.number == renameat2[architecture] {
		call.Flags = uint32(n.args[4])
	}
	return call
}

// Continue has the kernel carry the call out, with the caller's own rights. It does nothing if the caller has gone.
func (l *Listener) Continue(call Rename) {
	answer := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	for errno := unix.EINTR; errno == unix.EINTR; {
		errno = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
	}
}

func (l *Listener) ioctl(request uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.descriptor), request, uintptr(argument))
	return errno
}
