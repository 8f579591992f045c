// Package branchtest sets up a task with a real database, mirror and remote. A test plays the agent, the people and
// the other jobs itself, so it can put their steps in any order.
package branchtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// The task's ID and its branch.
const (
	TaskID  = "task"
	HeadRef = "copilot/work"
)

var rules = task.Rules{MaxAttempts: task.DefaultMaxAttempts, Tools: task.FreeTools()}

// Fixture is one task on a repository of the GitHub stand-in.
type Fixture struct {
	Store    *store.Store
	Settings *settings.Settings
	Branches *branch.Opener
	Server   *githubtest.Server
	Remote   *githubtest.Repo
	// Bot is Handoff's account on the stand-in.
	Bot githubtest.User
	// Session is the lease on the task's session job.
	Session *store.Lease

	t *testing.T
	// files is the agent's work tree.
	files gittest.Repo
	turn  int
}

// New returns a task that is working, on a repository with the files.
func New(t *testing.T, files map[string]string) *Fixture {
	f := &Fixture{t: t, turn: 1, Store: storetest.SQLite(t), files: gittest.New(t, files)}
	server, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	bot := server.AddUser("bot")
	f.Server = server
	f.Bot = bot
	f.Remote, err = server.AddRepo(githubtest.RepoConfig{
		Name:    "acme/shop",
		FromGit: f.files.Dir,
		Access:  map[string]githubtest.Permission{bot.Login: githubtest.Write},
	})
	require.NoError(t, err)
	env := settings.Env{DataDir: t.TempDir(), GitHub: settings.GitHub{URL: server.URL, Token: bot.Token}}
	f.Settings = &settings.Settings{Store: f.Store, Env: env}
	f.Branches = &branch.Opener{Store: f.Store, Settings: f.Settings}

	_, err = f.Store.SaveRepository(t.Context(), store.Repository{Name: "acme/shop", Enabled: true, Rules: rules})
	require.NoError(t, err)
	draft := task.Task{ID: TaskID, Repo: "acme/shop", Title: "Work", OnGitHub: true}
	draft.HeadRef = HeadRef
	draft.WantsPullRequest = true
	_, err = f.Store.CreateTask(t.Context(), draft)
	require.NoError(t, err)
	f.Session = f.Claim(store.SessionJob)
	f.Start()
	return f
}

// UseApp makes Handoff act as a GitHub App, with no machine user.
func (f *Fixture) UseApp() {
	app := f.Server.AddApp(githubtest.AppConfig{})
	app.Install(f.Remote)
	f.Settings.Env.GitHub.Token = ""
	stored := &github.App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}
	require.NoError(f.t, f.Settings.SaveGitHubApp(f.t.Context(), f.Server.URL, stored))
}

// Claim takes the task's job of that kind, which must be due.
func (f *Fixture) Claim(kind store.JobKind) *store.Lease {
	f.t.Helper()
	lease, err := f.Store.Claim(f.t.Context(), store.Job{Kind: kind, Subject: TaskID}, time.Hour)
	require.NoError(f.t, err)
	return lease
}

// Task reads the task.
func (f *Fixture) Task() task.Task {
	f.t.Helper()
	current, err := f.Store.Task(f.t.Context(), TaskID)
	require.NoError(f.t, err)
	return current
}

// Apply stores facts that must fit the task.
func (f *Fixture) Apply(facts ...task.Fact) {
	f.t.Helper()
	for _, fact := range facts {
		_, err := f.Store.Apply(f.t.Context(), TaskID, fact)
		require.NoError(f.t, err, "%T", fact)
		// As a worker does, the session says so if a stop has left it nothing to save.
		require.NoError(f.t, f.Session.FinishWrites(f.t.Context()))
	}
}

// Start takes a queued task to the phase Working.
func (f *Fixture) Start() {
	f.t.Helper()
	f.Apply(task.Started{Rules: rules},
		task.Prepared{BaseRef: "main", BaseSHA: f.files.Git("rev-parse", "main")}, task.InboxRead{})
}

// Revise fails the local checks of the task's head, and starts the revision.
func (f *Fixture) Revise() {
	f.t.Helper()
	f.Apply(task.LocalChecksFinished{Commit: f.Task().HeadSHA, Results: []task.CheckResult{{Name: "test"}}})
	f.Start()
}

// Branch opens the task's branch.
func (f *Fixture) Branch() *branch.Branch {
	f.t.Helper()
	opened, err := f.Branches.Open(f.t.Context(), f.Task())
	require.NoError(f.t, err)
	return opened
}

// NextTurn gives the checkpoints that Turn stores from now on the next turn's number.
func (f *Fixture) NextTurn() { f.turn++ }

// Turn stores a turn in which the agent writes the files and deletes the paths. It returns the trees on either side.
func (f *Fixture) Turn(files map[string]string, deleted ...string) git.Step {
	f.t.Helper()
	step := git.Step{From: f.files.Git("write-tree")}
	f.files.Write(files)
	for _, path := range deleted {
		f.files.Git("rm", "--quiet", "--force", path)
	}
	f.files.Git("add", "--all")
	step.To = f.files.Git("write-tree")
	checkpoint := store.Checkpoint{Turn: f.turn, Tree: step.To, Pack: f.files.Pack(step.To)}
	_, err := f.Session.Save(f.t.Context(), store.Progress{Checkpoint: &checkpoint})
	require.NoError(f.t, err)
	return step
}
