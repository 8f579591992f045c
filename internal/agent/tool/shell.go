package tool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// outputGrace is how long a shell's children may add to its output after it has ended.
	outputGrace = 50 * time.Millisecond
	stopGrace   = 2 * time.Second
	// maxPipeBytes is the most that Linux lets an unprivileged pipe hold.
	maxPipeBytes = 1 << 20
)

// shell is one command. It leads a session of its own, so it has no terminal and its processes can be found.
type shell struct {
	id, command string
	started     time.Time
	pid         int
	output      *output
	// finished closes once the shell has ended and all that it wrote is in output. It guards the rest.
	finished  chan struct{}
	status    string
	succeeded bool
}

func startShell(command, dir string, env []string, tempDir string) (*shell, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := exec.Command("bash", "--noprofile", "--norc", "-c", "--", command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, writer, writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		reader.Close()
		if errors.Is(err, syscall.E2BIG) {
			return nil, errors.New("the command is too long; put it in a file with create, and run that")
		}
		return nil, fmt.Errorf("starting bash: %w", err)
	}
	sh := &shell{command: command, started: time.Now(), pid: cmd.Process.Pid, output: &output{dir: tempDir}, finished: make(chan struct{})}
	go sh.collect(cmd, reader)
	return sh, nil
}

// collect does not wait for the pipe to close, because `server &` holds it open.
func (sh *shell) collect(cmd *exec.Cmd, pipe *os.File) {
	defer pipe.Close()
	defer sh.output.close()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		sh.succeeded = cmd.Wait() == nil
		if sh.status = cmd.ProcessState.String(); cmd.ProcessState.ExitCode() >= 0 {
			sh.status = fmt.Sprint("exit code ", cmd.ProcessState.ExitCode())
		}
		_ = pipe.SetReadDeadline(time.Now().Add(outputGrace))
	}()
	_, _ = io.Copy(sh.output, pipe)
	<-exited
	_ = pipe.SetReadDeadline(time.Time{})
	drain(sh.output, pipe)
	close(sh.finished)
	_, _ = io.Copy(sh.output, pipe)
}

// drain copies what is in the pipe now: on a busy machine the deadline can pass before that was read.
func drain(out io.Writer, pipe *os.File) {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Read(func(fd uintptr) bool {
		buffer := make([]byte, 4<<10)
		for range maxPipeBytes / len(buffer) {
			n, _ := syscall.Read(int(fd), buffer)
			if n <= 0 {
				break
			}
			_, _ = out.Write(buffer[:n])
		}
		return true
	})
}

func (sh *shell) hasFinished() bool {
	select {
	case <-sh.finished:
		return true
	default:
		return false
	}
}

// processes lists what to signal in order to reach the shell's session. Its process group is not enough:
// timeout and job control start groups of their own.
func (sh *shell) processes() []int {
	if sh.hasFinished() && syscall.Kill(sh.pid, 0) == nil {
		return nil // The ID now names a stranger, which it could not while the session had members.
	}
	var targets []int
	if syscall.Kill(-sh.pid, 0) == nil {
		targets = append(targets, -sh.pid)
	}
	entries, _ := os.ReadDir("/proc") // Without it, the group has to do.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if session, err := unix.Getsid(pid); err == nil && session == sh.pid {
				targets = append(targets, pid)
			}
		}
	}
	return targets
}

// signal looks again until it finds no new process, since one may fork meanwhile.
func (sh *shell) signal(signal syscall.Signal, rounds int) {
	var signalled []int
	for range rounds {
		before := len(signalled)
		for _, target := range sh.processes() {
			if !slices.Contains(signalled, target) {
				_ = syscall.Kill(target, signal) // It may have just ended.
				signalled = append(signalled, target)
			}
		}
		if len(signalled) == before {
			return
		}
	}
}

func (sh *shell) signalAndWait(signal syscall.Signal, rounds int) {
	sh.signal(signal, rounds)
	select {
	case <-sh.finished:
	case <-time.After(stopGrace):
	}
}

// stop lets the command clean up before it is killed.
func (sh *shell) stop() {
	sh.signalAndWait(syscall.SIGTERM, 1)
	sh.kill()
}

func (sh *shell) kill() { sh.signalAndWait(syscall.SIGKILL, 10) }
