package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// HolderCommand is the argument that makes this program a machine's holder. It must then call Hold.
const HolderCommand = "holder"

// holderDir is a tmpfs that only one machine sees. A container's root cannot enter the worker's directories, so root
// filesystems are mounted here.
const holderDir = "/dev/shm"

// Image is an unpacked container image. For a container, its files must belong to the subordinate ids.
type Image struct {
	Root string
	// Env is the image's own environment, as NAME=value.
	Env []string
}

// Machine is the user and mount namespace in which one workspace's containers run. It is safe for concurrent use.
type Machine struct {
	// dir is a host directory for the overlays' own files.
	dir string

	mu sync.Mutex
	// holder is the process that keeps the namespaces alive. It exits when requests, its standard input, closes.
	holder   *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	stderr   *Tail
}

// System is a container's root filesystem: a writable overlay on an image. One sandbox at a time may use it.
type System struct {
	machine *Machine
	root    string
	env     []string
}

// Close unmounts the system, so that its changes can be moved or removed. Its sandbox must have ended.
func (s *System) Close() error { return s.machine.ask(holderRequest{Target: s.root, Unmount: true}) }

func searchPathIn(env []string) string {
	for _, variable := range slices.Backward(env) {
		if path, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			return path
		}
	}
	return rootSearchPath
}

// holderRequest asks the holder to give Dir to a container's user, and then to mount it over Lower, if there is any.
type holderRequest struct {
	Dir   string
	Owner int
	// Lower is ordered from the top down.
	Lower           []string
	Target, WorkDir string
	// Unmount asks only to unmount Target.
	Unmount bool
}

// StartMachine starts a machine, which lives until Close or until this process exits.
func StartMachine(dir string) (*Machine, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	m := &Machine{dir: dir, holder: exec.Command(program, HolderCommand), stderr: NewTail(1 << 10)}
	m.holder.Stderr = m.stderr
	m.requests, err = m.holder.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := m.holder.StdoutPipe()
	if err != nil {
		return nil, err
	}
	m.replies = json.NewDecoder(replies)
	return m, userns.Start(m.holder)
}

// Give makes a new directory's files those of the containers' ordinary user. A directory that a container's user
// already owns stays as it is.
func (m *Machine) Give(dir string) error { return m.ask(holderRequest{Dir: dir, Owner: guest.UserID}) }

// Overlay makes dir a copy-on-write view of lower, which is ordered from the top down, for the machine's containers.
// Their changes are written to dir.
func (m *Machine) Overlay(dir string, lower ...string) error {
	return m.mount(holderRequest{Dir: dir, Owner: guest.UserID, Lower: lower, Target: dir})
}

// NewSystem makes a root filesystem whose changes are written to the new directory changes. earlier lists the changes
// of other systems on the same image that it starts from, newest first.
func (m *Machine) NewSystem(image Image, changes string, earlier ...string) (*System, error) {
	if err := os.MkdirAll(changes, 0o755); err != nil {
		return nil, err
	}
	system := &System{machine: m, root: filepath.Join(holderDir, newContainerName()), env: image.Env}
	return system, m.mount(holderRequest{Dir: changes, Lower: append(earlier, image.Root), Target: system.root})
}

func (m *Machine) mount(request holderRequest) (err error) {
	request.WorkDir, err = os.MkdirTemp(m.dir, "overlay-")
	if err != nil {
		return err
	}
	return m.ask(request)
}

func (m *Machine) ask(request holderRequest) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var failure string
	if err := errors.Join(json.NewEncoder(m.requests).Encode(request), m.replies.Decode(&failure)); err != nil {
		m.stop()
		return fmt.Errorf("%w: its machine has ended: %s", ErrExited, m.stderr)
	}
	if failure != "" {
		return errors.New(failure)
	}
	return nil
}

// Close unmounts the machine's overlays. Its sandboxes must have ended.
func (m *Machine) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stop()
}

func (m *Machine) stop() {
	_ = m.requests.Close()
	_ = m.holder.Wait()
}
