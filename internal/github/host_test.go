package github

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
)

func TestHosts(t *testing.T) {
	for given, want := range map[string]struct{ web, api string }{
		"":                         {"https://github.com", "https://api.github.com/"},
		"https://WWW.GitHub.com/":  {"https://github.com", "https://api.github.com/"},
		"https://acme.ghe.com":     {"https://acme.ghe.com", "https://api.acme.ghe.com/"},
		"https://git.example:8443": {"https://git.example:8443", "https://git.example:8443/api/v3/"},
		"https://git.api.example":  {"https://git.api.example", "https://git.api.example/api/v3/"},
		"http://[::1]:81":          {"http://[::1]:81", "http://[::1]:81/api/v3/"},
	} {
		client, err := New(Config{WebURL: given})
		require.NoError(t, err, given)
		assert.Equal(t, want.web+"/a/b.git", client.GitURL("a/b"))
		assert.Equal(t, want.api, client.api.BaseURL.String())
	}
}

func TestBadConfigurationIsRefusedWithoutEchoingSecrets(t *testing.T) {
	for _, cfg := range []Config{
		{WebURL: "git.example"}, {WebURL: "http://git.example"}, {WebURL: "ssh://git.example"},
		{WebURL: "https://git.example/api/v3"}, {WebURL: "https://me:hunter2@git.example"}, {Token: "hunter2\nmore"},
	} {
		_, err := New(cfg)
		require.Error(t, err, cfg)
		assert.NotEmpty(t, fault.Of(err).Fix)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestGitIdentity(t *testing.T) {
	client, err := New(Config{Token: " token\n"})
	require.NoError(t, err)
	assert.Equal(t, "7+alice@users.noreply.github.com", client.NoReplyEmail(User{ID: 7, Login: "alice"}))
	token, err := client.GitToken(t.Context(), "a/b")
	require.NoError(t, err)
	assert.Equal(t, "token", token)

	_, err = new(Client).GitToken(t.Context(), "a/b")
	assert.ErrorContains(t, err, "no GitHub token")
}

func TestAddressesOfAnAppOnEachHost(t *testing.T) {
	for _, want := range []struct{ web, page, install, graphQL string }{
		{"https://github.com", "", "/apps/ours", "https://api.github.com/graphql"},
		{"https://git.example", "", "/github-apps/ours", "https://git.example/api/graphql"},
		{
			"https://acme.ghe.com", "https://acme.ghe.com/apps/acme/ours", "/apps/acme/ours",
			"https://api.acme.ghe.com/graphql",
		},
	} {
		client, err := New(Config{WebURL: want.web})
		require.NoError(t, err)
		assert.Empty(t, client.InstallURL())
		client.app = &signer{App: App{Slug: "ours", PageURL: want.page}}
		assert.Equal(t, want.web+want.install+"/installations/new", client.InstallURL())
		assert.Equal(t, want.graphQL, graphQLURL(client.root))
		action, _ := client.ManifestForm("acme", "Ours", "https://handoff.example", "a&b", ManifestOptions{})
		assert.Equal(t, want.web+"/organizations/acme/settings/apps/new?state=a%26b", action)
	}
}
