package sandbox

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
	"github.com/handoff/handoff/internal/workspace/sandbox/seccomp"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// maskedPaths describe the host, and readOnlyPaths control it. The kernel already refuses a container's ids there.
var (
	maskedPaths = []string{
		"/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/sched_debug", "/proc/scsi", "/proc/timer_list",
		"/sys/firmware", "/sys/devices/virtual/dmi", "/sys/devices/virtual/powercap",
	}
	readOnlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
)

var kernelMounts = []specs.Mount{
	{Destination: "/proc", Type: "proc", Source: "proc"},
	{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: []string{"ro", "nosuid", "noexec", "nodev"}},
	tmpfs("/dev", "755"),
	{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"newinstance", "ptmxmode=0666"}},
	tmpfs("/dev/shm", "1777"),
	tmpfs("/tmp", "1777"),
	// Handoff's own mounts go below this one, so that nothing in the image can redirect them.
	tmpfs("/handoff", "755"),
}

func tmpfs(path, mode string) specs.Mount {
	return specs.Mount{Destination: path, Type: "tmpfs", Source: "tmpfs", Options: []string{"nodev", "mode=" + mode}}
}

func findRunc() (string, error) {
	// Debian installs it in a directory that is not on an ordinary user's PATH.
	for _, name := range []string{"runc", "/usr/sbin/runc"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fault.Permanent("Install it: sudo apt-get install runc uidmap.", "the worker has no runc")
}

func newContainerName() string { return rand.Text()[:12] }

// runcCommand returns the command that runs the executor in a container, with the environment env.
func runcCommand(spec Spec, mounts []Mount, env []string) (*exec.Cmd, error) {
	machine := spec.System.machine
	for _, mount := range mounts {
		if mount.Writable {
			if err := machine.Give(mount.Host); err != nil {
				return nil, err
			}
		}
	}
	config, err := json.Marshal(containerConfig(spec, mounts, env))
	if err != nil {
		return nil, err
	}
	bundle, err := os.MkdirTemp(spec.Scratch, "tmp-")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(bundle, "config.json"), config, 0o600); err != nil {
		return nil, err
	}
	runc, err := findRunc()
	if err != nil {
		return nil, err
	}
	args := []string{runc, "--root", holderDir + "/runc", "--rootless=true", "run", "--bundle", bundle}
	if spec.hasPeers() {
		args = append(args, "--preserve-fds=1")
	}
	return userns.Enter(machine.holder.Process, append(args, newContainerName())...), nil
}

func containerConfig(spec Spec, mounts []Mount, env []string) specs.Spec {
	options := guest.Options{
		AsRoot:      spec.AsRoot,
		Program:     []string{programPath, ExecutorCommand},
		Handover:    spec.hasPeers(),
		Hosts:       spec.LAN.hostsFile(spec.Service),
		Home:        spec.Home().Inside,
		GitConfig:   gitConfig,
		Certificate: TrustDir + "/" + CertificateFile,
	}
	// The container has a user namespace of its own, inside the machine's, in which the worker's id does not exist.
	ids := []specs.LinuxIDMapping{{ContainerID: 0, HostID: userns.Shift, Size: userns.IDs}}
	capabilities := guest.Capabilities()
	config := specs.Spec{
		Version:  "1.0.2",
		Hostname: hostname,
		Root:     &specs.Root{Path: spec.System.root},
		Mounts:   sizeTmpfs(slices.Clone(kernelMounts), spec.Share.TmpfsBytes()),
		Process: &specs.Process{
			Args: options.Command(programPath),
			Env:  withDefaults(env, spec.System.env),
			Cwd:  spec.Work.Inside,
			Capabilities: &specs.LinuxCapabilities{
				Bounding: capabilities, Effective: capabilities, Permitted: capabilities,
			},
		},
		Linux: &specs.Linux{
			UIDMappings:   ids,
			GIDMappings:   ids,
			MaskedPaths:   maskedPaths,
			ReadonlyPaths: readOnlyPaths,
			Sysctl:        map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"},
			// The first process applies the filter too. But if this program is linked dynamically, libraries that sudo
			// can replace run before that.
			Seccomp: seccomp.Profile(),
		},
	}
	if spec.Service != nil {
		config.Hostname = spec.Service.Hostname
		// Some images have files in /tmp, and some servers keep their data there.
		config.Mounts = slices.DeleteFunc(config.Mounts, func(m specs.Mount) bool { return m.Destination == "/tmp" })
	}
	for kind := range strings.FieldsSeq("user mount pid network ipc uts cgroup") {
		namespace := specs.LinuxNamespace{Type: specs.LinuxNamespaceType(kind)}
		config.Linux.Namespaces = append(config.Linux.Namespaces, namespace)
	}
	for _, mount := range mounts {
		bind := specs.Mount{Source: mount.Host, Destination: mount.Inside, Type: "bind", Options: []string{"rbind"}}
		if !mount.Writable {
			bind.Options = slices.Concat(bind.Options, []string{"ro"}, restrictionsOn(mount.Host))
		}
		config.Mounts = append(config.Mounts, bind)
	}
	return config
}

// restrictionsOn returns the restricting options of the mount that has a path. A user namespace may not drop them, and
// runc 1.1 tries to when it makes a bind mount read-only.
func restrictionsOn(path string) (options []string) {
	var mount syscall.Statfs_t
	if syscall.Statfs(path, &mount) != nil {
		return nil
	}
	// These are Linux's ST_NOSUID, ST_NODEV and ST_NOEXEC.
	for i, option := range []string{"nosuid", "nodev", "noexec"} {
		if mount.Flags&(2<<i) != 0 {
			options = append(options, option)
		}
	}
	return options
}

// withDefaults adds the variables that env does not set.
func withDefaults(env, defaults []string) []string {
	isSet := func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(env, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	}
	return append(slices.DeleteFunc(slices.Clone(defaults), isSet), env...)
}
