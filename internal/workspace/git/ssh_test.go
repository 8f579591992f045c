package git_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/handoff/handoff/internal/workspace/git"
)

func newKey(t *testing.T) (ssh.Signer, string) {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	return signer, string(pem.EncodeToMemory(block))
}

// serveGitOverSSH listens on loopback, and runs git's server commands for one key.
func serveGitOverSSH(t *testing.T, allowed ssh.PublicKey) string {
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !bytes.Equal(key.Marshal(), allowed.Marshal()) {
				return nil, errors.New("unknown key")
			}
			return &ssh.Permissions{}, nil
		},
	}
	hostKey, _ := newKey(t)
	config.AddHostKey(hostKey)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if _, channels, requests, err := ssh.NewServerConn(conn, config); err == nil {
				go ssh.DiscardRequests(requests)
				go serveSession(<-channels)
			}
		}
	}()
	return listener.Addr().String()
}

func serveSession(offered ssh.NewChannel) {
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		var asked struct{ Command string }
		isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &asked) == nil
		_ = request.Reply(isExec, nil)
		if !isExec {
			continue
		}
		cmd := exec.Command("git-shell", "-c", asked.Command)
		stdin, _ := cmd.StdinPipe()
		go func() {
			_, _ = io.Copy(stdin, channel)
			stdin.Close()
		}()
		cmd.Stdout = channel
		cmd.Stderr = channel.Stderr()
		_ = cmd.Run()
		_, _ = channel.SendRequest("exit-status", false,
			ssh.Marshal(struct{ Code uint32 }{uint32(cmd.ProcessState.ExitCode())}))
		return
	}
}

func TestADeployKeyFetchesAndPushes(t *testing.T) {
	r := newRig(t)
	signer, key := newKey(t)
	r.remote = git.Remote{
		URL:       "ssh://git@" + serveGitOverSSH(t, signer.PublicKey()) + r.origin.Dir,
		DeployKey: key, KnownHosts: filepath.Join(t.TempDir(), "known hosts"),
	}
	_, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	commit := r.commit(r.base, "work")
	require.NoError(t, r.push(commit, ""))
	assert.Equal(t, commit, r.origin.Git("rev-parse", branch))
	assert.FileExists(t, r.remote.KnownHosts)

	_, r.remote.DeployKey = newKey(t)
	_, err = r.remote.DefaultBranch(t.Context())
	assertPermanent(t, err, "refused Handoff's credentials")
}
