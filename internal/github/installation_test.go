package github

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestATokenIsRenewedHalfwayThroughItsLife(t *testing.T) {
	server, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	defer server.Close()
	repo, err := server.AddRepo(githubtest.RepoConfig{Name: "acme/widgets"})
	require.NoError(t, err)
	app := server.AddApp(githubtest.AppConfig{})
	app.Install(repo)
	server.SetTokenLifetime(20 * time.Minute)
	client, err := New(Config{WebURL: server.URL, App: &App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}})
	require.NoError(t, err)
	r, err := client.forRepo(repo.Name)
	require.NoError(t, err)

	// tokensAfter simulates the passing of time by making the cached token due earlier. It returns how many tokens have
	// been issued.
	tokensAfter := func(elapsed time.Duration) int {
		cached := r.lockAppAccess()
		token := cached.tokens[fullAccess]
		token.renewAt = token.renewAt.Add(-elapsed)
		cached.tokens[fullAccess] = token
		cached.mu.Unlock()
		_, err := client.GitToken(t.Context(), repo.Name)
		require.NoError(t, err)
		return len(server.Tokens())
	}
	assert.Equal(t, []int{1, 1, 2}, []int{tokensAfter(0), tokensAfter(9 * time.Minute), tokensAfter(2 * time.Minute)})
}
