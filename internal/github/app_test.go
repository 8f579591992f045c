package github_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestAnAppWorksAlone(t *testing.T) {
	f := newFixture(t)
	app := f.withApp("")
	ctx := t.Context()
	bot := github.User{ID: app.Bot.ID, Login: "handoff[bot]", Bot: true}
	assert.Equal(t, bot, must(f.client.Actor(ctx, repoName)))
	assert.Equal(t, []github.User{bot}, must(f.client.Selves(ctx)))
	assert.True(t, must(f.client.Repository(ctx, repoName)).CanPush)
	_, err := f.client.Viewer(ctx)
	require.ErrorIs(t, err, github.ErrNoMachineUser)

	f.pushTopic()
	assert.Equal(t, bot, f.mustEnsurePull("Summary").Author)

	other := f.addRepo("acme/other")
	_, err = f.client.Permission(ctx, other.Name, "bot")
	require.ErrorIs(t, err, github.ErrNotInstalled)
	assert.Contains(t, fault.Of(err).Fix, f.client.InstallURL())
	app.Install(other)
	assert.Equal(t, github.PermissionWrite, must(f.client.Permission(ctx, other.Name, "bot")))
}

func TestTheMachineUserActsWhereTheAppDoesNot(t *testing.T) {
	for name, withdraw := range map[string]func(*fixture, *githubtest.App){
		"uninstalled": func(f *fixture, app *githubtest.App) { app.Uninstall(f.repo) },
		"suspended":   func(_ *fixture, app *githubtest.App) { app.SetSuspended(true) },
		"deselected": func(f *fixture, app *githubtest.App) {
			app.Install(f.addRepo("acme/other"))
			app.Uninstall(f.repo)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			app := f.withApp(f.bot.Token)
			number := f.openIssue()
			ctx := t.Context()
			require.NoError(t, f.client.EnsureEyes(ctx, repoName, number))
			withdraw(f, app)
			require.NoError(t, f.client.EnsureEyes(ctx, repoName, number))
			reactions := f.repo.Issue(number).Reactions
			assert.Equal(t, []string{"handoff[bot]", "bot"}, []string{reactions[0].Author, reactions[1].Author})
			assert.Equal(t, f.bot.Token, must(f.client.GitToken(ctx, repoName)))
			assert.Equal(t, f.bot.Token, must(f.client.ReadToken(ctx, repoName)))

			app.SetSuspended(false)
			app.Install(f.repo)
			f.client.ForgetInstallations()
			assert.True(t, must(f.client.Actor(ctx, repoName)).Bot)
		})
	}
}

func TestTheAppFindsWhatTheMachineUserWrote(t *testing.T) {
	f := newFixture(t)
	number := f.openIssue()
	write := func(body string) {
		require.NoError(t, f.client.EnsureComment(t.Context(), repoName, number, "key", body))
		must(f.client.EnsureIssue(t.Context(), repoName, github.IssueDraft{Key: "key", Title: "Help", Body: body}))
	}
	write("before the App")
	f.withApp(f.bot.Token)
	write("with the App")
	issues := f.repo.Issues()
	require.Len(t, issues, 2)
	require.Len(t, issues[0].Comments, 1)
	assert.Contains(t, issues[0].Comments[0].Body, "with the App")
	assert.Contains(t, issues[1].Body, "with the App")
}

func TestTokensAreNarrowedAndShared(t *testing.T) {
	f := newFixture(t)
	app := f.withApp("")
	ctx := t.Context()
	app.Install(f.addRepo("acme/other"))
	granted := githubtest.UsualPermissions()
	delete(granted, "workflows")
	app.SetPermissions(granted)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { must(f.client.Repository(ctx, repoName)) })
	}
	callers.Wait()
	write := must(f.client.GitToken(ctx, "ACME/Widgets"))
	read := must(f.client.ReadToken(ctx, repoName))

	tokens := f.server.Tokens()
	only := []string{repoName}
	require.Len(t, tokens, 2)
	assert.Equal(t, []githubtest.Token{
		{Value: write, Repos: only, Expires: tokens[0].Expires, Permissions: granted},
		{
			Value:       read,
			Repos:       only,
			Expires:     tokens[1].Expires,
			Permissions: map[string]string{"contents": "read", "metadata": "read"},
		},
	}, tokens)
}

func TestATokenThatEndedEarlyIsRenewed(t *testing.T) {
	f := newFixture(t)
	f.withApp("")
	ctx := t.Context()
	number := f.openIssue()
	first := must(f.client.GitToken(ctx, repoName))
	f.server.ExpireTokens()
	assert.NotEqual(t, first, must(f.client.GitToken(ctx, repoName)))

	f.server.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/comments", Do: f.server.ExpireTokens})
	require.NoError(t, f.client.EnsureComment(ctx, repoName, number, "key", "Sent twice, kept once"))
	assert.Len(t, f.repo.Issue(number).Comments, 1)
}

func TestANewPermissionIsUsedAtOnce(t *testing.T) {
	f := newFixture(t)
	app := f.withApp("")
	number := f.openIssue()
	app.SetPermissions(map[string]string{"issues": "read", "contents": "read"})
	assert.False(t, must(f.client.Repository(t.Context(), repoName)).CanPush)
	err := f.client.CloseIssue(t.Context(), repoName, number)
	requireKind(t, fault.Deterministic, err)
	assert.Regexp(t, "GitHub App.*issues=write", fault.Of(err).Fix)
	assert.False(t, fault.Of(err).Widespread)

	app.SetPermissions(githubtest.UsualPermissions())
	assert.NoError(t, f.client.CloseIssue(t.Context(), repoName, number))
}

func TestOurOwnBadCredentialsAreWidespread(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*fixture)
		fix   string
	}{
		"token": {func(f *fixture) { f.client = newClient(f.t, f.server.URL, "revoked") }, "machine user"},
		"key":   {func(f *fixture) { f.withApp("").RevokeKey() }, "private key"},
		"deleted App": {func(f *fixture) {
			f.withApp("")
			f.server.Inject(githubtest.Fault{Status: http.StatusNotFound, Message: "Integration not found"})
		}, "still exists"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tc.spoil(f)
			_, err := f.client.CanWrite(t.Context(), repoName, "alice")
			requireKind(t, fault.Deterministic, err)
			assert.True(t, fault.Of(err).Widespread)
			assert.Contains(t, fault.Of(err).Fix, tc.fix)
		})
	}
}

func TestAFailureToGetATokenKeepsItsKind(t *testing.T) {
	f := newFixture(t)
	for status, kind := range map[int]fault.Kind{
		502: fault.Transient, 429: fault.RateLimited, 404: fault.Deterministic,
	} {
		f.withApp(f.bot.Token)
		f.server.Inject(githubtest.Fault{Path: "/access_tokens", Status: status, Times: githubtest.Always})
		_, err := f.client.CanWrite(t.Context(), repoName, "alice")
		requireKind(t, kind, err)
		f.server.ClearFaults()
		_, err = f.client.CanWrite(t.Context(), repoName, "alice")
		assert.Equal(t, kind == fault.RateLimited, err != nil, "only a rate limit outlasts its response")
	}
}

func TestErrorsNeverHoldAnAppsSecrets(t *testing.T) {
	f := newFixture(t)
	app := f.withApp("")
	token := must(f.client.GitToken(t.Context(), repoName))
	echoed := "saw " + token + " and " + app.ClientSecret
	f.server.Inject(githubtest.Fault{Status: http.StatusBadGateway, Message: echoed})
	_, err := f.client.Repository(t.Context(), repoName)
	require.ErrorContains(t, err, "saw [token] and [token]")

	_, err = github.New(github.Config{App: &github.App{ID: 1, Slug: "a", PrivateKey: "hunter2"}})
	requireKind(t, fault.Deterministic, err)
	assert.NotContains(t, err.Error(), "hunter2")
}
