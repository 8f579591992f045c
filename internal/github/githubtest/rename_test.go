package githubtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
)

func TestAFormerNameRedirectsUntilAnotherRepositoryTakesIt(t *testing.T) {
	server, repo := start(t, RepoConfig{})
	former := repo.Name
	writer := server.AddUser("writer")
	formerGitURL := repo.GitURL(writer)
	app := server.AddApp(AppConfig{})
	app.Install(repo)
	require.NoError(t, repo.Rename("acme/renamed"))

	asApp := github.Config{App: &github.App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}}
	for i, self := range []github.Config{{Token: writer.Token}, asApp} {
		self.WebURL = server.URL
		client := must(github.New(self))
		assert.Equal(t, "acme/renamed", must(client.Repository(t.Context(), former)).FullName)
		number := must(repo.OpenIssue(writer, "Broken", ""))
		require.NoError(t, client.EnsureComment(t.Context(), former, number, "key", "A write keeps its body."))
		assert.Contains(t, repo.Issue(i + 1).Comments[0].Body, "A write keeps its body.")
	}
	assert.Contains(t, must(repo.bare.run("ls-remote", formerGitURL)), "refs/heads/main")

	must(server.AddRepo(RepoConfig{Name: former, Access: map[string]Permission{"writer": Write}}))
	assert.Empty(t, must(repo.bare.run("ls-remote", formerGitURL)))
	require.Error(t, repo.Rename(former))
}
