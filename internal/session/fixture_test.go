package session

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// sameCommits makes the same steps give the same commits in any clone.
var sameCommits = []string{
	"GIT_AUTHOR_NAME=Agent", "GIT_AUTHOR_EMAIL=agent@handoff.invalid", "GIT_AUTHOR_DATE=@2000000000 +0000",
	"GIT_COMMITTER_NAME=Agent", "GIT_COMMITTER_EMAIL=agent@handoff.invalid", "GIT_COMMITTER_DATE=@2000000000 +0000",
	"GIT_EDITOR=true",
}

// fixture is a session with a real sandbox, in which the test plays the agent.
type fixture struct {
	// onOverlay makes rebuild start from a prepared environment.
	onOverlay bool
	*branchtest.Fixture
	t     *testing.T
	s     *session
	turns int
}

func newFixture(t *testing.T, files map[string]string) *fixture {
	d := &fixture{Fixture: branchtest.New(t, files), t: t}
	d.rebuild()
	return d
}

// rebuild moves the task to a new worker, which has only the database and the remote.
func (d *fixture) rebuild() {
	ctx := d.t.Context()
	d.Settings.Env.DataDir = d.t.TempDir()
	manager, err := workspace.NewManager(d.Settings.Env.DataDir, sandbox.Bubblewrap)
	require.NoError(d.t, err)
	manager.LargeIndexBytes = 0 // So that small repositories test the shortcut too.
	d.s = openSession(d.t, d.Fixture)
	t := d.s.task
	tree, err := d.s.branch.Tree(ctx, t)
	require.NoError(d.t, err)
	checkout := workspace.Checkout{
		Branch:  t.HeadRef,
		Head:    t.Parent(),
		BaseRef: t.BaseRef,
		Base:    t.Target(),
		Tree:    tree,
	}
	if d.onOverlay {
		checkout.From = d.prepare(manager, checkout)
	}
	w, err := manager.Create(ctx, d.s.branch.Mirror, checkout)
	require.NoError(d.t, err)
	d.t.Cleanup(func() {
		require.NoError(d.t, w.Close())
		require.NoError(d.t, manager.Close())
	})
	d.s.workspace = &environment.Ready{Workspace: w}
	require.NoError(d.t, d.s.resumeRepository(ctx))
	require.NoError(d.t, d.s.showMerge(ctx))
	d.fetch()
}

// prepare makes a prepared environment of a checkout, with no setup steps.
func (d *fixture) prepare(manager *workspace.Manager, checkout workspace.Checkout) *workspace.Prepared {
	w, err := manager.Create(d.t.Context(), d.s.branch.Mirror, checkout)
	require.NoError(d.t, err)
	kept, err := w.Keep(d.t.Context(), checkout.Head, d.t.TempDir()+"/kept", false)
	require.NoError(d.t, err)
	require.NoError(d.t, w.Close())
	return &kept
}

func (d *fixture) fetch() string {
	tip, err := d.s.branch.Fetch(d.t.Context(), "main")
	require.NoError(d.t, err)
	require.NoError(d.t, d.s.workspace.Clone.ShowBase(d.t.Context(), "main", tip))
	return tip
}

// moveBase has a person push to the base, and the agent fetch it.
func (d *fixture) moveBase(files map[string]string) string {
	_, err := d.Remote.Commit(d.Bot, "main", "By a person", files)
	require.NoError(d.t, err)
	return d.fetch()
}

// sh runs a script that must succeed, and takes no checkpoint.
func (d *fixture) sh(script string) string {
	d.t.Helper()
	var output strings.Builder
	command := sandbox.Command{
		Args: []string{"bash", "-ec", script}, Env: sameCommits, MergeStderr: true, MayLeaveProcesses: true,
	}
	exit, err := d.s.workspace.Run(d.t.Context(), command, &output)
	require.NoError(d.t, err)
	require.Zero(d.t, exit.Code, output.String())
	return strings.TrimRight(output.String(), "\n")
}

// turn runs a script, and stores its checkpoint.
func (d *fixture) turn(script string) workspace.Snapshot {
	d.t.Helper()
	d.sh(script)
	d.turns++
	snapshot, err := d.s.workspace.Clone.Snapshot(d.t.Context())
	require.NoError(d.t, err)
	var progress store.Progress
	require.NoError(d.t, d.s.addTurn(d.t.Context(), &progress, snapshot, d.turns))
	require.NoError(d.t, d.s.save(d.t.Context(), progress))
	return snapshot
}

// finish ends the attempt. If the agent is sent back, finish starts its next go and returns what it is told.
func (d *fixture) finish() (told string) {
	d.t.Helper()
	require.NoError(d.t, d.s.commit(d.t.Context(), done))
	if t := d.Task(); t.Phase == task.Queued {
		d.resume()
		return t.Inbox[0].Text
	}
	return ""
}

// resume starts a queued task again in the same workspace.
func (d *fixture) resume() {
	d.Start()
	d.keepWorkspace()
}

// revise starts a second attempt in the same workspace.
func (d *fixture) revise() {
	d.Revise()
	d.keepWorkspace()
}

func (d *fixture) keepWorkspace() {
	require.NoError(d.t, d.s.reload(d.t.Context()))
	require.NoError(d.t, d.s.workspace.Clone.Committed(d.t.Context(), d.s.task.HeadRef, d.s.task.Parent()))
}

// published lists what the task's commit changes.
func (d *fixture) published() string {
	d.t.Helper()
	t := d.Task()
	require.Equal(d.t, task.Checking, t.Phase)
	return d.sh("git diff-tree -r --name-status " + t.DiffBase() + " " + t.HeadSHA + " | tr '\\t\\n' ' ,'")
}

// show prints the task's commit in one of git log's formats.
func (d *fixture) show(format string) string {
	return d.sh("git log -1 --format='" + format + "' " + d.Task().HeadSHA)
}
