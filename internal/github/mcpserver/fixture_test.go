package mcpserver_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

const (
	repoName = "acme/widgets"
	topic    = "copilot/fix-it"
)

// fixture is a repository on the stand-in. The client acts as bot, who can write. Alice is an admin.
type fixture struct {
	t          *testing.T
	server     *githubtest.Server
	repo       *githubtest.Repo
	client     *github.Client
	bot, alice githubtest.User
}

func newFixture(t *testing.T) *fixture {
	return newFixtureWithFiles(t, map[string]string{"README.md": "Widgets\n"})
}

func newFixtureWithFiles(t *testing.T, files map[string]string) *fixture {
	t.Parallel()
	server, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.SetPageLimit(2)
	access := map[string]githubtest.Permission{
		"bot": githubtest.Write, "alice": githubtest.Admin, "reader": githubtest.Read,
	}
	repo, err := server.AddRepo(githubtest.RepoConfig{Name: repoName, Files: files, Access: access})
	require.NoError(t, err)
	bot := server.AddUser("bot")
	return &fixture{t, server, repo, newClient(t, server.URL, bot.Token), bot, server.AddUser("alice")}
}

func newClient(t *testing.T, webURL, token string) *github.Client {
	client, err := github.New(github.Config{WebURL: webURL, Token: token})
	require.NoError(t, err)
	return client
}

func (f *fixture) openIssue() int {
	number, err := f.repo.OpenIssue(f.alice, "It is broken", "Please fix it.")
	require.NoError(f.t, err)
	return number
}

func (f *fixture) pushTopic() string {
	sha, err := f.repo.Commit(f.bot, topic, "Fix it", map[string]string{"fix.txt": "fixed\n"})
	require.NoError(f.t, err)
	return sha
}

func (f *fixture) assertOnlyReads() {
	f.t.Helper()
	for _, request := range f.server.Requests() {
		assert.Equal(f.t, http.MethodGet, request.Method, request.Path)
	}
}
