//go:build !linux

package guest

import "syscall"

// BecomeUser does nothing, because only Linux has containers.
func BecomeUser() error { return nil }

// GrantAllFiles does nothing either.
func GrantAllFiles(*syscall.SysProcAttr) {}

// WithAllFiles only calls the function.
func WithAllFiles(work func()) error {
	work()
	return nil
}
