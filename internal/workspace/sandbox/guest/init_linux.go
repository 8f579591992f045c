package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/workspace/sandbox/renames"
)

// exitGrace is how long the program has to end by itself, once the worker has closed its input.
const exitGrace = 500 * time.Millisecond

// Init returns when the program has ended. The kernel then kills every other process in the sandbox.
func Init(encodedOptions string) error {
	var o Options
	if err := json.Unmarshal([]byte(encodedOptions), &o); err != nil {
		return err
	}
	if err := secret.Shield(); err != nil {
		return err
	}
	// A stray `pkill` must not end the sandbox.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGTERM)
	var supervisor renames.Supervisor
	defer supervisor.Stop()
	go exitWithoutWorker(&supervisor)
	if err := prepareImage(o); err != nil {
		return fmt.Errorf("preparing the image: %w", err)
	}
	program, err := startConfined(o, &supervisor)
	if err != nil {
		return fmt.Errorf("starting %s: %w", o.Program[0], err)
	}
	return reapUntil(program)
}

func prepareImage(o Options) error {
	if o.Unprivileged {
		return nil
	}
	if err := errors.Join(linkGNU(), include("/etc/hosts", o.Hosts, 0o644)); err != nil || o.AsRoot {
		return err
	}
	return prepareSystem(o)
}

func (o Options) addsUser() bool { return !o.AsRoot && !o.Unprivileged }

func start(o Options) (pid int, err error) {
	// Bubblewrap passes on any descriptor that the worker itself inherited.
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return 0, err
	}
	for _, descriptor := range open {
		unix.CloseOnExec(number(descriptor.Name()))
	}
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{}}
	if o.Handover {
		const handover = 3
		attributes.Files = append(attributes.Files, handover)
		defer unix.Close(handover)
	}
	if o.addsUser() {
		attributes.Env = append(attributes.Env, becomeVariable+"=1")
		attributes.Sys.AmbientCaps = sudoCapabilities()
	}
	return syscall.ForkExec(o.Program[0], o.Program, attributes)
}

// reapUntil waits for a process. Meanwhile it collects the orphans, whose parent this process becomes.
func reapUntil(pid int) error {
	for {
		ended, err := unix.Wait4(-1, nil, 0, nil)
		if ended == pid || err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// exitWithoutWorker ends the sandbox once its input has closed, even if a command has frozen the program.
func exitWithoutWorker(supervisor *renames.Supervisor) {
	// With no event to wait for, poll returns only at a hang-up. It reads nothing.
	input := []unix.PollFd{{Fd: 0}}
	for input[0].Revents == 0 {
		// Root can make poll fail, by lowering this process's limits. That must not keep the sandbox alive.
		if _, err := unix.Poll(input, -1); err != nil && !errors.Is(err, unix.EINTR) {
			break
		}
	}
	time.Sleep(exitGrace)
	supervisor.Stop()
	os.Exit(0)
}
