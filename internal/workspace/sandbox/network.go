package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"
)

const (
	// ProxyAddress is the address of the Network's proxy, on the sandbox's own loopback interface.
	ProxyAddress = "127.0.0.1:39128"
	// TrustDir is where the sandbox finds the certificates that the proxy uses.
	TrustDir = "/handoff/trust"
	// CertificateFile, in TrustDir, has the proxy's authority as PEM.
	CertificateFile = "ca.pem"
	// handoverVariable tells the executor to send its listener over the descriptor handoverFile.
	handoverVariable, handoverFile = "HANDOFF_HANDOVER", 3
)

// Network is a proxy, which is a sandbox's only access to other hosts.
type Network interface {
	// Serve answers the sandbox's connections to ProxyAddress, until the listener is closed.
	Serve(net.Listener)
	// Trust is the host directory to show at TrustDir.
	Trust() string
	// Env returns the environment variables that make programs use ProxyAddress and TrustDir.
	Env() []string
	// WithLocal returns the same network, on which local answers the requests whose URL names ProxyAddress itself.
	WithLocal(local http.Handler) Network
}

// The executor listens inside the sandbox's network namespace, and hands the socket to the worker.
// So no socket of the host's is mounted, and no process inside relays the traffic.

// expectListener sets cmd up to receive the executor's listener. Call serve after starting cmd: it has network serve
// that listener until exited is closed.
func expectListener(cmd *exec.Cmd, network Network) (serve func(exited <-chan struct{}), err error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours := os.NewFile(uintptr(pair[0]), "handover")
	theirs := os.NewFile(uintptr(pair[1]), "handover")
	cmd.ExtraFiles = []*os.File{theirs}
	return func(exited <-chan struct{}) {
		theirs.Close()
		listener, err := receiveListener(ours)
		if err != nil {
			return // The executor did not start, which its first command reports.
		}
		go network.Serve(listener)
		<-exited
		listener.Close()
	}, nil
}

func receiveListener(handover *os.File) (net.Listener, error) {
	defer handover.Close()
	conn, err := net.FileConn(handover)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("no listener was handed over")
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(descriptors[0]), "proxy")
	defer socket.Close()
	return net.FileListener(socket)
}

// handOverListener listens at ProxyAddress and sends the socket to the worker. The executor calls it before it runs
// any command.
func handOverListener() error {
	if os.Getenv(handoverVariable) == "" {
		return nil
	}
	defer syscall.Close(handoverFile)
	listener, err := net.Listen("tcp", ProxyAddress)
	if err != nil {
		return fmt.Errorf("listening for the proxy: %w", err)
	}
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return err
	}
	controlErr := socket.Control(func(descriptor uintptr) {
		err = syscall.Sendmsg(handoverFile, []byte{0}, syscall.UnixRights(int(descriptor)), nil, 0)
	})
	return errors.Join(err, controlErr, os.Unsetenv(handoverVariable))
}
