package hook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// pipeGrace is how long a hook's children may keep its output open after it has ended.
const pipeGrace = time.Second

// Command is a process to run for a hook.
type Command struct {
	Args []string
	Dir  string
	// Env is added to the environment.
	Env   []string
	Stdin []byte
}

// Exec runs a command, and kills its process group when ctx ends. A non-zero exit code is not an error.
type Exec func(ctx context.Context, c Command, stdout, stderr io.Writer) (exitCode int, err error)

// ExecLocally runs commands on this machine. They get env, and nothing from this process's environment.
func ExecLocally(env []string) Exec {
	return func(ctx context.Context, c Command, stdout, stderr io.Writer) (int, error) {
		if len(c.Args) == 0 {
			return 0, errors.New("there is no command")
		}
		cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
		cmd.Dir = c.Dir
		// Env must not be nil, or the command would inherit this process's environment.
		cmd.Env = append([]string{}, slices.Concat(env, c.Env)...)
		cmd.Stdin = bytes.NewReader(c.Stdin)
		cmd.Stdout = stdout
		cmd.Stderr = stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		cmd.WaitDelay = pipeGrace
		err := cmd.Run()
		if cmd.ProcessState == nil {
			return 0, err
		}
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return 128 + int(status.Signal()), ctx.Err()
		}
		return cmd.ProcessState.ExitCode(), nil
	}
}
