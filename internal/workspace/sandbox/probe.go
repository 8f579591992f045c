package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/userns"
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
	const findMissing = `for p in git rg bash; do command -v $p >/dev/null || printf '%s ' $p; done`
	var missing strings.Builder
	if _, err := l.Try(ctx, findMissing, &missing); err != nil {
		return err
	}
	if missing.Len() > 0 {
		return fault.Permanent("Install them on the worker: sudo apt-get install git ripgrep bash.",
			"the sandbox lacks these programs: %s", strings.TrimSpace(missing.String()))
	}
	return nil
}

// Try runs a shell script in a new sandbox, in an empty working directory.
func (l *Launcher) Try(ctx context.Context, script string, output io.Writer) (Exit, error) {
	dir, err := os.MkdirTemp(l.Dir, "handoff-probe-")
	if err != nil {
		return Exit{}, err
	}
	defer os.RemoveAll(dir)
	work := Mount{Host: filepath.Join(dir, "work"), Inside: WorkDir, Writable: true}
	if err := os.Mkdir(work.Host, 0o755); err != nil {
		return Exit{}, err
	}
	box, err := l.Start(Spec{Work: work, Scratch: dir})
	if err != nil {
		return Exit{}, unusable(err)
	}
	defer box.Close()
	exit, err := box.Run(ctx, Command{Args: []string{"sh", "-c", script}}, output)
	if err != nil {
		return exit, unusable(err)
	}
	return exit, nil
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

// ContainersReady is like Ready, for containers. Without them a worker shows images read-only.
func (l *Launcher) ContainersReady() error {
	if l.containersReady.Load() {
		return nil
	}
	if _, err := findRunc(); err != nil {
		return err
	}
	if err := userns.Check(); err != nil {
		return err
	}
	if err := l.probeContainer(); err != nil {
		return fault.Permanent("Under systemd or Docker, use the unit or the Compose file that comes with Handoff. "+
			userns.AppArmorFix, "a container does not start: %w", err)
	}
	l.containersReady.Store(true)
	return nil
}

// probeContainer starts a container on an empty image.
func (l *Launcher) probeContainer() error {
	dir, err := os.MkdirTemp(l.Dir, "handoff-probe-")
	if err != nil {
		return err
	}
	defer userns.RemoveAll(dir) //nolint:errcheck // It holds a few small files.
	machine, err := StartMachine(dir)
	if err != nil {
		return err
	}
	defer machine.Close()
	empty := Image{Root: filepath.Join(dir, "image")}
	if err := os.Mkdir(empty.Root, 0o755); err != nil {
		return err
	}
	spec := Spec{Work: Mount{Host: empty.Root, Inside: WorkDir}, Scratch: dir, AsRoot: true}
	// This program needs the host's libraries if it was built with cgo.
	for _, libraries := range matches("/", "lib", "lib64", "usr/lib", "usr/lib64") {
		spec.Mounts = append(spec.Mounts, Mount{Host: resolved(libraries), Inside: libraries})
	}
	spec.System, err = machine.NewSystem(empty, filepath.Join(dir, "changes"))
	if err != nil {
		return err
	}
	box, err := l.Start(spec)
	if err != nil {
		return err
	}
	defer box.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	// The image has no programs, but any answer shows that the executor runs.
	_, err = box.Run(ctx, Command{Args: []string{programPath, ExecutorCommand}}, io.Discard)
	return err
}
