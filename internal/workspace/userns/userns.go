// Package userns runs programs as the root of a user namespace that has many ids. Root there is the worker itself. The
// ids after it are subordinate ids, which own nothing else on the host, and containers get only those.
package userns

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

const (
	// IDs is how many user and group ids a container has.
	IDs = 65536
	// Shift turns a container's id into the namespace's. So a container's root is the namespace's user 1.
	Shift = 1
)

// systemPath finds the host's own programs, whatever the worker's PATH is.
const systemPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Check returns nil if this process can make such a namespace. Otherwise its error says what to change.
var Check = sync.OnceValue(func() error {
	return Run(context.Background(), nil, io.Discard, "true")
})

// Run runs a program to its end in a new namespace.
func Run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	if err := Start(cmd); err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%w: %.1000s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

// Start starts cmd in a new user namespace and a new mount namespace. cmd must have no ExtraFiles.
func Start(cmd *exec.Cmd) error {
	ids, err := subordinateIDs()
	if err != nil {
		return err
	}
	gate, open, err := os.Pipe()
	if err != nil {
		return err
	}
	defer gate.Close()
	defer open.Close()
	// A program gets root's capabilities only if its ids are mapped when it starts, so a shell waits for that first.
	cmd.Args = slices.Concat([]string{"sh", "-c", `read _ <&3 && exec "$@" 3<&-`, "sh", cmd.Path}, cmd.Args[1:])
	cmd.Path = "/bin/sh"
	cmd.Env = []string{systemPath}
	cmd.ExtraFiles = []*os.File{gate}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := startUnmapped(cmd); err != nil {
		return unavailable(err)
	}
	if err := ids.mapInto(cmd.Process.Pid); err != nil {
		open.Close()
		_ = cmd.Wait() // The shell fails, because the gate never opened.
		return unavailable(err)
	}
	_, err = open.WriteString("\n")
	return err
}

// Enter returns the command that runs a program in the namespaces of a process that Start started.
func Enter(holder *os.Process, args ...string) *exec.Cmd {
	enter := []string{"--user", "--mount", "--preserve-credentials", "--target", strconv.Itoa(holder.Pid), "--"}
	cmd := exec.Command("nsenter", append(enter, args...)...)
	cmd.Env = []string{systemPath}
	return cmd
}

// needsNamespace reports whether there may be files that only the root of a namespace can reach.
func needsNamespace() bool { return os.Geteuid() != 0 && Check() == nil }

// RemoveAll is like os.RemoveAll, but also removes read-only directories, such as those of Go's module cache, and what
// belongs to a container's users.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if needsNamespace() {
		return Run(context.Background(), nil, io.Discard, "rm", "-rf", "--", dir)
	}
	output, err := exec.Command("sh", "-c", `chmod -fR u+rwX -- "$0"; rm -rf -- "$0"`, dir).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %.1000s", err, output)
	}
	return nil
}

// DiskUsage returns how much disk a directory takes, with the files that only a container's users can read.
func DiskUsage(ctx context.Context, dir string) (size int64, err error) {
	var output bytes.Buffer
	du := []string{"du", "-sk", "--", dir}
	if needsNamespace() {
		err = Run(ctx, nil, &output, du...)
	} else {
		cmd := exec.CommandContext(ctx, du[0], du[1:]...)
		cmd.Stdout = &output
		err = cmd.Run()
	}
	// du fails if a file vanishes while it counts, but it still gives the total.
	if _, unread := fmt.Sscan(output.String(), &size); unread != nil {
		return 0, errors.Join(err, unread)
	}
	return size << 10, nil
}
