package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestARunningTaskFollowsItsRepositoryThroughRenames(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=0").serve().enable(priceCheck)
	w.must(http.MethodPut, "/api/repos/"+repoName+"/variables/PRICE", object{"value": "3"}, nil)
	heard := NewHold()
	unheard := NewHold()
	id := w.submit("Fix the price",
		Bash("echo once >> kept.txt"), heard.Then(Bash("echo $PRICE > price.txt")), unheard.Then(Say("Done.")))

	w.waitReached(heard)
	require.NoError(t, w.repo.Rename("acme/store"))
	w.eventually("the old address to lead to the new name", func() bool {
		var repo struct{ Name string }
		w.must(http.MethodGet, "/api/repos/"+repoName, nil, &repo)
		return repo.Name == "acme/store"
	})
	heard.Release()

	// This time no webhook says so, and another repository with the same history takes the name.
	w.waitReached(unheard)
	w.github.HoldDeliveries()
	require.NoError(t, w.repo.Rename("acme/market"))
	heir, err := w.github.AddRepo(githubtest.RepoConfig{
		Name:    "acme/store",
		FromGit: w.repo.Dir,
		Access:  map[string]githubtest.Permission{"machine": githubtest.Write},
	})
	require.NoError(t, err)
	unheard.Release()

	done := w.waitIdle(id, "in_review")
	assert.Equal(t, "once\n3\n", w.file(done.HeadRef, "kept.txt")+w.file(done.HeadRef, "price.txt"))
	assert.Len(t, w.repo.PullRequests(), 1)
	assert.Equal(t, []string{"main"}, heir.Branches())
	status, _ := w.call(http.MethodGet, "/api/repos/acme/store", nil)
	assert.Equal(t, http.StatusNotFound, status)
}
