package githubtest

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// start returns acme/widgets, with a writer, a reader and one commit.
func start(t *testing.T, cfg RepoConfig) (*Server, *Repo) {
	t.Helper()
	t.Parallel()
	server, err := Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	cfg.Name = "acme/widgets"
	cfg.Files = map[string]string{"README.md": "Widgets\n"}
	cfg.Access = map[string]Permission{"writer": Write, "reader": Read}
	repo, err := server.AddRepo(cfg)
	require.NoError(t, err)
	return server, repo
}

// pushFile clones as login, commits one file and pushes it to a branch.
func pushFile(t *testing.T, repo *Repo, login, branch, path string, content []byte) error {
	t.Helper()
	server := repo.server
	dir := t.TempDir()
	if _, err := server.git(dir, nil, "clone", repo.GitURL(server.AddUser(login)), "."); err != nil {
		return err
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, path), content, 0o600))
	for _, args := range [][]string{{"add", "."}, {"commit", "-m", "Add " + path + "\n\nWith a body."}} {
		_, err := server.git(dir, nil, args...)
		require.NoError(t, err)
	}
	_, err := server.git(dir, nil, "push", "origin", "HEAD:refs/heads/"+branch)
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAPushTooBigForOneBuffer(t *testing.T) {
	_, repo := start(t, RepoConfig{})
	repo.AddRuleset(Ruleset{RestrictedPaths: []string{"*.pem"}})
	noise := make([]byte, 3<<20)
	must(rand.Read(noise))
	require.NoError(t, pushFile(t, repo, "writer", "copilot/big", "big.bin", noise))
	assert.Equal(t, []string{"copilot/big", "main"}, repo.Branches())
	assert.Equal(t, []string{"README.md", "big.bin"}, must(repo.Files("copilot/big")))
	assert.True(t, string(noise) == must(repo.File("copilot/big", "big.bin")))
	assert.Equal(t, []string{"Add big.bin\n\nWith a body."}, must(repo.CommitMessages("main..copilot/big")))
}

func TestRejectedPushesHaveGitHubsMessages(t *testing.T) {
	_, repo := start(t, RepoConfig{})
	repo.Protect("main", Protection{})
	repo.AddRuleset(Ruleset{Branches: "release/*", RestrictCreation: true})
	repo.AddRuleset(Ruleset{RestrictedPaths: []string{"*.pem"}})
	before := must(repo.Head("main"))
	for _, tc := range []struct{ login, branch, path, want string }{
		{"stranger", "topic", "a", "Repository not found"},
		{"reader", "topic", "a", "Permission to acme/widgets.git denied to reader"},
		{"writer", "main", "a", `(?s)remote: error: GH006.*\(protected branch hook declined\)`},
		{
			"writer", "release/1", "a",
			`(?s)GH013.*creations being restricted.*\(push declined due to repository rule violations\)`,
		},
		{"writer", "topic", "key.pem", `(?s)GH013.*File path is restricted.*key\.pem`},
	} {
		err := pushFile(t, repo, tc.login, tc.branch, tc.path, nil)
		require.Error(t, err, tc.want)
		assert.Regexp(t, tc.want, err.Error())
	}
	_, err := repo.bare.run("ls-remote", repo.GitURL(User{Token: "revoked"}))
	require.ErrorContains(t, err, "Authentication failed")
	assert.Equal(t, []string{"main"}, repo.Branches())
	assert.Equal(t, before, must(repo.Head("main")))
}

func TestAPushCanLandThoughItsAnswerIsLost(t *testing.T) {
	server, repo := start(t, RepoConfig{})
	server.Inject(Fault{Path: "/git-receive-pack", After: true, Status: http.StatusBadGateway})
	require.ErrorContains(t, pushFile(t, repo, "writer", "topic", "a", nil), "502")
	assert.Contains(t, repo.Branches(), "topic")
}

func TestRepositoriesCanBeCopiedOrEmpty(t *testing.T) {
	server, source := start(t, RepoConfig{DefaultBranch: "trunk"})
	copied := must(server.AddRepo(RepoConfig{Name: "acme/copy", FromGit: source.Dir}))
	assert.Equal(t, must(source.Head("trunk")), must(copied.Head("HEAD")))

	empty := must(server.AddRepo(RepoConfig{Name: "acme/empty"}))
	assert.Empty(t, empty.Branches())
	require.NoError(t, pushFile(t, empty, "acme", "main", "a", nil))
	assert.Equal(t, []string{"main"}, empty.Branches())
}

func TestCIRunsOnEachPush(t *testing.T) {
	release := make(chan struct{})
	server, repo := start(t,
		RepoConfig{CI: &CI{Name: "test", Run: func(ctx context.Context, push Push) (string, error) {
			select {
			case <-release:
			case <-ctx.Done():
			}
			if answer, _ := os.ReadFile(filepath.Join(push.Dir, "answer")); string(answer) != "42" {
				return "got " + string(answer), errors.New("exit code 1")
			}
			return "ok", nil
		}}})
	require.NoError(t, pushFile(t, repo, "writer", "wrong", "answer", []byte("41")))
	wrong := must(repo.Head("wrong"))
	right := must(repo.Commit(server.AddUser("writer"), "right", "Answer", map[string]string{"answer": "42"}))
	require.Len(t, repo.CheckRuns(wrong), 1)
	assert.Empty(t, repo.CheckRuns(wrong)[0].Conclusion)

	close(release)
	require.NoError(t, server.Settle(t.Context()))
	assert.Equal(t, "failure", repo.CheckRuns(wrong)[0].Conclusion)
	assert.Contains(t, repo.CheckRuns(wrong)[0].Log, "got 41")
	assert.Equal(t, "success", repo.CheckRuns(right)[0].Conclusion)
}

func openPull(t *testing.T, repo *Repo, head, title, body string) int {
	t.Helper()
	writer := repo.server.AddUser("writer")
	must(repo.Commit(writer, head, "Change it", map[string]string{"README.md": title + "\n"}))
	var opened struct{ Number int }
	require.NoError(t, repo.Call(writer, http.MethodPost, "/pulls",
		object{"head": head, "base": "main", "title": title, "body": body}, &opened))
	return opened.Number
}

func TestMergingMovesTheBaseAndClosesTheIssue(t *testing.T) {
	server, repo := start(t, RepoConfig{})
	writer := server.AddUser("writer")
	issue := must(repo.OpenIssue(writer, "Broken", ""))
	first := openPull(t, repo, "first", "One", "Fixes #1")
	rival := openPull(t, repo, "rival", "Two", "")
	require.ErrorContains(t, repo.Merge(server.AddUser("reader"), first), "403")
	require.NoError(t, repo.Merge(writer, first))
	assert.Equal(t, "One\n", must(repo.File("main", "README.md")))
	assert.True(t, repo.PullRequests()[0].Merged)
	assert.False(t, repo.Issue(issue).Open)
	assert.ErrorContains(t, repo.Merge(writer, rival), "not mergeable")
}

func TestPagesOpenAndEscape(t *testing.T) {
	server, repo := start(t, RepoConfig{})
	const markup = "<script>alert(1)</script>"
	issue := must(repo.OpenIssue(server.AddUser("reader"), markup, markup))
	pull := openPull(t, repo, "topic", markup, markup)
	repo.AddCheckRun(must(repo.Head("topic")), CheckRun{Name: "test", Log: markup})
	for _, address := range []string{
		repo.URL, repo.Issue(issue).URL, repo.Issue(pull).URL, repo.runs[0].json()["html_url"].(string),
	} {
		resp, err := http.Get(address)
		require.NoError(t, err)
		page := string(must(io.ReadAll(resp.Body)))
		require.NoError(t, resp.Body.Close())
		assert.Contains(t, page, "stand-in for GitHub", address)
		assert.Contains(t, page, "&lt;script&gt;", address)
		assert.NotContains(t, page, markup, address)
		assert.Contains(t, page, "</html>", address)
	}
}
