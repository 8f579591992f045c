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

// world is a repository in which the client acts as bot, a writer, beside alice, an admin.
// Every listing has pages of two, so that any test with three items also tests paging.
type world struct {
	t          *testing.T
	server     *githubtest.Server
	repo       *githubtest.Repo
	client     *github.Client
	bot, alice githubtest.User
}

func newWorld(t *testing.T, options ...func(*githubtest.RepoConfig)) *world {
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
	w := &world{t: t, server: server, bot: server.AddUser("bot"), alice: server.AddUser("alice")}
	w.repo, err = server.AddRepo(cfg)
	require.NoError(t, err)
	w.client = newClient(t, server.URL, w.bot.Token)
	return w
}

func newClient(t *testing.T, webURL, token string) *github.Client {
	t.Helper()
	client, err := github.New(github.Config{WebURL: webURL, Token: token})
	require.NoError(t, err)
	return client
}

func (w *world) openIssue() int {
	w.t.Helper()
	number, err := w.repo.OpenIssue(w.alice, "It is broken", "Please fix it.")
	require.NoError(w.t, err)
	return number
}

func (w *world) pushTopic() string {
	w.t.Helper()
	sha, err := w.repo.Commit(w.bot, topic, "Fix it", map[string]string{"fix.txt": "fixed\n"})
	require.NoError(w.t, err)
	return sha
}

// writes counts the requests so far that could change something.
func (w *world) writes() (count int) {
	for _, request := range w.server.Requests() {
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

// account is how a user appears as an author.
func account(u githubtest.User) github.User { return github.User{ID: u.ID, Login: u.Login} }

// openPull opens alice's pull request from topic.
func (w *world) openPull() int {
	w.pushTopic()
	return must(w.repo.OpenPullRequest(w.alice, githubtest.NewPull{Head: topic, Title: "Fix it"}))
}

// withApp installs an App on the repository, and gives the client that App beside token, which may be empty.
func (w *world) withApp(token string) *githubtest.App {
	app := w.server.AddApp(githubtest.AppConfig{})
	app.Install(w.repo)
	w.client = must(github.New(github.Config{WebURL: w.server.URL, Token: token, App: &github.App{
		ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey, ClientID: app.ClientID, ClientSecret: app.ClientSecret,
	}}))
	return app
}

func (w *world) addRepo(name string) *githubtest.Repo {
	return must(w.server.AddRepo(
		githubtest.RepoConfig{Name: name, Access: map[string]githubtest.Permission{"bot": githubtest.Write}},
	))
}
