package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// withRegistry starts the registry that Handoff asks for every image. Call it before serve.
func (w *world) withRegistry() *imagetest.Registry {
	for _, variable := range w.env {
		if dir, isDataDir := strings.CutPrefix(variable, "HANDOFF_DATA_DIR="); isDataDir {
			// An ordinary user cannot remove the files of a container's users.
			w.t.Cleanup(func() { require.NoError(w.t, userns.RemoveAll(dir)) })
		}
	}
	registry := imagetest.NewRegistry(w.t)
	w.with("HANDOFF_IMAGE_MIRROR=" + registry.URL)
	return registry
}

// imageWorld is like usualWorld, but its tasks run in a Debian image. Push any other images to the registry.
func imageWorld(t *testing.T, checks []object) (*world, *imagetest.Registry) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	registry := w.withDebian()
	return w.serve().enable(checks), registry
}

// withDebian makes tasks run in a Debian image. Call it before serve.
func (w *world) withDebian() *imagetest.Registry {
	registry := w.withRegistry()
	config := images.Config{Env: []string{"SUITE=12"}}
	registry.Push("debian:12", imagetest.Image{Base: imagetest.Debian, Config: config})
	w.with("HANDOFF_IMAGE=debian:12")
	return registry
}

func TestATaskRunsInAnImageWithSudo(t *testing.T) {
	w, _ := imageWorld(t, []object{{"name": "setup", "run": "grep setup ~/mine && test ! -e /etc/mine"}})
	w.push("main", map[string]string{setupFile: setupSteps("run: echo setup > ~/mine")})
	id := w.submit("Use sudo",
		Bash("echo $(id -un) $SUITE $(cat ~/mine); echo agent | sudo tee /etc/mine; echo 3 > price.txt"),
		Say("Done."))
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified, "the check did not see the agent's system")
	assert.Contains(t, w.model.Requests("Use sudo")[1].LastToolResult(), "agent 12 setup\nagent")
	assert.Contains(t, w.log(id), "Downloading the image debian:12")

	id, output := w.ask("Again", "cat ~/mine /etc/mine 2>/dev/null")
	assert.Equal(t, "setup", output)
	assert.NotContains(t, w.log(id), "Downloading")

	w.submit("Browse", browse("snapshot", Args{}), Say("Done."))
	w.eventually("the answer", func() bool { return len(w.model.Requests("Browse")) >= 2 })
	assert.Contains(t, w.model.Requests("Browse")[1].LastToolResult(), "apt-get install -y chromium",
		"the browser is looked for in the image, and not on the worker")
}

func TestWithoutContainersAnImageIsReadOnly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	config := images.Config{Env: []string{"SUITE=12"}}
	w.withRegistry().Push("debian:12", imagetest.Image{Base: imagetest.Debian, Config: config})
	broken := t.TempDir()
	const refuse = "#!/bin/sh\necho no entry >&2\nexit 1\n"
	require.NoError(t, os.WriteFile(filepath.Join(broken, "runc"), []byte(refuse), 0o755))
	path := "PATH=" + broken + ":" + os.Getenv("PATH")
	w.with("HANDOFF_IMAGE=debian:12", path).serve().enable(nil)
	id, output := w.ask("Look", "echo $SUITE $(rg -l 1 price.txt) $(touch /usr/mine 2>&1)")
	assert.Regexp(t, "^12 price.txt .*Read-only file system", output)
	assert.Contains(t, w.log(id), "debian:12 is read-only and has no sudo")
	assert.Regexp(t, `(?s)warning +images .*no entry.*Fix: `, w.doctor(path).stdout)
}

func TestARootFilesystemHasSudoOnAMirrorFromAStrictUmask(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	data := t.TempDir()
	output, err := exec.Command("tar", "-xf", imagetest.Archive(t, imagetest.Debian), "-C", root,
		"--exclude=./dev/*", "--no-same-owner", "--no-same-permissions").CombinedOutput()
	require.NoError(t, err, "%s", output)
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_DATA_DIR=" + data)
	w.withRegistry()
	w.serve().enable(nil)
	const closeMirrors = `rm "$0"/*.git/handoff-readable; chmod -R go-rwx "$0"`
	require.NoError(t, exec.Command("sh", "-c", closeMirrors, filepath.Join(data, "mirrors")).Run())

	w.must(http.MethodPut, "/api/repos/"+repoName+"/environment", object{"root_filesystem": root}, nil)
	_, seen := w.ask("Use sudo", "sudo touch /usr/mine && echo $(stat -c %U /usr/mine) $(git show HEAD:price.txt)")
	assert.Equal(t, "root 1", seen)
	assert.NoFileExists(t, filepath.Join(root, "usr/mine"))
}

func TestARepositorysImageAtAPrivateAddressIsRefused(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_DATA_DIR="+data, "HANDOFF_SECRET_KEY="+storetest.SecretKey)
	w.serve().enable(nil)
	reference := imagetest.NewRegistry(t).Push("acme/app:1", imagetest.Image{Files: map[string]string{"a": "a"}})
	_, err := storetest.Open(t, filepath.Join(data, "handoff.db")).ChangeRepository(t.Context(), repoName,
		func(r *store.Repository) error {
			r.Image = reference
			return nil
		})
	require.NoError(t, err)
	assert.Contains(t, w.waitIdle(w.submit("Look", Say("Done.")), "needs_human").Escalation.Reason,
		"127.0.0.1 is not a public address")
}
