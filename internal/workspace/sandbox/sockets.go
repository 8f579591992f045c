package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A socket stays in the network namespace in which it was made. So the executor makes sockets and hands them over, and
// the worker listens and connects with them. No socket of the host's is mounted, and no process inside relays traffic.

// handoverVariable tells the executor to answer requests for sockets on the descriptor handoverFile.
const handoverVariable, handoverFile = "HANDOFF_HANDOVER", 3

// handoverTimeout includes the sandbox's start. Only a frozen executor reaches it.
const handoverTimeout = 2 * time.Minute

// sockets gets sockets from one sandbox. A request is one byte, which is the address family.
type sockets struct {
	mu       sync.Mutex
	handover *net.UnixConn
}

// newSockets also returns the file that the executor must have as handoverFile.
func newSockets() (_ *sockets, theirs *os.File, _ error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(pair[1]), "handover")
	handover, err := handoverAt(pair[0])
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return &sockets{handover: handover}, theirs, nil
}

// handoverAt takes over a descriptor. No child process inherits the connection.
func handoverAt(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), "handover")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func (s *sockets) Close() error { return s.handover.Close() }

// open returns the descriptor of a new socket.
func (s *sockets) open(family byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.handover.SetDeadline(time.Now().Add(handoverTimeout))
	if _, err := s.handover.Write([]byte{family}); err != nil {
		return 0, err
	}
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := s.handover.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return 0, errors.Join(err, s.Close()) // A late answer must not pass for the next one.
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return 0, errors.New("no socket was handed over")
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(descriptors) == 0 {
		return 0, errors.New("no socket was handed over")
	}
	for _, extra := range descriptors[1:] {
		syscall.Close(extra)
	}
	return descriptors[0], nil
}

// substitute puts one of the sandbox's sockets in place of the one that package net is about to bind or connect.
func (s *sockets) substitute(network, _ string, ours syscall.RawConn) error {
	family := byte(syscall.AF_INET)
	if network == "tcp6" {
		family = syscall.AF_INET6
	}
	theirs, err := s.open(family)
	if err != nil {
		return err
	}
	defer syscall.Close(theirs)
	controlErr := ours.Control(func(descriptor uintptr) {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		err = errors.Join(syscall.SetNonblock(theirs, true), unix.Dup2(theirs, int(descriptor)))
		syscall.CloseOnExec(int(descriptor))
	})
	return errors.Join(err, controlErr)
}

// listen listens at an IP address and port inside the sandbox.
func (s *sockets) listen(address string) (net.Listener, error) {
	config := net.ListenConfig{Control: s.substitute}
	return config.Listen(context.Background(), "tcp", address)
}

// dial connects from inside the sandbox to an IP address and port.
func (s *sockets) dial(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: s.substitute}
	return dialer.DialContext(ctx, "tcp", address)
}

// serveSockets is the executor's side. It answers in the background.
func serveSockets() error {
	if os.Getenv(handoverVariable) == "" {
		return nil
	}
	handover, err := handoverAt(handoverFile)
	if err != nil {
		return err
	}
	go func() {
		family := make([]byte, 1)
		for {
			if _, err := handover.Read(family); err != nil {
				return
			}
			handOver(handover, int(family[0]))
		}
	}()
	return os.Unsetenv(handoverVariable)
}

// handOver answers with no socket if it cannot make one.
func handOver(handover *net.UnixConn, family int) {
	kind := syscall.SOCK_STREAM
	if family == netlinkFamily {
		kind = syscall.SOCK_RAW
	}
	// The lock keeps a command that starts meanwhile from inheriting the socket.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var rights []byte
	socket, err := syscall.Socket(family, kind, 0)
	if err == nil {
		defer syscall.Close(socket)
		rights = syscall.UnixRights(socket)
	}
	_, _, _ = handover.WriteMsgUnix([]byte{0}, rights, nil)
}
