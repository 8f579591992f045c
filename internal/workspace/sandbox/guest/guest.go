// Package guest is the first process of a sandbox. It runs one program under the seccomp filter, and ends the sandbox
// with it. In a container it first makes the image into a machine with an ordinary user, who runs the program.
package guest

import (
	"encoding/json"
	"slices"
)

// InitCommand is the argument that makes this program a sandbox's first process. It must then call Init.
const InitCommand = "init"

// The container's ordinary user. Its group has the same name and id.
const (
	UserName = "agent"
	UserID   = 1000
)

const (
	// ToolboxDir holds the worker's programs, for images that lack them. Its bin directory comes last on the PATH.
	ToolboxDir = "/handoff/toolbox"
	// GNUDir has GNU's programs if the image has others in their place. Otherwise it does not exist.
	GNUDir = "/handoff/gnu"
	// ToolCacheDir is the tool cache of a hosted runner. Its builds of Python and Ruby work nowhere else.
	ToolCacheDir = "/opt/hostedtoolcache"
)

// Options tell Init what to do.
type Options struct {
	// Program is the one to run, with its arguments. It must call BecomeUser.
	Program []string
	// AsRoot runs it as root, on the image as it is.
	AsRoot bool
	// Unprivileged means that the system is ready, as under bubblewrap, and that Init too is the ordinary user.
	Unprivileged bool
	// NoOverlay means that no directory needs help to be renamed.
	NoOverlay bool
	// Handover passes descriptor 3 on to it.
	Handover bool
	// Hosts has lines to add to /etc/hosts.
	Hosts string
	// Home is the ordinary user's home directory, and GitConfig is for the system's git configuration.
	Home, GitConfig string
	// Certificate is a file with an authority that the system must trust. It need not exist.
	Certificate string
}

// rootCapabilities are those of sudo in the container. They are what package managers and servers need.
var rootCapabilities = []string{
	"CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_NET_BIND_SERVICE",
	"CAP_NET_RAW", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_CHROOT",
}

// initCapabilities are Init's alone. With the first it applies filters without no_new_privs, which would break sudo.
// With the second it reads the paths that other users' programs rename.
var initCapabilities = []string{"CAP_SYS_ADMIN", "CAP_SYS_PTRACE"}

// Capabilities returns those that the container must start with.
func Capabilities() []string { return slices.Concat(rootCapabilities, initCapabilities) }

// Command returns the command line that calls Init, given the path of this program.
func (o Options) Command(program string) []string {
	encoded, _ := json.Marshal(o)
	return []string{program, InitCommand, string(encoded)}
}
