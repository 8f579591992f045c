package setup_test

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/sandbox/sandboxtest"
	"github.com/handoff/handoff/internal/workspace/setup"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

var launcher = &sandbox.Launcher{Mode: sandbox.Bubblewrap}

type files map[string]string

func (f files) fs() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return tree
}

type rig struct {
	setup.Config
	t       *testing.T
	box     *sandbox.Box
	dir     string
	actions map[string]files
	steps   []setup.Step
}

func newRig(t *testing.T, repository files, mounts ...sandbox.Mount) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	require.NoError(t, os.CopyFS(r.dir, repository.fs()))
	spec := sandbox.Spec{
		Work:    sandbox.Mount{Host: r.dir, Inside: sandbox.WorkDir, Writable: true},
		Scratch: t.TempDir(),
		Mounts:  mounts,
	}
	var err error
	r.box, err = launcher.Start(spec)
	require.NoError(t, err)
	t.Cleanup(r.box.Close)
	r.Config = setup.Config{
		Sandbox:   r.box,
		Workspace: sandbox.WorkDir,
		Home:      spec.Home().Inside,
		Repo:      "acme/shop",
		Ref:       "main",
		SHA:       "abc123",
		Finished:  func(step setup.Step) { r.steps = append(r.steps, step) },
		Action: func(_ context.Context, repo, ref string, archive io.Writer) error {
			action, ok := r.actions[repo+"@"+ref]
			if !ok {
				return errors.New("no such repository")
			}
			w := tar.NewWriter(archive)
			return errors.Join(w.AddFS(action.fs()), w.Close())
		},
	}
	return r
}

func (r *rig) plan(steps string) *repoconfig.Setup {
	plan, _ := repoconfig.LoadSetup(
		files{".github/workflows/copilot-setup-steps.yml": "jobs:\n copilot-setup-steps:\n  steps:" + steps}.fs(),
	)
	require.Empty(r.t, plan.Obstacle)
	return plan
}

func (r *rig) run(steps string) setup.Result {
	r.steps = nil
	result, err := setup.Run(r.t.Context(), r.plan(steps), r.Config)
	require.NoError(r.t, err)
	return result
}

func (r *rig) outcomes() (outcomes []string) {
	for _, step := range r.steps {
		outcomes = append(outcomes, step.Outcome)
	}
	return outcomes
}

func (r *rig) file(name string) string { return filepath.Join(r.dir, name) }
