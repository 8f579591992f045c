// Package gittest makes real repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Repo is a repository with a work tree, as a person has it.
type Repo struct {
	t   testing.TB
	Dir string
}

// New returns a repository on the branch main. It has one commit of the files, or none if there are none.
func New(t testing.TB, files map[string]string) Repo {
	r := Repo{t, t.TempDir()}
	r.Git("init", "--quiet", "--initial-branch=main")
	if len(files) > 0 {
		r.Commit(files)
	}
	return r
}

// Git runs a command that must succeed, and returns its trimmed output.
func (r Repo) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git",
		append([]string{"-c", "user.name=Tester", "-c", "user.email=tester@example.com"}, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

// Write writes files into the work tree. One that starts with #! is executable.
func (r Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(r.t, os.WriteFile(path, []byte(content), mode))
	}
}

// Commit writes files, commits everything and returns the commit.
func (r Repo) Commit(files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--message", "Change files")
	return r.Git("rev-parse", "HEAD")
}

// Pack returns a pack of a tree and everything in it.
func (r Repo) Pack(tree string) []byte {
	r.t.Helper()
	cmd := exec.Command("git", "-C", r.Dir, "pack-objects", "--revs", "--stdout", "-q")
	cmd.Stdin = strings.NewReader(tree + "\n")
	pack, err := cmd.Output()
	require.NoError(r.t, err)
	return pack
}
