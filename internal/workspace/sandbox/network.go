package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
)

const (
	// ProxyAddress is the address of the Network's proxy, on the sandbox's own loopback interface.
	ProxyAddress = "127.0.0.1:39128"
	// TrustDir is where the sandbox finds the certificates that the proxy uses.
	TrustDir = "/handoff/trust"
	// CertificateFile is the file in TrustDir that has the proxy's authority as PEM.
	CertificateFile = "ca.pem"
)

// Network is a proxy, which is a sandbox's only access to other hosts.
type Network interface {
	// Serve answers the sandbox's connections to ProxyAddress, until the listener is closed.
	Serve(net.Listener)
	// Trust is the host directory to show at TrustDir.
	Trust() string
	// Env returns the environment variables that make programs use TrustDir, and use ProxyAddress for every host other
	// than the sandbox itself and those in direct.
	Env(direct ...string) []string
	// WithLocal returns the same network, on which local answers the requests whose URL names ProxyAddress itself.
	WithLocal(local http.Handler) Network
}

// hasPeers reports whether a sandbox can reach anything outside itself.
func (s Spec) hasPeers() bool { return s.Network != nil || s.LAN != nil }

// connectWithPeers starts a sandbox, and connects it to its proxy and its LAN before it runs any command.
func connectWithPeers(cmd *exec.Cmd, spec Spec) (*Box, error) {
	inside, theirs, err := newSockets()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, theirs)
	box, err := connect(cmd, spec.Share)
	theirs.Close()
	if err != nil {
		inside.Close()
		return nil, err
	}
	box.closeAtExit(inside)
	if err := connectPeers(box, inside, spec); err != nil {
		box.Close()
		return nil, fmt.Errorf("%w (connecting its network: %w)", box.exitErr, err)
	}
	return box, nil
}

func connectPeers(box *Box, inside *sockets, spec Spec) error {
	if spec.Network != nil {
		listener, err := inside.listen(ProxyAddress)
		if err != nil {
			return err
		}
		box.closeAtExit(listener)
		go spec.Network.Serve(listener)
	}
	if spec.LAN == nil {
		return nil
	}
	return spec.LAN.join(box, inside, spec)
}

func (b *Box) closeAtExit(resource io.Closer) {
	go func() {
		<-b.exited
		resource.Close()
	}()
}
