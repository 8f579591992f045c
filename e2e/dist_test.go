//go:build dist

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// shell runs a script in a directory, and returns its output.
func shell(t *testing.T, dir, script string, args ...string) string {
	cmd := exec.Command("bash", append([]string{"-ec", script, "-"}, args...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// worldWritableDir returns a temporary directory outside the checkout that any user can write to.
func worldWritableDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "handoff-dist-")
	require.NoError(t, err)
	t.Cleanup(func() { shell(t, "/", `chmod -R u+rwx "$1"; rm -rf "$1"`, dir) })
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}

func TestTheArchiveDoesTheMainJob(t *testing.T) {
	shell(t, "../dist", "sha256sum --check --strict handoff_*_checksums.txt")
	archives, err := filepath.Glob("../dist/handoff_*_linux_" + runtime.GOARCH + ".tar.gz")
	require.NoError(t, err)
	require.Len(t, archives, 1)
	dir := worldWritableDir(t)
	name := strings.TrimSuffix(filepath.Base(archives[0]), ".tar.gz")
	shell(t, ".", `tar -xzf "$1" -C "$2"`, archives[0], dir)
	dir = filepath.Join(dir, name)

	assert.Equal(t, "handoff version "+strings.Split(name, "_")[1]+"\n", shell(t, dir, "./handoff --version"))
	assert.Contains(t, shell(t, dir, "source completions/handoff.bash; complete -p handoff; ./handoff __complete dele"),
		"delegate")
	files := []string{
		"LICENSE", "THIRD_PARTY_LICENSES", "CHANGELOG.md", "docs/reference/install.md",
		"deploy/systemd/handoff.service",
	}
	for _, file := range files {
		assert.FileExists(t, filepath.Join(dir, file))
	}
	doesTheMainJob(t, filepath.Join(dir, "handoff"))
}

func TestGoInstallFromACloneDoesTheMainJob(t *testing.T) {
	dir := worldWritableDir(t)
	shell(t, "..", `git clone -q "file://$PWD" "$1/clone"; cd "$1/clone"
		GOBIN=$1 go install -buildvcs=auto ./cmd/handoff
		rm -rf "$1/clone"`, dir)
	assert.Regexp(t, `^handoff version \d+\.\d+\.\d+`, shell(t, dir, "./handoff --version"))
	doesTheMainJob(t, filepath.Join(dir, "handoff"))
}

// doesTheMainJob takes a task through a revision to a pull request, as a user with no privileges and no home.
func doesTheMainJob(t *testing.T, program string) {
	w := newWorld(t, githubtest.RepoConfig{}).
		with("HANDOFF_DATA_DIR="+filepath.Join(worldWritableDir(t), "data"), "HOME=/nonexistent", "PATH=/usr/bin:/bin")
	serve := exec.Command(program, "serve")
	serve.Dir = "/"
	if os.Getuid() == 0 {
		const nobody = 65534
		serve.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	w.server = startCommand(t, w.env, serve)
	w.enable(priceCheck)

	id := w.submit("The price is wrong", setPrice("2"), Say("Set it"), setPrice("3"), Say("Set the price to 3"))
	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
	require.Len(t, w.repo.PullRequests(), 1)
	assert.True(t, w.repo.PullRequests()[0].Draft)
}
