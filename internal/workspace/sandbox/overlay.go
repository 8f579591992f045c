package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Overlay is a private copy-on-write view of a directory. It exists only for the sandboxes that name
// it in their Spec. They share one mount, because two mounts of the same changes would not agree.
type Overlay struct {
	holder *exec.Cmd
	hold   io.Closer
	pid    string
}

// The paths are relative, since mount options cannot quote. The changes need not outlive a crash, so they are volatile.
const mountOverlay = `mount -n -t overlay -o lowerdir=lower,upperdir="$1",workdir=overlay-work,userxattr,volatile overlay "$1" &&
	echo $$ && exec cat`

// MountOverlay shows lower beneath what the directory upper holds, at upper's own path. Changes go to
// upper. Its parent directory gets the overlay's bookkeeping.
func MountOverlay(lower, upper string) (*Overlay, error) {
	dir := filepath.Dir(upper)
	if err := errors.Join(
		os.Symlink(lower, filepath.Join(dir, "lower")), os.Mkdir(filepath.Join(dir, "overlay-work"), 0o700),
	); err != nil {
		return nil, err
	}
	// Only our own script runs with these capabilities, which end at the namespace.
	cmd := exec.Command("bwrap", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--dev-bind", "/",
		"/", "--chdir", dir, "--", "sh", "-c", mountOverlay, "sh", filepath.Base(upper))
	stderr := NewTail(1 << 10)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	hold, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	overlay := &Overlay{holder: cmd, hold: hold}
	pid, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		overlay.Close()
		return nil, fmt.Errorf("mounting an overlay: %s", stderr)
	}
	overlay.pid = strings.TrimSpace(pid)
	return overlay, nil
}

// enter returns the arguments that run a program where the overlay is mounted.
func (o *Overlay) enter(args []string) []string {
	if o == nil {
		return args
	}
	return append([]string{"nsenter", "--user", "--mount", "--preserve-credentials", "--target", o.pid, "--"}, args...)
}

// Close unmounts it, once its sandboxes have ended. So does the end of this process.
func (o *Overlay) Close() {
	_ = o.hold.Close()
	_ = o.holder.Wait()
}
