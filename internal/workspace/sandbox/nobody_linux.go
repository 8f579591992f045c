package sandbox

import (
	"syscall"

	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

// rootAndNobody starts a process as the root of a new user namespace, whose ordinary user is the host's nobody.
func rootAndNobody() *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{Size: 1}, {ContainerID: guest.UserID, HostID: nobody, Size: 1}}
	return &syscall.SysProcAttr{
		Cloneflags:                 syscall.CLONE_NEWUSER,
		UidMappings:                ids,
		GidMappings:                ids,
		GidMappingsEnableSetgroups: true,
	}
}
