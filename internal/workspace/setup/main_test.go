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
	"github.com/handoff/handoff/internal/workspace/toolcache"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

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
	return rigIn(t, t.TempDir(), repository, sandbox.Spec{Scratch: t.TempDir(), Mounts: mounts})
}

func rigIn(t *testing.T, dir string, repository files, spec sandbox.Spec) *rig {
	r := &rig{t: t, dir: dir}
	require.NoError(t, os.CopyFS(r.dir, repository.fs()))
	spec.Work = sandbox.Mount{Host: r.dir, Inside: sandbox.WorkDir, Writable: true}
	tools, err := toolcache.Open(filepath.Join(t.TempDir(), "tools"))
	require.NoError(t, err)
	launcher := &sandbox.Launcher{Mode: sandbox.Bubblewrap, ToolCache: tools.Dir}
	r.box, err = launcher.Start(spec)
	require.NoError(t, err)
	t.Cleanup(r.box.Close)
	r.Config = setup.Config{
		Sandbox:        r.box,
		Workspace:      sandbox.WorkDir,
		Home:           spec.Home().Inside,
		HasRoot:        spec.System != nil,
		SharedTools:    tools,
		SharedToolsDir: launcher.ToolCacheMount().Inside,
		Repo:           "acme/shop",
		Ref:            "main",
		SHA:            "abc123",
		Finished:       func(step setup.Step) { r.steps = append(r.steps, step) },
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

// onPath is a sandbox whose commands start with another PATH.
type onPath struct {
	setup.Sandbox
	path string
}

func (s onPath) Run(ctx context.Context, command sandbox.Command, output io.Writer) (sandbox.Exit, error) {
	command.Env = append([]string{"PATH=" + s.path}, command.Env...)
	return s.Sandbox.Run(ctx, command, output)
}

// hide leaves the steps with only the system's programs, less the named ones.
func (r *rig) hide(programs ...string) {
	const link = `mkdir /tmp/bin; cd /tmp/bin; ln -s /usr/bin/* .; rm -f "$@"`
	command := sandbox.Command{Args: append([]string{"sh", "-ec", link, "sh"}, programs...)}
	exit, err := r.box.Run(r.t.Context(), command, io.Discard)
	require.NoError(r.t, err)
	require.Zero(r.t, exit)
	r.Sandbox = onPath{r.box, "/tmp/bin"}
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
