//go:build !linux

package sandbox

import "syscall"

// rootAndNobody does nothing, because only Linux has bubblewrap.
func rootAndNobody() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
