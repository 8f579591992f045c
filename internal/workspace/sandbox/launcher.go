// Package sandbox runs an executor in a container or under bubblewrap, and talks to it. Whatever comes out of a
// sandbox is untrusted: the agent's commands run beside the executor.
package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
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
	// System makes the sandbox a container, in which the user has sudo. If it is nil, the sandbox is bubblewrap's.
	System *System
	// AsRoot runs a container's commands as its root.
	AsRoot bool
	// Root is an unpacked image for bubblewrap to show, read-only, in place of the host's programs.
	Root *Image
	// Overlay must be set for bubblewrap if the host path of any mount is inside an overlay.
	Overlay *Overlay
	// Network is nil for a sandbox with no network access. It has no effect in the mode None.
	Network Network
	// Share puts the sandbox within the limits of its task. It may be nil.
	Share *limits.Share
	// LAN connects the sandbox to its workspace's services, if there are any.
	LAN *LAN
	// IsShielded keeps the services from connecting to the sandbox, because the agent can make them do that.
	IsShielded bool
	// Service is set if the sandbox is one of those services.
	Service *Host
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
	// Dir is where the launcher keeps what its containers share. If it is empty, each has a copy in its Scratch.
	Dir string
	// ToolCache is the directory of the shared tool cache, or is empty.
	ToolCache string
	Limits    Limits

	ready           atomic.Bool
	containersReady atomic.Bool
	toolboxMu       sync.Mutex
	scanOnce        sync.Once
	host            *hostView
}

// Path returns where a sandbox sees the mount.
func (l *Launcher) Path(m Mount) string {
	if l.Mode == None {
		return m.Host
	}
	return m.Inside
}

// ToolCacheMount shows the shared tool cache, read-only.
func (l *Launcher) ToolCacheMount() Mount {
	return Mount{Host: l.ToolCache, Inside: "/handoff/tool-cache"}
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

// SearchPath returns the PATH that a sandbox's commands start with.
func (l *Launcher) SearchPath(spec Spec) string {
	switch {
	case spec.System != nil:
		return searchPathIn(spec.System.env) + ":" + guest.ToolboxDir + "/bin"
	case spec.Root != nil && l.Mode != None:
		return searchPathIn(spec.Root.Env) + ":" + guest.ToolboxDir + "/bin"
	case l.Mode != None:
		// The toolchains are read-only, so pip and npm install programs in the home. They come last, to replace none.
		return shimDir + ":" + l.hostView().path + ":" + spec.Home().Inside + "/.local/bin"
	}
	return l.hostView().path
}

// Start launches a sandbox, which lives until Close.
func (l *Launcher) Start(spec Spec) (*Box, error) {
	cmd, err := l.command(spec)
	if err != nil {
		return nil, err
	}
	if !spec.hasPeers() || l.Mode == None {
		return connect(cmd, spec.Share)
	}
	return connectWithPeers(cmd, spec)
}

// command returns the process that runs the executor, in the kind of sandbox that spec and the mode ask for.
func (l *Launcher) command(spec Spec) (*exec.Cmd, error) {
	program, err := l.programFor(spec)
	if err != nil {
		return nil, err
	}
	home := spec.Home()
	if err := os.MkdirAll(home.Host, 0o700); err != nil {
		return nil, err
	}
	mounts := append([]Mount{{Host: program, Inside: programPath}, home, spec.Work}, spec.Mounts...)
	if l.ToolCache != "" {
		mounts = append(mounts, l.ToolCacheMount())
	}
	// Nothing is inherited from the worker, because the launcher's own environment can be read from inside.
	// TERM is unset, as on a hosted runner. A dumb terminal changes how libraries such as Node's readline behave.
	env := []string{
		"HOME=" + l.Path(home), "USER=" + guest.UserName, "LOGNAME=" + guest.UserName, "PATH=" + l.SearchPath(spec),
		"LANG=C.UTF-8", "CI=true", "PYTHONDONTWRITEBYTECODE=1",
	}
	if l.Mode != None {
		env = append(env, l.Limits.variable(), "TMPDIR=/tmp")
		if spec.Network != nil {
			mounts = append(mounts, Mount{Host: spec.Network.Trust(), Inside: TrustDir})
			env = append(env, spec.Network.Env(spec.LAN.names()...)...)
		}
		if spec.hasPeers() {
			env = append(env, handoverVariable+"=1")
		}
	}
	if spec.System != nil {
		toolbox, err := l.toolbox(spec)
		if err != nil {
			return nil, err
		}
		return runcCommand(spec, append(mounts, toolbox), append(env, "DEBIAN_FRONTEND=noninteractive"))
	}

	// Each start gets a new /tmp. Bubblewrap may create mount points in it, and must not follow symlinks that the
	// agent left there.
	temp, err := os.MkdirTemp(spec.Scratch, "tmp-")
	if err != nil {
		return nil, err
	}
	if l.Mode != None {
		return l.bubblewrapCommand(spec, temp, mounts, env)
	}
	cmd := exec.Command(program, ExecutorCommand)
	cmd.Dir = spec.Work.Host
	cmd.Env = slices.Concat(env, l.hostView().env, []string{"TMPDIR=" + temp})
	return cmd, nil
}
