package userns

import (
	"os/exec"
	"syscall"
)

func startUnmapped(cmd *exec.Cmd) error {
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
	return cmd.Start()
}
