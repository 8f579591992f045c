package github_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

const (
	repoName = "acme/widgets"
	topic    = "copilot/fix-it"
)

// fixture is a repository on the stand-in. The client acts as bot, who can write. Alice is an admin. Every listing has
// pages of two items, so any test with three items also tests paging.
type fixture struct {
	t          *testing.T
	server     *githubtest.Server
	repo       *githubtest.Repo
	client     *github.Client
	bot, alice githubtest.User
}

func newFixture(t *testing.T, options ...func(*githubtest.RepoConfig)) *fixture {
	t.Helper()
	t.Parallel()
	server, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.SetPageLimit(2)
	cfg := githubtest.RepoConfig{
		Name:  repoName,
		Files: map[string]string{"README.md": "Widgets\n"},
		Access: map[string]githubtest.Permission{
			"bot":    githubtest.Write,
			"alice":  githubtest.Admin,
			"reader": githubtest.Read,
		},
	}
	for _, option := range options {
		option(&cfg)
	}
	f := &fixture{t: t, server: server, bot: server.AddUser("bot"), alice: server.AddUser("alice")}
	f.repo, err = server.AddRepo(cfg)
	require.NoError(t, err)
	f.client = newClient(t, server.URL, f.bot.Token)
	return f
}

func newClient(t *testing.T, webURL, token string) *github.Client {
	t.Helper()
	client, err := github.New(github.Config{WebURL: webURL, Token: token})
	require.NoError(t, err)
	return client
}

func (f *fixture) openIssue() int {
	f.t.Helper()
	number, err := f.repo.OpenIssue(f.alice, "It is broken", "Please fix it.")
	require.NoError(f.t, err)
	return number
}

func (f *fixture) pushTopic() string {
	f.t.Helper()
	sha, err := f.repo.Commit(f.bot, topic, "Fix it", map[string]string{"fix.txt": "fixed\n"})
	require.NoError(f.t, err)
	return sha
}

// writes counts the requests so far that could change something.
func (f *fixture) writes() (count int) {
	for _, request := range f.server.Requests() {
		if request.Method != http.MethodGet {
			count++
		}
	}
	return count
}

func requireKind(t *testing.T, kind fault.Kind, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, kind, fault.Of(err).Kind, err.Error())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// account returns a user as the client reports an author.
func account(u githubtest.User) github.User { return github.User{ID: u.ID, Login: u.Login} }

// openPull opens alice's pull request from topic.
func (f *fixture) openPull() int {
	f.pushTopic()
	return must(f.repo.OpenPullRequest(f.alice, githubtest.NewPull{Head: topic, Title: "Fix it"}))
}

// withApp installs an App on the repository, and replaces the client with one that has the App and the machine user's
// token, which may be empty.
func (f *fixture) withApp(token string) *githubtest.App {
	app := f.server.AddApp(githubtest.AppConfig{})
	app.Install(f.repo)
	f.client = must(github.New(github.Config{WebURL: f.server.URL, Token: token, App: &github.App{
		ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey, ClientID: app.ClientID, ClientSecret: app.ClientSecret,
	}}))
	return app
}

func (f *fixture) addRepo(name string) *githubtest.Repo {
	return must(f.server.AddRepo(
		githubtest.RepoConfig{Name: name, Access: map[string]githubtest.Permission{"bot": githubtest.Write}},
	))
}
