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
	w := newWorld(t)
	app := w.withApp("")
	ctx := t.Context()
	bot := github.User{ID: app.Bot.ID, Login: "handoff[bot]", Bot: true}
	assert.Equal(t, bot, must(w.client.Actor(ctx, repoName)))
	assert.Equal(t, []github.User{bot}, must(w.client.Selves(ctx)))
	assert.True(t, must(w.client.Repository(ctx, repoName)).CanPush)
	_, err := w.client.Viewer(ctx)
	require.ErrorIs(t, err, github.ErrNoMachineUser)

	w.pushTopic()
	assert.Equal(t, bot, w.mustEnsurePull("Summary").Author)

	other := w.addRepo("acme/other")
	_, err = w.client.Permission(ctx, other.Name, "bot")
	require.ErrorIs(t, err, github.ErrNotInstalled)
	assert.Contains(t, fault.Of(err).Fix, w.client.InstallURL())
	app.Install(other)
	assert.Equal(t, github.PermissionWrite, must(w.client.Permission(ctx, other.Name, "bot")))
}

func TestTheMachineUserActsWhereTheAppDoesNot(t *testing.T) {
	for name, withdraw := range map[string]func(*world, *githubtest.App){
		"uninstalled": func(w *world, app *githubtest.App) { app.Uninstall(w.repo) },
		"suspended":   func(_ *world, app *githubtest.App) { app.SetSuspended(true) },
		"deselected": func(w *world, app *githubtest.App) {
			app.Install(w.addRepo("acme/other"))
			app.Uninstall(w.repo)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			app := w.withApp(w.bot.Token)
			number := w.openIssue()
			ctx := t.Context()
			require.NoError(t, w.client.EnsureEyes(ctx, repoName, number))
			withdraw(w, app)
			require.NoError(t, w.client.EnsureEyes(ctx, repoName, number))
			reactions := w.repo.Issue(number).Reactions
			assert.Equal(t, []string{"handoff[bot]", "bot"}, []string{reactions[0].Author, reactions[1].Author})
			assert.Equal(t, w.bot.Token, must(w.client.GitToken(ctx, repoName)))
			assert.Equal(t, w.bot.Token, must(w.client.ReadToken(ctx, repoName)))

			app.SetSuspended(false)
			app.Install(w.repo)
			w.client.ForgetInstallations()
			assert.True(t, must(w.client.Actor(ctx, repoName)).Bot)
		})
	}
}

func TestWhatEitherSelfWroteIsOurs(t *testing.T) {
	w := newWorld(t)
	number := w.openIssue()
	write := func(body string) {
		require.NoError(t, w.client.EnsureComment(t.Context(), repoName, number, "key", body))
		must(w.client.EnsureIssue(t.Context(), repoName, github.IssueDraft{Key: "key", Title: "Help", Body: body}))
	}
	write("before the App")
	w.withApp(w.bot.Token)
	write("with the App")
	issues := w.repo.Issues()
	require.Len(t, issues, 2)
	require.Len(t, issues[0].Comments, 1)
	assert.Contains(t, issues[0].Comments[0].Body, "with the App")
	assert.Contains(t, issues[1].Body, "with the App")
}

func TestTokensAreNarrowedAndShared(t *testing.T) {
	w := newWorld(t)
	app := w.withApp("")
	ctx := t.Context()
	app.Install(w.addRepo("acme/other"))
	granted := githubtest.UsualPermissions()
	delete(granted, "workflows")
	app.SetPermissions(granted)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { must(w.client.Repository(ctx, repoName)) })
	}
	callers.Wait()
	write := must(w.client.GitToken(ctx, "ACME/Widgets"))
	read := must(w.client.ReadToken(ctx, repoName))

	tokens := w.server.Tokens()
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
	w := newWorld(t)
	w.withApp("")
	ctx := t.Context()
	number := w.openIssue()
	first := must(w.client.GitToken(ctx, repoName))
	w.server.ExpireTokens()
	assert.NotEqual(t, first, must(w.client.GitToken(ctx, repoName)))

	w.server.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/comments", Do: w.server.ExpireTokens})
	require.NoError(t, w.client.EnsureComment(ctx, repoName, number, "key", "Sent twice, kept once"))
	assert.Len(t, w.repo.Issue(number).Comments, 1)
}

func TestANewPermissionIsUsedAtOnce(t *testing.T) {
	w := newWorld(t)
	app := w.withApp("")
	number := w.openIssue()
	app.SetPermissions(map[string]string{"issues": "read", "contents": "read"})
	assert.False(t, must(w.client.Repository(t.Context(), repoName)).CanPush)
	err := w.client.CloseIssue(t.Context(), repoName, number)
	requireKind(t, fault.Deterministic, err)
	assert.Regexp(t, "GitHub App.*issues=write", fault.Of(err).Fix)
	assert.False(t, fault.Of(err).Widespread)

	app.SetPermissions(githubtest.UsualPermissions())
	assert.NoError(t, w.client.CloseIssue(t.Context(), repoName, number))
}

func TestOurOwnBadCredentialsAreWidespread(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*world)
		fix   string
	}{
		"token": {func(w *world) { w.client = newClient(w.t, w.server.URL, "revoked") }, "machine user"},
		"key":   {func(w *world) { w.withApp("").RevokeKey() }, "private key"},
		"deleted App": {func(w *world) {
			w.withApp("")
			w.server.Inject(githubtest.Fault{Status: http.StatusNotFound, Message: "Integration not found"})
		}, "still exists"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			tc.spoil(w)
			_, err := w.client.CanWrite(t.Context(), repoName, "alice")
			requireKind(t, fault.Deterministic, err)
			assert.True(t, fault.Of(err).Widespread)
			assert.Contains(t, fault.Of(err).Fix, tc.fix)
		})
	}
}

func TestAFailureToGetATokenKeepsItsKind(t *testing.T) {
	w := newWorld(t)
	w.withApp(w.bot.Token)
	for status, kind := range map[int]fault.Kind{502: fault.Transient, 429: fault.RateLimited, 404: fault.Deterministic} {
		w.server.Inject(githubtest.Fault{Path: "/access_tokens", Status: status, Times: githubtest.Always})
		_, err := w.client.CanWrite(t.Context(), repoName, "alice")
		requireKind(t, kind, err)
		w.server.ClearFaults()
	}
	assert.True(t, must(w.client.CanWrite(t.Context(), repoName, "alice")))
}

func TestErrorsNeverHoldAnAppsSecrets(t *testing.T) {
	w := newWorld(t)
	app := w.withApp("")
	token := must(w.client.GitToken(t.Context(), repoName))
	w.server.Inject(
		githubtest.Fault{Status: http.StatusBadGateway, Message: "saw " + token + " and " + app.ClientSecret},
	)
	_, err := w.client.Repository(t.Context(), repoName)
	require.ErrorContains(t, err, "saw [token] and [token]")

	_, err = github.New(github.Config{App: &github.App{ID: 1, Slug: "a", PrivateKey: "hunter2"}})
	requireKind(t, fault.Deterministic, err)
	assert.NotContains(t, err.Error(), "hunter2")
}
