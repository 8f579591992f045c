package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/repoconfig"
)

// exitGrace is how long a process gets to exit after its stdin is closed, and again after SIGTERM.
const exitGrace = 500 * time.Millisecond

// Process is a local server's command.
type Process struct {
	Args []string // The command, then its arguments.
	Env  []string // The server's configured variables, as NAME=value.
	Dir  string   // Empty, absolute, or relative to the workspace.
}

func processOf(config repoconfig.MCPServer) Process {
	p := Process{Args: append([]string{config.Command}, config.Args...), Dir: config.Cwd}
	for _, name := range slices.Sorted(maps.Keys(config.Env)) {
		p.Env = append(p.Env, name+"="+config.Env[name])
	}
	return p
}

// Spawn starts a process and returns a stream that writes to its stdin and reads from its stdout. The process lives
// until Close, even if ctx ends. When the process exits, Read's error says how.
type Spawn func(ctx context.Context, p Process, stderr io.Writer) (io.ReadWriteCloser, error)

// SpawnLocally runs servers on this machine, in dir. They get env, and their configured variables override it.
func SpawnLocally(env []string, dir string) Spawn {
	return func(_ context.Context, p Process, stderr io.Writer) (io.ReadWriteCloser, error) {
		if len(p.Args) == 0 {
			return nil, errors.New("there is no command")
		}
		command := exec.Command(p.Args[0], p.Args[1:]...)
		// Never nil, which would inherit this process's environment.
		command.Env = append([]string{}, slices.Concat(env, p.Env)...)
		command.Dir = tool.Absolute(dir, p.Dir)
		command.Stderr = stderr
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		command.WaitDelay = exitGrace
		return startProcess(command)
	}
}

// localProcess is the stdin and stdout of a server that runs on this machine.
type localProcess struct {
	io.WriteCloser
	stdout  *os.File
	command *exec.Cmd
	exited  chan struct{}
	closing sync.Once
}

func startProcess(command *exec.Cmd) (io.ReadWriteCloser, error) {
	// Use a pipe of our own, because Wait would close the one from StdoutPipe before its last lines are read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	command.Stdout = childStdout
	stdin, err := command.StdinPipe()
	if err != nil {
		_ = stdout.Close()
		return nil, err
	}
	if err := command.Start(); err != nil {
		_ = stdout.Close()
		return nil, err
	}
	p := &localProcess{WriteCloser: stdin, stdout: stdout, command: command, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		p.signal(syscall.SIGKILL) // Kill the server's children too, which would hold stdout open.
		close(p.exited)
	}()
	return p, nil
}

func (p *localProcess) signal(signal syscall.Signal) {
	_ = syscall.Kill(-p.command.Process.Pid, signal)
}

func (p *localProcess) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *localProcess) Read(buffer []byte) (int, error) {
	n, err := p.stdout.Read(buffer)
	if errors.Is(err, io.EOF) && p.exitsWithin(2*exitGrace) {
		err = fmt.Errorf("the process ended (%s)", p.command.ProcessState)
	}
	return n, err
}

func (p *localProcess) Close() error {
	p.closing.Do(func() {
		_ = p.WriteCloser.Close()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			if !p.exitsWithin(exitGrace) {
				p.signal(signal)
			}
		}
		<-p.exited
		_ = p.stdout.Close()
	})
	return nil
}
