package setup_test

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"

	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// buildRepository makes an apt repository of packages that each have one program, which prints its name.
const buildRepository = `for name in greet shellcheck; do
		mkdir -p $name/DEBIAN $name/usr/bin
		printf '#!/bin/sh\necho %s\n' $name >$name/usr/bin/$name
		printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: A\nDescription: A\n' $name >$name/DEBIAN/control
		chmod -R 755 $name
		dpkg-deb --root-owner-group -Zgzip --build $name
		cat $name/DEBIAN/control >>Packages
		printf 'Filename: ./%s\nSize: %s\n' $name.deb $(wc -c <$name.deb) >>Packages
		printf 'SHA256: %.64s\n\n' "$(sha256sum $name.deb)" >>Packages
	done`

// oneServer is an internet on which every name leads to one loopback server.
type oneServer struct{ *httptest.Server }

func (oneServer) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("203.0.113.7")}, nil
}

func (s oneServer) DialContext(context.Context, string, string) (net.Conn, error) {
	return net.Dial("tcp", s.Listener.Addr().String())
}

// aptNetwork returns a new firewall's network, on which https://example.com is that repository.
func aptNetwork(t *testing.T) sandbox.Network {
	build := exec.Command("sh", "-ec", buildRepository)
	build.Dir = t.TempDir()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	server := oneServer{httptest.NewTLSServer(http.FileServer(http.Dir(build.Dir)))}
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	wall, err := firewall.New(firewall.Options{
		Dir: t.TempDir(), Resolver: server, Dialer: server, RootCAs: roots, Proxy: &httpproxy.Config{},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wall.Close()) })
	return wall.Network(firewall.Policy{Open: true}, nil)
}

// newContainerRig returns a rig whose system starts from earlier ones, and the directory of its own changes.
func newContainerRig(t *testing.T, image *sandbox.Image, earlier ...string) (r *rig, changes string) {
	dir := t.TempDir()
	machine, err := sandbox.StartMachine(dir)
	require.NoError(t, err)
	changes = filepath.Join(dir, "system")
	system, err := machine.NewSystem(*image, changes, earlier...)
	require.NoError(t, err)
	t.Cleanup(func() {
		machine.Close()
		require.NoError(t, userns.RemoveAll(dir))
	})
	return rigIn(
			t,
			filepath.Join(dir, "work"),
			nil,
			sandbox.Spec{Scratch: dir, System: system, Network: aptNetwork(t)},
		),
		changes
}

func TestStepsChangeTheSystemAsOnAHostedRunner(t *testing.T) {
	t.Parallel()
	image := imagetest.Unpacked(t, imagetest.Debian)
	r, changes := newContainerRig(t, image)
	require.Nil(t, r.run(`
  - run: |
      echo 'deb [trusted=yes] https://example.com ./' | sudo tee /etc/apt/sources.list
      sudo update-ca-certificates
      mkdir /opt/mine /usr/local/lib/node_modules/mine "$RUNNER_TOOL_CACHE/mine"
      test -d /usr/share/man/man1
      install /bin/true /usr/local/bin/mine
      test "$(sudo sh -c 'echo $HOME ${JAVA_TOOL_OPTIONS:+java}')" = "/root java"
      sudo curl -fsS https://example.com/Packages`).Failed)
	r.box.Close()

	// Each firewall has an authority of its own. No step updates apt's lists, or installs shellcheck.
	r, later := newContainerRig(t, image, changes)
	require.Nil(t, r.run(`
  - run: sudo apt-get install greet
  - run: shellcheck && mine`).Failed)
	assert.Equal(t, "Install the runner's tools", r.steps[0].Name)
	r.box.Close()

	r, _ = newContainerRig(t, image, later, changes)
	require.Nil(t, r.run("\n  - run: greet; shellcheck; echo $RUNNER_TOOL_CACHE").Failed)
	assert.Equal(t, "greet\nshellcheck\n/opt/hostedtoolcache\n", r.steps[0].Output)
}
