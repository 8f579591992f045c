// Package sandbox runs an executor inside bubblewrap, and talks to it. Whatever comes out of a
// sandbox is untrusted: the agent's commands run beside the executor.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

// Mode is the value of HANDOFF_SANDBOX.
type Mode string

// The modes.
const (
	Bubblewrap Mode = "bubblewrap"
	// None runs the agent's commands on the worker's host, with all of the worker's rights.
	None Mode = "none"
)

// ExecutorCommand is the argument that makes this program an executor. It must then call Serve.
const ExecutorCommand = "executor"

// WorkDir is where a sandbox sees the files that it works on.
const WorkDir = "/workspace"

// programPath is where a sandbox sees this program.
const programPath = "/handoff/bin/handoff"

// Mount shows a host path inside a sandbox.
type Mount struct {
	Host, Inside string
	Writable     bool
}

// Spec describes one sandbox.
type Spec struct {
	// Work is the working directory.
	Work   Mount
	Mounts []Mount
	// Scratch is a host directory for the sandbox's home and temporary files.
	Scratch string
	// HomeDir is the host directory to use as the home directory. By default that is a directory in Scratch.
	HomeDir string
	// Root is an unpacked container image to show in place of the host's programs, or empty.
	Root string
	// Overlay must be set if the host path of any mount is inside an overlay.
	Overlay *Overlay
	// Network is nil for a sandbox with no network access. It has no effect in the mode None.
	Network Network
}

// Home is the sandbox's private home directory.
func (s Spec) Home() Mount {
	return Mount{Host: cmp.Or(s.HomeDir, filepath.Join(s.Scratch, "home")), Inside: "/handoff/home", Writable: true}
}

// Launcher starts sandboxes.
type Launcher struct {
	Mode Mode
	// Hidden lists host directories that sandboxes must not see, even inside a toolchain that is mounted.
	Hidden []string
	Limits Limits

	ready    atomic.Bool
	scanOnce sync.Once
	host     *hostView
}

// Path returns where a sandbox sees the mount.
func (l *Launcher) Path(m Mount) string {
	if l.Mode == None {
		return m.Host
	}
	return m.Inside
}

// Program returns where a sandbox sees this program.
func (l *Launcher) Program() (string, error) {
	program, err := os.Executable()
	return l.Path(Mount{Host: program, Inside: programPath}), err
}

func (l *Launcher) hostView() *hostView {
	l.scanOnce.Do(func() { l.host = scanHost(os.Getenv, l.Hidden) })
	return l.host
}

// SearchPath returns the PATH of a sandbox with that root filesystem.
func (l *Launcher) SearchPath(root string) string {
	if root != "" && l.Mode != None {
		return rootSearchPath
	}
	return l.hostView().path
}

// Start launches a sandbox, which lives until Close.
func (l *Launcher) Start(spec Spec) (*Box, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Each start gets a new /tmp. Bubblewrap may create mount points in it, and must not follow symlinks that the
	// agent left there.
	tempDir, err := os.MkdirTemp(spec.Scratch, "tmp-")
	if err != nil {
		return nil, err
	}
	home := spec.Home()
	temp := Mount{Host: tempDir, Inside: "/tmp", Writable: true}
	if err := os.MkdirAll(home.Host, 0o700); err != nil {
		return nil, err
	}

	host := l.hostView()
	if spec.Root != "" && l.Mode != None {
		host, err = viewOfRoot(spec.Root, l.Hidden)
		if err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(program, ExecutorCommand)
	if l.Mode != None {
		executor := Mount{Host: program, Inside: programPath}
		mounts := append([]Mount{executor, home, spec.Work}, spec.Mounts...)
		if spec.Network != nil {
			mounts = append(mounts, Mount{Host: spec.Network.Trust(), Inside: TrustDir})
		}
		args, err := bubblewrapArgs(host, spec, temp, mounts)
		if err != nil {
			return nil, err
		}
		args = slices.Concat([]string{"bwrap"}, args, []string{"--", executor.Inside, ExecutorCommand})
		args = spec.Overlay.enter(args)
		cmd = exec.Command(args[0], args[1:]...)
	}
	cmd.Dir = spec.Work.Host
	// Nothing is inherited from the worker, because bubblewrap's own environment can be read from inside.
	cmd.Env = append([]string{
		"HOME=" + l.Path(home), "TMPDIR=" + l.Path(temp), "USER=agent", "LOGNAME=agent",
		"LANG=C.UTF-8", "TERM=dumb", "CI=true", "PYTHONDONTWRITEBYTECODE=1",
	}, host.env...)
	if l.Mode != None {
		cmd.Env = append(cmd.Env, l.Limits.variable())
	}
	if spec.Network == nil || l.Mode == None {
		return connect(cmd)
	}
	serve, err := expectListener(cmd, spec.Network)
	if err != nil {
		return nil, err
	}
	box, err := connect(cmd)
	if err != nil {
		serve(nil) // With no executor to receive from, this only closes the socket pair.
		return nil, err
	}
	go serve(box.exited)
	return box, nil
}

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
