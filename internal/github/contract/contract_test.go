package contract

import (
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
)

// TestLiveGitHub is what `make test-live` runs.
func TestLiveGitHub(t *testing.T) {
	if os.Getenv("HANDOFF_LIVE") == "" {
		t.Skip("only `make test-live` runs this")
	}
	s := openScratch(t, os.Getenv("HANDOFF_LIVE_GITHUB_REPOSITORY"), os.Getenv("HANDOFF_LIVE_GITHUB_TOKEN"))
	for _, name := range slices.Sorted(maps.Keys(assumptions)) {
		t.Run(name, func(t *testing.T) {
			s.T = t
			assumptions[name](s)
		})
	}
}

// runAgainstStandIn runs TestLiveGitHub as `make test-live` does, on a repository of the stand-in that has the topics.
func runAgainstStandIn(t *testing.T, topics ...string) (*githubtest.Server, *githubtest.Repo, string, error) {
	server, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	repo, err := server.AddRepo(githubtest.RepoConfig{
		Name:   "acme/scratch",
		Files:  map[string]string{"README.md": "Scratch\n"},
		Topics: topics,

		RunsWorkflowFiles: true,
	})
	require.NoError(t, err)
	command := exec.Command(os.Args[0], "-test.v", "-test.run=^TestLive")
	command.Env = append(os.Environ(), "HANDOFF_LIVE=1", "HANDOFF_LIVE_GITHUB_REPOSITORY="+repo.URL,
		"HANDOFF_LIVE_GITHUB_TOKEN="+server.AddUser("acme").Token)
	out, err := command.CombinedOutput()
	return server, repo, string(out), err
}

func TestTheStandInKeepsTheContractAndIsLeftClean(t *testing.T) {
	server, repo, out, err := runAgainstStandIn(t, scratchTopic)
	require.NoError(t, err, out)
	assert.NotContains(t, out, "SKIP")
	assert.Equal(t, "acme/scratch", repo.CurrentName())
	assert.Equal(t, []string{"main"}, repo.Branches())
	assert.Empty(t, repo.Rulesets())
	var open []object
	require.NoError(t, repo.Call(server.AddUser("acme"), http.MethodGet, "/issues", nil, &open))
	assert.Empty(t, open)
}

func TestARepositoryThatIsNotMarkedAsScratchIsRefused(t *testing.T) {
	server, _, out, err := runAgainstStandIn(t, "production")
	require.Error(t, err)
	assert.Contains(t, out, "is not marked as scratch")
	oneRead := []githubtest.Request{{Method: http.MethodGet, Path: "/api/v3/repos/acme/scratch"}}
	assert.Equal(t, oneRead, server.Requests())
}
