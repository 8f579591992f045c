package client

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func workIn(t *testing.T, repo gittest.Repo, tips Tips) (Checkout, Work) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	checkout, err := OpenCheckout(t.Context(), repo.Dir)
	require.NoError(t, err)
	work, err := checkout.LocalWork(t.Context(), "origin", tips)
	require.NoError(t, err)
	return checkout, work
}

func TestASnapshotKeepsSparseFilesAndLeavesOutNestedRepositories(t *testing.T) {
	repo := gittest.New(t, map[string]string{"here/a": "1", "here/gone": "1", "away/b": "1"})
	repo.Git("sparse-checkout", "set", "here")
	repo.Git("init", "--quiet", "here/nested")
	repo.Write(map[string]string{"here/a": "2", "here/nested/c": "1"})
	require.NoError(t, os.Remove(filepath.Join(repo.Dir, "here/gone")))

	checkout, work := workIn(t, repo, nil)
	assert.Equal(t, []string{"here/nested/"}, work.Nested)
	commit, err := checkout.Snapshot(t.Context(), work)
	require.NoError(t, err)
	assert.Equal(t, "M\there/a\nD\there/gone", repo.Git("diff", "--name-status", "--no-renames", "HEAD", commit))
}

func TestARemoteWithUnfetchedCommitsIsJudgedByTheLastFetch(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a": "1"})
	repo.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	repo.Commit(map[string]string{"a": "2"})
	_, work := workIn(t, repo, Tips{"main": "1234567890123456789012345678901234567890"})
	assert.Equal(t, Work{Commits: 1}, work)
}

func TestConflictsAreNotCarried(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a": "1\n"})
	repo.Write(map[string]string{"a": "2\n"})
	patch := filepath.Join(t.TempDir(), "patch")
	repo.Git("diff", "--output", patch)
	repo.Commit(map[string]string{"a": "3\n"})
	_, err := Checkout{Dir: repo.Dir}.git(t.Context(), nil, "apply", "--3way", patch)
	require.Error(t, err)

	checkout, work := workIn(t, repo, nil)
	_, err = checkout.Snapshot(t.Context(), work)
	assert.ErrorContains(t, err, "unresolved conflicts")
}
