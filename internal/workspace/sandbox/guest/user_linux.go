package guest

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/secret"
)

// becomeVariable tells the program that Init has started it as root, and that it must become the ordinary user.
const becomeVariable = "HANDOFF_BECOME_USER"

// fileCapabilities override the owners and modes of a container's own files.
var fileCapabilities = []uintptr{unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}

// BecomeUser makes this process the ordinary user's, if Init asked for that. Root stays as its saved id, which keeps
// root's capabilities in reserve. The programs that it starts inherit neither.
func BecomeUser() error {
	if os.Getenv(becomeVariable) == "" {
		return nil
	}
	return errors.Join(os.Unsetenv(becomeVariable), syscall.Setgroups(nil), syscall.Setgid(UserID),
		syscall.Setresuid(UserID, UserID, 0))
}

// leaveRoot makes this process the ordinary user's for good, which takes every thread's capabilities away. It also
// empties the sets that programs inherit from the calling thread.
func leaveRoot() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) { // The kernel knows no more of them.
			break
		}
		if err != nil {
			return err
		}
	}
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var none [2]unix.CapUserData
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(UserID), syscall.Setuid(UserID),
		unix.Capset(header, &none[0]), secret.Shield()) // A change of user may undo the shield.
}

func hasReserve() bool {
	_, effective, saved := unix.Getresuid()
	return effective == UserID && saved == 0
}

// GrantAllFiles lets a program that is about to start use the files of every user in the container. Outside a
// container it does nothing.
func GrantAllFiles(attributes *syscall.SysProcAttr) {
	if hasReserve() {
		attributes.AmbientCaps = fileCapabilities
	}
}

// WithAllFiles gives a function the same access. Goroutines that the function starts do not have it.
func WithAllFiles(work func()) error {
	if !hasReserve() {
		work()
		return nil
	}
	return onOwnThread(func() error {
		header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
		var sets [2]unix.CapUserData
		if err := unix.Capget(header, &sets[0]); err != nil {
			return err
		}
		for _, capability := range fileCapabilities {
			sets[0].Effective |= 1 << capability
		}
		if err := unix.Capset(header, &sets[0]); err != nil {
			return err
		}
		work()
		return nil
	})
}

// onOwnThread runs a function that changes its thread's rights. No other goroutine ever runs on that thread.
func onOwnThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- work()
	}()
	return <-result
}
