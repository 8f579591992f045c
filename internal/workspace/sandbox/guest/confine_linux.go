package guest

import (
	"errors"
	"fmt"
	"log"
	"os"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/workspace/sandbox/renames"
	"github.com/handoff/handoff/internal/workspace/sandbox/seccomp"
)

// startConfined starts the program from a thread of its own. The program inherits that thread's filters and
// capabilities, and this process's other threads keep theirs.
func startConfined(o Options, supervisor *renames.Supervisor) (pid int, err error) {
	err = onOwnThread(func() (err error) {
		if err := confineThread(o, supervisor); err != nil {
			return err
		}
		pid, err = start(o)
		return err
	})
	return pid, err
}

func confineThread(o Options, supervisor *renames.Supervisor) error {
	if o.Unprivileged && os.Geteuid() == 0 {
		if err := leaveRoot(); err != nil {
			return fmt.Errorf("becoming the ordinary user: %w", err)
		}
	}
	if err := seccomp.Restrict(); err != nil {
		return fmt.Errorf("applying the seccomp filter: %w", err)
	}
	if !o.NoOverlay {
		if err := superviseRenames(supervisor); err != nil {
			return fmt.Errorf("listening for renames: %w", err)
		}
	}
	if o.Unprivileged {
		return nil
	}
	return errors.Join(unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_ADMIN, 0, 0, 0),
		unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_PTRACE, 0, 0, 0))
}

func superviseRenames(supervisor *renames.Supervisor) error {
	listener, err := seccomp.ListenForRenames()
	if errors.Is(err, unix.EBUSY) {
		return nil // The worker itself runs under a listener, as in LXD. Renames are then the kernel's alone.
	}
	if err == nil {
		go func() { log.Fatal("supervising renames: ", supervisor.Serve(listener)) }()
	}
	return err
}
