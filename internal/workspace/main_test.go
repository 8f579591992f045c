package workspace_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

type rig struct {
	t       *testing.T
	dataDir string
	origin  gittest.Repo
	manager *workspace.Manager
	mirror  *git.Mirror
	base    string
	// copies means that workspaces must start from a copy of their prepared environment, and not from an overlay.
	copies bool
	// image makes the sandboxes containers.
	image *sandbox.Image
	// largeFiles means that withOrigin asks for the Git LFS files.
	largeFiles bool
	*workspace.Workspace
}

func newRig(t *testing.T, mode sandbox.Mode) *rig {
	origin := gittest.New(t, map[string]string{"a.txt": "one\n", "dir/b.txt": "two\n", ".gitignore": "*.log\n"})
	origin.Git("tag", "v1")
	return rigOn(t, mode, origin, filepath.Join(t.TempDir(), "data dir"))
}

// newContainerRig returns a rig whose sandboxes are containers of an image.
func newContainerRig(t *testing.T, image *sandbox.Image) *rig {
	r := newRig(t, sandbox.Bubblewrap)
	r.image = image
	r.checkOut(r.snapshot().Tree)
	return r
}

func rigOn(t *testing.T, mode sandbox.Mode, origin gittest.Repo, dataDir string) *rig {
	r := &rig{t: t, origin: origin, dataDir: dataDir}
	var err error
	r.manager, err = workspace.NewManager(r.dataDir, mode)
	require.NoError(t, err)
	r.manager.LargeIndexBytes = 0 // So that small repositories test the shortcut too.
	t.Cleanup(func() { require.NoError(t, r.manager.Close()) })
	remote := git.Remote{URL: origin.Dir}
	r.mirror, err = git.MirrorOf(t.Context(), dataDir, remote)
	require.NoError(t, err)
	r.base, err = r.mirror.Fetch(t.Context(), remote, "main")
	require.NoError(t, err)
	tree, err := r.mirror.TreeOf(t.Context(), r.base)
	require.NoError(t, err)
	r.checkOut(tree)
	return r
}

func (r *rig) checkOut(tree string) {
	w, err := r.manager.Create(r.t.Context(), r.mirror, workspace.Checkout{
		Branch: "copilot/work", Head: r.base, BaseRef: "main", Base: r.base, Tree: tree, Image: r.image,
	})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, w.Close()) })
	r.Workspace = w
}

// try runs a script in the sandbox, and returns its output and whether it succeeded.
func (r *rig) try(script string) (string, bool) {
	r.t.Helper()
	var output strings.Builder
	exit, err := r.Run(r.t.Context(), sandbox.Command{Args: []string{"bash", "-ec", script}, MergeStderr: true},
		&output)
	require.NoError(r.t, err)
	return strings.TrimRight(output.String(), "\n"), exit.Code == 0
}

func (r *rig) sh(script string) string {
	r.t.Helper()
	output, ok := r.try(script)
	require.True(r.t, ok, output)
	return output
}

func (r *rig) snapshot() workspace.Snapshot {
	r.t.Helper()
	snapshot, err := r.Clone.Snapshot(r.t.Context())
	require.NoError(r.t, err)
	return snapshot
}
