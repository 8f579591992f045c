package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Overlay is a private copy-on-write view of a directory. Only sandboxes that name it in their Spec see it. They all
// share one mount, because two mounts of the same upper directory would become inconsistent.
type Overlay struct {
	// holder is the process that keeps the mount namespace alive. It exits when hold, its standard input, closes.
	holder *exec.Cmd
	hold   io.Closer
	pid    string
}

// "volatile" skips syncing to disk, since the changes need not survive a crash.
const overlayOptions = "userxattr,volatile"

// mountOverlay uses relative paths, because mount options cannot quote special characters.
const mountOverlay = `options=lowerdir=$2,upperdir=$1,workdir=overlay-work,` + overlayOptions + `
	mount -n -t overlay -o "$options" overlay "$1" && echo $$ && exec cat`

// MountOverlay mounts an overlay of upper on lower, which is ordered from the top down, at upper's own path. Changes
// are written to upper. The overlay's work directory is created beside upper.
func MountOverlay(upper string, lower ...string) (*Overlay, error) {
	dir := filepath.Dir(upper)
	links := make([]string, len(lower))
	for i, layer := range lower {
		links[i] = fmt.Sprint("lower-", i)
		if err := os.Symlink(layer, filepath.Join(dir, links[i])); err != nil {
			return nil, err
		}
	}
	if err := os.Mkdir(filepath.Join(dir, "overlay-work"), 0o700); err != nil {
		return nil, err
	}
	if err := giveToUser(upper); err != nil {
		return nil, err
	}
	// Only our own script runs with these capabilities, and they apply only inside the new namespace.
	args := []string{"--cap-add", "ALL", "--dev-bind", "/", "/", "--chdir", dir}
	if !usesNobody() {
		args = append(args, "--unshare-user", "--uid", "0", "--gid", "0")
	}
	args = append(args, "--", "sh", "-c", mountOverlay, "sh", filepath.Base(upper), strings.Join(links, ":"))
	cmd := exec.Command("bwrap", args...)
	stderr := NewTail(1 << 10)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.Stderr = stderr
	cmd.SysProcAttr = newUserNamespace()
	cmd.SysProcAttr.Setpgid = true
	hold, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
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

// Close unmounts the overlay. Its sandboxes must have ended. The overlay also goes away if this process exits.
func (o *Overlay) Close() {
	_ = o.hold.Close()
	_ = o.holder.Wait()
}
