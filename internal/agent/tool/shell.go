package tool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/secret"
)

const (
	// outputGrace is how long a shell's children may add to its output after it has ended.
	outputGrace = 50 * time.Millisecond
	stopGrace   = 2 * time.Second
	// maxPipeBytes is the most that Linux lets an unprivileged pipe hold.
	maxPipeBytes = 1 << 20
)

// shell is one command. It runs in a new Unix session, so it has no terminal, and its processes can be found by their
// session ID.
type shell struct {
	id, command string
	started     time.Time
	pid         int
	output      *output
	// finished is closed once the shell has ended and all that it wrote is in output. Read status and succeeded only
	// after that.
	finished  chan struct{}
	status    string
	succeeded bool
}

func (l *Local) startShell(command string) (*shell, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := exec.Command("bash", "--noprofile", "--norc", "-c", "--", command)
	cmd.Dir = l.opts.Root
	cmd.Env = l.environment()
	cmd.Stdout = writer
	cmd.Stderr = writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	start := l.opts.Start
	if start == nil {
		start = (*exec.Cmd).Start
	}
	if err := start(cmd); err != nil {
		reader.Close()
		if errors.Is(err, syscall.E2BIG) {
			return nil, errors.New("the command is too long; put it in a file with create, and run that")
		}
		return nil, fmt.Errorf("starting bash: %w", err)
	}
	sh := &shell{
		command:  command,
		started:  time.Now(),
		pid:      cmd.Process.Pid,
		output:   &output{dir: l.opts.TempDir},
		finished: make(chan struct{}),
	}
	go sh.collect(cmd, reader, secret.NewStream(sh.output, l.opts.Secrets...))
	return sh, nil
}

// collect copies the command's output. It marks the shell as finished without waiting for the pipe to close, because a
// background process such as `server &` holds the pipe open.
func (sh *shell) collect(cmd *exec.Cmd, pipe *os.File, masked *secret.Stream) {
	defer pipe.Close()
	defer sh.output.close()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		sh.succeeded = cmd.Wait() == nil
		sh.status = cmd.ProcessState.String()
		if cmd.ProcessState.ExitCode() >= 0 {
			sh.status = fmt.Sprint("exit code ", cmd.ProcessState.ExitCode())
		}
		_ = pipe.SetReadDeadline(time.Now().Add(outputGrace))
	}()
	_, _ = io.Copy(masked, pipe)
	<-exited
	_ = pipe.SetReadDeadline(time.Time{})
	// Flush only if all writers are done. A background process may be halfway through printing a secret.
	if ended := drain(masked, pipe); ended {
		_ = masked.Flush()
	}
	close(sh.finished)
	_, _ = io.Copy(masked, pipe)
	_ = masked.Flush()
}

// drain copies what is in the pipe now: on a busy machine the deadline can pass before that was read.
// It reports whether every writer has closed the pipe.
func drain(out io.Writer, pipe *os.File) (ended bool) {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return false
	}
	_ = conn.Read(func(fd uintptr) bool {
		buffer := make([]byte, 4<<10)
		for range maxPipeBytes / len(buffer) {
			n, _ := syscall.Read(int(fd), buffer)
			ended = n == 0
			if n <= 0 {
				break
			}
			_, _ = out.Write(buffer[:n])
		}
		return true
	})
	return ended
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
		return nil // The ID was reused by another process, so the shell's session has no members left.
	}
	var targets []int
	if syscall.Kill(-sh.pid, 0) == nil {
		targets = append(targets, -sh.pid)
	}
	for _, pid := range processIDs() { // Without /proc, only the process group is found.
		if session, err := unix.Getsid(pid); err == nil && session == sh.pid {
			targets = append(targets, pid)
		}
	}
	return targets
}

func (sh *shell) signalAndWait(signal syscall.Signal, rounds int) {
	signalAll(sh.processes, signal, rounds)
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

func (sh *shell) kill() { sh.signalAndWait(syscall.SIGKILL, killRounds) }
