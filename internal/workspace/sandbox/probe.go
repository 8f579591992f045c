package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

// Ready returns nil once a sandbox has started and has the programs that tasks need. Until then each call tries again,
// and its error says how to fix the machine.
func (l *Launcher) Ready(ctx context.Context) error {
	if l.ready.Load() {
		return nil
	}
	err := l.probe(ctx)
	l.ready.Store(err == nil)
	return err
}

func (l *Launcher) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "handoff-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	box, err := l.Start(Spec{Work: Mount{Host: dir, Inside: WorkDir}, Scratch: dir})
	if err != nil {
		return unusable(err)
	}
	defer box.Close()
	var missing strings.Builder
	const findMissing = `for p in git rg bash; do command -v $p >/dev/null || printf '%s ' $p; done`
	if _, err := box.Run(ctx, Command{Args: []string{"sh", "-c", findMissing}}, &missing); err != nil {
		return unusable(err)
	}
	if missing.Len() > 0 {
		return fault.Permanent("Install them on the worker: sudo apt-get install git ripgrep bash.",
			"the sandbox lacks these programs: %s", strings.TrimSpace(missing.String()))
	}
	return nil
}

// unusable explains why a sandbox did not start, with the most likely fix.
func unusable(err error) error {
	const orNone = " Setting HANDOFF_SANDBOX=none runs agents with no sandbox at all."
	fix := "Bubblewrap needs user namespaces: check the sysctls user.max_user_namespaces and " +
		"kernel.unprivileged_userns_clone, and in a container use the security options in docker-compose.yml."
	restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	if _, missing := exec.LookPath("bwrap"); missing != nil {
		fix = "Install bubblewrap on the worker: sudo apt-get install bubblewrap."
	} else if strings.TrimSpace(string(restricted)) == "1" {
		fix = "This system (Ubuntu 24.04 or later) restricts user namespaces. Allow them for bubblewrap alone, " +
			"from Handoff's folder: " +
			"sudo cp deploy/apparmor/handoff-bwrap /etc/apparmor.d/ && sudo systemctl reload apparmor."
	}
	return &fault.Fault{
		Kind: fault.Deterministic,
		Err:  fmt.Errorf("the sandbox does not start: %w", err),
		Fix:  fix + orNone,
	}
}
