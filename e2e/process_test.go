// Package e2e runs the real binary against the two stand-ins, as a team's server would run.
package e2e

import (
	"bufio"
	"flag"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var binary string

// TestMain builds the binary unless it is given one. It has the race detector if the tests have it.
func TestMain(m *testing.M) {
	flag.StringVar(&binary, "binary", "", "the absolute path of a handoff binary to test, instead of building one")
	flag.Parse()
	if binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "handoff-e2e-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "handoff")
	args := []string{"build", "-tags", "nomsgpack", "-o", binary, "-ldflags=-s -w"}
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "-race" {
			args = append(args, setting.Key+"="+setting.Value)
		}
	}
	if output, err := exec.Command("go", append(args, "../cmd/handoff")...).CombinedOutput(); err != nil {
		log.Panicf("building handoff: %v\n%s", err, output)
	}
	m.Run()
}

// process is a running handoff command.
type process struct {
	cmd *exec.Cmd
	// firstLine is the line that the process printed when it was ready.
	firstLine string
	logPath   string
}

func start(t testing.TB, env []string, args ...string) *process {
	t.Helper()
	return startCommand(t, env, exec.Command(binary, args...))
}

func startCommand(t testing.TB, env []string, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, logPath: filepath.Join(t.TempDir(), "log")}
	logFile, err := os.Create(p.logPath)
	require.NoError(t, err)
	defer logFile.Close()
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, env...)
	p.cmd.Stderr = logFile
	stdout, err := p.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		if p.cmd.ProcessState == nil {
			assert.NoError(t, p.signal(syscall.SIGTERM))
		}
		assert.NotContains(t, p.log(), "DATA RACE")
		assert.NotContains(t, p.log(), "panic")
		if t.Failed() {
			t.Logf("handoff %v:\n%s", cmd.Args[1:], p.log())
		}
	})

	lines := bufio.NewReader(stdout)
	p.firstLine, err = lines.ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	return p
}

// signal sends a signal and waits for the process to end.
func (p *process) signal(signal os.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return p.cmd.Wait()
}

// freeze stops the process, and waits until every thread has stopped. The signal alone lets them run on for a moment.
func (p *process) freeze() error {
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	return err
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// url is the address that `handoff serve` printed.
func (p *process) url() string {
	_, address, _ := strings.Cut(p.firstLine, " at ")
	address, _, _ = strings.Cut(address, ",")
	return address
}
