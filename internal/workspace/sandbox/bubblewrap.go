package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

const hostname = "sandbox"

// DefaultsFile is a file in the work directory's .git. A sandbox reads it as part of the system's git configuration.
const DefaultsFile = "handoff-defaults"

const gitConfig = `[user]
	name = Agent
	email = agent@handoff.invalid
[pull]
	rebase = false
[includeIf "gitdir:` + WorkDir + `/"]
	path = ` + WorkDir + "/.git/" + DefaultsFile + "\n"

// etcFiles replace the host's files in /etc, which would reveal its users and its network.
var etcFiles = map[string]string{
	"passwd":        "root:x:0:0::/root:/bin/false\nagent:x:1000:1000::/handoff/home:/bin/bash\n",
	"group":         "root:x:0:\nagent:x:1000:\n",
	"hosts":         "127.0.0.1 localhost sandbox\n::1 localhost\n",
	"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
	"gitconfig":     gitConfig,
}

// bubblewrapCommand returns the command that runs the executor under bubblewrap, with the host directory temp as /tmp.
func (l *Launcher) bubblewrapCommand(spec Spec, temp string, mounts []Mount, env []string) (_ *exec.Cmd, err error) {
	host := l.hostView()
	if spec.Root != nil {
		host, err = l.viewOfRoot(spec, env)
		if err != nil {
			return nil, err
		}
	}
	tempMount := Mount{Host: temp, Inside: "/tmp", Writable: true}
	for _, mount := range append([]Mount{tempMount}, mounts...) {
		if mount.Writable {
			if err := giveToUser(mount.Host); err != nil {
				return nil, err
			}
		}
	}
	args, err := bubblewrapArgs(host, spec, tempMount, mounts)
	if err != nil {
		return nil, err
	}
	options := guest.Options{
		Program:      []string{programPath, ExecutorCommand},
		Unprivileged: true,
		NoOverlay:    spec.Overlay == nil,
		Handover:     spec.hasPeers(),
	}
	args = spec.Overlay.enter(slices.Concat([]string{"bwrap"}, args, []string{"--"}, options.Command(programPath)))
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = spec.Work.Host
	cmd.Env = slices.Concat(env, host.env)
	if spec.Overlay == nil {
		cmd.SysProcAttr = newUserNamespace()
	}
	return cmd, nil
}

func bubblewrapArgs(host *hostView, spec Spec, temp Mount, mounts []Mount) ([]string, error) {
	args := []string{
		"--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try",
		"--hostname", hostname,
		"--as-pid-1", // Bubblewrap's own first process would be outside the seccomp filter, and open to tracing.
		"--die-with-parent", "--new-session",
		"--proc", "/proc", "--dev", "/dev",
	}
	args = slices.Concat(args, sharedMemoryArgs(spec.Share.TmpfsBytes()), userArgs())
	args = slices.Concat(args, kernelSettings(), temp.args(), host.args)
	for name, content := range etcFiles {
		if name == "hosts" {
			content += spec.LAN.hostsFile(nil)
		}
		file := Mount{Host: filepath.Join(spec.Scratch, "etc-"+name), Inside: "/etc/" + name}
		if err := os.WriteFile(file.Host, []byte(content), 0o644); err != nil {
			return nil, err
		}
		args = append(args, file.args()...)
	}
	for _, program := range host.rehashers {
		file := Mount{Host: filepath.Join(spec.Scratch, "no-rehash"), Inside: program}
		if err := os.WriteFile(file.Host, []byte("#!/bin/sh\n"), 0o755); err != nil {
			return nil, err
		}
		args = append(args, file.args()...)
	}
	shims, err := shimArgs(spec.Scratch, host.path)
	if err != nil {
		return nil, err
	}
	args = append(args, shims...)
	for _, mount := range mounts {
		args = append(args, mount.args()...)
	}
	return append(args, "--remount-ro", "/", "--chdir", spec.Work.Inside), nil
}

// kernelSettings returns the arguments that make the kernel's settings in /proc read-only. For many of them the
// kernel checks only the owner, and asks for no capability.
var kernelSettings = sync.OnceValue(func() (args []string) {
	entries, _ := os.ReadDir("/proc") // Without /proc, bubblewrap does not start.
	for _, entry := range entries {
		info, err := entry.Info()
		isProcess := strings.Trim(entry.Name(), "0123456789") == ""
		if err == nil && !isProcess && (info.IsDir() || info.Mode().IsRegular() && info.Mode()&0o200 != 0) {
			path := "/proc/" + entry.Name()
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	return args
})

func (m Mount) args() []string {
	if m.Writable {
		return placeArgs("--bind", m.Host, m.Inside)
	}
	return placeArgs("--ro-bind", m.Host, m.Inside)
}

// placeArgs returns an option that puts something at a path. Its parents are made first, because bubblewrap would make
// them for their owner alone, who under a root worker is not the sandbox's user.
func placeArgs(option, source, path string) []string {
	return []string{"--dir", filepath.Dir(path), option, source, path}
}
