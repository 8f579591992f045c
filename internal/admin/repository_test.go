package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

const shop = "acme/shop"

var (
	instanceAdmin   = store.User{ID: 1, IsAdmin: true}
	repositoryAdmin = store.User{ID: 2}
)

// newShop stores a plain git repository whose remote calls beforeAnswer on its first request.
// It returns a token that the remote accepts.
func newShop(t *testing.T, backend storetest.Backend, beforeAnswer func(*app.Services)) (*app.Services, string) {
	services := app.New(storetest.Open(t, backend.Database), settings.Env{DataDir: t.TempDir()})
	hub, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(hub.Close)
	repo, err := hub.AddRepo(githubtest.RepoConfig{
		Name:   shop,
		Files:  map[string]string{"README.md": "Hello\n"},
		Access: map[string]githubtest.Permission{"bot": githubtest.Write},
	})
	require.NoError(t, err)
	hubURL, err := url.Parse(hub.URL)
	require.NoError(t, err)
	var once sync.Once
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		once.Do(func() { beforeAnswer(services) })
		httputil.NewSingleHostReverseProxy(hubURL).ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)

	gitURL := strings.Replace(repo.URL, hub.URL, remote.URL, 1) + ".git"
	_, err = services.Store.SaveRepository(t.Context(),
		store.Repository{Name: shop, GitURL: gitURL, Enabled: true, SoloReview: true})
	require.NoError(t, err)
	return services, hub.AddUser("bot").Token
}

func TestASlowSaveKeepsWhatAnAdminSavedMeanwhile(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		services, token := newShop(t, backend, func(services *app.Services) {
			switchOff := admin.RepositoryChange{Agent: new(policy.Disabled), SecondReviewer: new(true)}
			_, err := services.Repositories.UpdateRepository(t.Context(), instanceAdmin, shop, switchOff)
			assert.NoError(t, err)
		})

		newToken := admin.RepositoryChange{GitToken: &token}
		_, err := services.Repositories.UpdateRepository(t.Context(), repositoryAdmin, shop, newToken)
		require.NoError(t, err)

		repo, err := services.Store.Repository(t.Context(), shop)
		require.NoError(t, err)
		assert.Equal(t, token, repo.Credential.Token)
		assert.Equal(t, "main", repo.DefaultBranch)
		assert.True(t, repo.OptedOut)
		assert.False(t, repo.Enabled)
		assert.False(t, repo.SoloReview)
	})
}

func TestReservedSettingsAreCheckedAgainstTheLockedRow(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		services, token := newShop(t, backend, func(services *app.Services) {
			requireReviewer := admin.RepositoryChange{SecondReviewer: new(true)}
			_, err := services.Repositories.UpdateRepository(t.Context(), instanceAdmin, shop, requireReviewer)
			assert.NoError(t, err)
		})

		// The rule is sent as it was when the save began, which by the end would be a change.
		change := admin.RepositoryChange{GitToken: &token, SecondReviewer: new(false)}
		_, err := services.Repositories.UpdateRepository(t.Context(), repositoryAdmin, shop, change)
		require.ErrorContains(t, err, "Only an admin of Handoff")

		repo, err := services.Store.Repository(t.Context(), shop)
		require.NoError(t, err)
		assert.False(t, repo.SoloReview)
		assert.Empty(t, repo.Credential.Token)
	})
}

func TestChangesAtOnceAreAllKept(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		ctx := t.Context()
		services, _ := newShop(t, backend, func(*app.Services) {})
		const count = 6
		var saves sync.WaitGroup
		for i := range count {
			name := fmt.Sprint("name-", i)
			saves.Go(func() { assert.NoError(t, services.Repositories.AddCheck(ctx, shop, task.Check{Run: name})) })
			saves.Go(func() { assert.NoError(t, services.Settings.SavePrice(ctx, name, &task.Price{Input: 1})) })
		}
		saves.Go(func() {
			assert.NoError(t, services.Budgets.SetBudgets(ctx, shop, admin.BudgetChange{Unreviewed: new(3)}))
		})
		saves.Go(func() {
			_, err := services.Repositories.ChangeEnvironment(ctx, instanceAdmin, shop,
				admin.EnvironmentChange{RootFilesystem: new("/srv/images/shop")})
			assert.NoError(t, err)
		})
		saves.Wait()

		repo, err := services.Store.Repository(ctx, shop)
		require.NoError(t, err)
		assert.Len(t, repo.Rules.Checks, count)
		assert.Equal(t, 3, repo.Budgets.Unreviewed)
		assert.Equal(t, "/srv/images/shop", repo.RootFilesystem)
		prices, err := services.Settings.Prices(ctx)
		require.NoError(t, err)
		assert.Len(t, prices, count)
	})
}
