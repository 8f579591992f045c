package access

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

// connected is a Checker that reaches the stand-in as an App, which is installed on acme/shop.
type connected struct {
	*Checker
	t      *testing.T
	server *githubtest.Server
	app    *githubtest.App
	shop   *githubtest.Repo
}

func connect(t *testing.T, allowedOwners ...string) connected {
	t.Parallel()
	server, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	db := storetest.SQLite(t)
	c := connected{t: t, server: server, app: server.AddApp(githubtest.AppConfig{})}
	c.Checker = &Checker{Store: db, Settings: &settings.Settings{Store: db}}
	c.Settings.Env.GitHub.URL = server.URL
	app := &github.App{ID: c.app.ID, Slug: c.app.Slug, PrivateKey: c.app.PrivateKey}
	require.NoError(t, c.Settings.SaveGitHubApp(t.Context(), server.URL, app, allowedOwners...))
	c.shop = c.install("acme/shop", "ada")
	return c
}

// install creates a repository with one writer, and installs the App on it.
func (c connected) install(name, writer string) *githubtest.Repo {
	access := map[string]githubtest.Permission{writer: githubtest.Write}
	repo, err := c.server.AddRepo(githubtest.RepoConfig{Name: name, NoGit: true, Access: access})
	require.NoError(c.t, err)
	c.app.Install(repo)
	return repo
}

func (c connected) user(login string) store.User {
	return store.User{ID: 1, Login: login, GitHubID: c.server.AddUser(login).ID, GitHubURL: c.server.URL}
}

func (c connected) client() *github.Client {
	client, err := c.Settings.GitHubClient(c.t.Context())
	require.NoError(c.t, err)
	return client
}

// reachable returns the names of the repositories that the App acts in.
func (c connected) reachable() (names []string) {
	repos, err := c.client().ReachableRepositories(c.t.Context())
	require.NoError(c.t, err)
	for _, repo := range repos {
		names = append(names, repo.FullName)
	}
	return names
}

func TestAnAllowedOwnerIsAnAccountAndNotAName(t *testing.T) {
	c := connect(t, "acme")
	require.Equal(t, []string{"acme/shop"}, c.reachable())

	renamed := c.server.RenameUser(c.server.AddUser("acme"), "apex")
	c.install("acme/trap", "eve")
	require.NoError(t, c.Settings.SaveAllowedOwners(t.Context(), []string{"acme", "other"}))
	assert.NotContains(t, c.reachable(), "acme/trap")
	allowed, err := c.Settings.AllowsOwner(t.Context(), github.User{ID: renamed.ID, Login: renamed.Login})
	require.NoError(t, err)
	assert.True(t, allowed)
}

func TestATransferCountsOnlyToAnAllowedOwner(t *testing.T) {
	c := connect(t, "acme", "partner")
	transfer := func(name string) error {
		require.NoError(t, c.shop.Rename(name))
		c.app.Install(c.shop)
		c.client().ForgetInstallations()
		_, err := c.client().GitToken(t.Context(), "acme/shop")
		return err
	}
	require.ErrorIs(t, transfer("eve/shop"), github.ErrNotInstalled)
	assert.Empty(t, c.reachable())
	require.NoError(t, transfer("partner/shop"))
	assert.Equal(t, []string{"partner/shop"}, c.reachable())
}

func TestALookupGivesNoRoleForARepositoryThatTookTheName(t *testing.T) {
	c := connect(t)
	identity := store.Identity{Name: "acme/shop", GitHubURL: c.server.URL, GitHubID: c.shop.ID()}
	require.NoError(t, c.Store.Identify(t.Context(), identity, ""))
	require.Equal(t, store.Writer, c.lookUp(t.Context(), c.user("ada"), "acme/shop").value)

	require.NoError(t, c.shop.Rename("acme/store"))
	c.install("acme/shop", "eve")
	role := c.lookUp(t.Context(), c.user("eve"), "acme/shop")
	require.NoError(t, role.err)
	assert.Equal(t, store.NoRole, role.value)
}

func answered(roles map[string]answer[store.Role]) (count int) {
	for _, role := range roles {
		if role.kept() {
			count++
		}
	}
	return count
}

func TestListsShareAnAllowanceOfLookups(t *testing.T) {
	c := connect(t)
	c.allowanceOnce.Do(func() { c.allowance = rate.NewLimiter(0, 3) })
	var repos []string
	for i := range 5 {
		repos = append(repos, c.install(fmt.Sprint("acme/tool", i), "ada").Name)
	}
	ada := c.user("ada")
	assert.Equal(t, 3, answered(c.lookUpSome(t.Context(), ada, repos)))
	assert.Zero(t, answered(c.lookUpSome(t.Context(), c.user("bob"), repos)))
	assert.Equal(t, store.Writer, c.lookUp(t.Context(), ada, "acme/shop").value, "one repository is not rationed")

	c.allowance = rate.NewLimiter(0, 2)
	assert.Equal(t, 5, answered(c.lookUpSome(t.Context(), ada, repos)), "fresh answers cost nothing")
}

func TestAListLeavesOutARoleThatItCannotRenew(t *testing.T) {
	c := connect(t)
	repos := []string{c.install("acme/closed", "bob").Name, c.install("acme/tool", "ada").Name}
	ada := c.user("ada")
	require.Equal(t, store.Writer, c.lookUpSome(t.Context(), ada, repos)["acme/tool"].value)

	c.PermissionLife = time.Nanosecond
	c.allowance = rate.NewLimiter(0, 1)
	assert.Equal(t, store.Writer, c.lookUpSome(t.Context(), ada, repos)["acme/tool"].value, "a role is renewed first")
	known := c.lookUpSome(t.Context(), ada, repos)
	assert.Zero(t, known["acme/tool"])
	assert.True(t, known["acme/closed"].kept())
}

func TestListsLeaveHalfOfTheRateLimitToTasks(t *testing.T) {
	c := connect(t)
	const limit = 20
	c.server.SetRateLimit(limit)
	lookups := 0
	for i := range limit {
		lookups += answered(c.lookUpSome(t.Context(), c.user(fmt.Sprint("person", i)), []string{"acme/shop"}))
	}
	assert.Positive(t, lookups)
	remaining, _, _, _ := c.client().RateBudget("acme/shop")
	assert.Equal(t, limit/2, remaining)
}
