package sdkserver

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithoutATokenOnlyTheSameUserIsServed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = (&Server{StoreDir: t.TempDir()}).Listen(t.Context(), listener) }()
	const ping = `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`
	request := "Content-Length: " + strconv.Itoa(len(ping)) + "\r\n\r\n" + ping

	own, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer own.Close()
	_, err = io.WriteString(own, request)
	require.NoError(t, err)
	answer, _ := bufio.NewReader(own).ReadString('\n')
	assert.Contains(t, answer, "Content-Length")

	if os.Geteuid() != 0 {
		t.Skip("only root can connect as another user")
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	other := exec.Command(
		"bash",
		"-c",
		`exec 3<>/dev/tcp/127.0.0.1/$0 && echo connected; printf %s "$1" >&3; head -1 <&3`,
		port,
		request,
	)
	other.Dir = "/"
	other.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	output, _ := other.Output() // Its write or its read may fail.
	assert.Equal(t, "connected\n", string(output))
}
