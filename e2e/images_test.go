package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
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
	registry := w.withRegistry()
	registry.Push("debian:12", imagetest.Image{Base: imagetest.Debian, Config: images.Config{Env: []string{"SUITE=12"}}})
	return w.with("HANDOFF_IMAGE=debian:12").serve().enable(checks), registry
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
}
