package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

func runIn(t *testing.T, launcher *sandbox.Launcher, root *sandbox.Image, script string) (string, error) {
	dir := t.TempDir()
	box, err := launcher.Start(
		sandbox.Spec{Work: sandbox.Mount{Host: dir, Inside: sandbox.WorkDir}, Scratch: dir, Root: root},
	)
	if err != nil {
		return "", err
	}
	defer box.Close()
	var output strings.Builder
	_, err = box.Run(t.Context(), sandbox.Command{Args: []string{"bash", "-c", script}, MergeStderr: true}, &output)
	return strings.TrimSpace(output.String()), err
}

func TestARootFilesystemReplacesTheHostsPrograms(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	const unpack = `mkdir -p usr/bin etc opt/package && ln -s usr/bin bin && cp /bin/bash usr/bin &&
		touch usr/bin/git usr/bin/rg etc/passwd &&
		echo mine > etc/package.conf &&
		cp -L --parents $({ ldd /bin/bash; ldd "$0"; } 2>/dev/null | grep -o '/[^ ]*' | sort -u) .`
	cmd := exec.Command("sh", "-c", unpack, self)
	cmd.Dir = root
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	launcher := &sandbox.Launcher{Mode: sandbox.Bubblewrap}
	seen, err := runIn(t, launcher, &sandbox.Image{Root: root},
		`echo /bin/* $(</etc/package.conf); [[ $(</etc/passwd) == *agent* ]] && echo x > /opt/package/new`)
	require.NoError(t, err)
	assert.Regexp(t, "^/bin/bash /bin/git /bin/rg mine\n.*Read-only file system$", seen)

	require.NoError(t, os.RemoveAll(filepath.Join(root, "etc")))
	require.NoError(t, os.Symlink("/etc", filepath.Join(root, "etc")))
	seen, err = runIn(t, launcher, &sandbox.Image{Root: root}, "echo /etc/*")
	require.NoError(t, err)
	assert.Contains(t, seen, "/etc/passwd")
	assert.NotContains(t, seen, "/etc/os-release", "a link in the image led to the host's files")

	require.NoError(t, launcher.CheckRoot(root))
	launcher.Hidden = []string{filepath.Join(root, "opt")}
	assert.ErrorContains(t, launcher.CheckRoot(root), "holds Handoff's own data")
}

func TestASandboxCannotExceedOrRaiseItsLimits(t *testing.T) {
	t.Parallel()
	launcher := &sandbox.Launcher{
		Mode:   sandbox.Bubblewrap,
		Limits: sandbox.Limits{Processes: 2000, MemoryBytes: 2 << 30},
	}
	seen, err := runIn(t, launcher, nil,
		`ulimit -u; ulimit -u 2001 2>/dev/null || echo kept; dd if=/dev/zero of=/dev/null bs=3G count=1`)
	require.NoError(t, err)
	assert.Regexp(t, "^2000\nkept\ndd: memory exhausted", seen)
}
