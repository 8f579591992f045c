package git_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

const branch = "copilot/work"

type rig struct {
	t      *testing.T
	origin gittest.Repo
	remote git.Remote
	*git.Mirror
	base string
}

func newRig(t *testing.T) rig {
	t.Parallel()
	r := rig{t: t, origin: gittest.New(t, map[string]string{"a.txt": "one\n"})}
	r.remote = git.Remote{URL: r.origin.Dir}
	var err error
	r.Mirror, err = git.MirrorOf(t.Context(), t.TempDir(), r.remote)
	require.NoError(t, err)
	r.base, err = r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	return r
}

func (r rig) commit(parent, message string) string {
	sha, _, err := r.Commit(r.t.Context(), parent+"^{tree}", []string{parent},
		git.Identity{Name: "H", Email: "h@example.com"}, message)
	require.NoError(r.t, err)
	return sha
}

func (r rig) push(commit, expected string) error {
	return r.Push(r.t.Context(), r.remote, branch, commit, expected, git.Guard{Prefix: "copilot/"})
}

func assertPermanent(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
}

func TestAPushIsSafeToRepeat(t *testing.T) {
	r := newRig(t)
	first := r.commit(r.base, "first")
	require.NoError(t, r.push(first, ""))
	require.NoError(t, r.push(first, ""))
	second := r.commit(first, "second")
	require.NoError(t, r.push(second, ""), "the answer to the first push was lost")
	assert.Equal(t, second, r.origin.Git("rev-parse", branch))
}

func TestAPrefixThatIsAlreadyABranchIsNoOutage(t *testing.T) {
	r := newRig(t)
	r.origin.Git("branch", "copilot")
	err := r.push(r.commit(r.base, "work"), "")
	assertPermanent(t, err, "another branch has the name")
	assert.Contains(t, fault.Explain(err), "branch_prefix")
}

func TestOnlyCopilotBranchesArePushed(t *testing.T) {
	r := newRig(t)
	commit := r.commit(r.base, "work")
	guard := git.Guard{Prefix: "copilot/", Never: []string{"copilot/base"}}
	for _, name := range []string{
		"main", "refs/heads/main", "copilot/../main", "copilot/x:refs/heads/main", "--all", "copilot/base",
	} {
		assertPermanent(t, r.Push(t.Context(), r.remote, name, commit, r.base, guard), "refusing to push")
	}
	assertPermanent(t, r.push("", ""), "refusing to push")
	assert.Equal(t, "refs/heads/main", r.origin.Git("for-each-ref", "--format=%(refname)"))
}

func TestAPushNeverUndoesWhatAPersonDid(t *testing.T) {
	r := newRig(t)
	first := r.commit(r.base, "first")
	require.NoError(t, r.push(first, ""))
	second := r.commit(first, "second")
	assertPermanent(t, r.push(r.commit(r.base, "sibling"), first), "rewrite the history")

	theirs := r.origin.Git("commit-tree", "-p", first, "-m", "theirs", first+"^{tree}")
	for _, tip := range []string{theirs, r.base} {
		r.origin.Git("update-ref", "refs/heads/"+branch, tip)
		assertPermanent(t, r.push(second, first), "someone else pushed")
		assert.Equal(t, tip, r.origin.Git("rev-parse", branch))
	}
	r.origin.Git("branch", "-D", branch)
	assertPermanent(t, r.push(second, first), "someone deleted")
}

func TestARejectedPushGivesTheRemotesReason(t *testing.T) {
	r := newRig(t)
	r.origin.Write(map[string]string{".git/hooks/pre-receive": "#!/bin/sh\necho 'commits must be signed'; exit 1\n"})
	assertPermanent(t, r.push(r.commit(r.base, "work"), ""), "commits must be signed")
}

func TestFetchingNamesWhatIsMissing(t *testing.T) {
	r := newRig(t)
	_, err := r.Fetch(t.Context(), r.remote, "develop")
	assertPermanent(t, err, `the base branch "develop" does not exist`)
	assert.Contains(t, fault.Explain(err), `"main"`)
	_, err = r.Fetch(t.Context(), git.Remote{URL: gittest.New(t, nil).Dir}, "main")
	assertPermanent(t, err, "an empty repository")
	_, err = r.Fetch(t.Context(), git.Remote{URL: t.TempDir()}, "main")
	assertPermanent(t, err, "no git repository was found")
}

func TestAFetchRecoversFromAKilledOne(t *testing.T) {
	r := newRig(t)
	refs, err := filepath.Glob(filepath.Join(r.ObjectsDir(), "../refs/fetched/*"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(refs[0]+".lock", nil, 0o600))
	next := r.origin.Commit(map[string]string{"a.txt": "two\n"})

	_, err = r.Fetch(t.Context(), r.remote, "main")
	require.Equal(t, fault.Transient, fault.Of(err).Kind)
	sha, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	assert.Equal(t, next, sha)
}

func TestALargeDiffIsCutAfterAWholeFile(t *testing.T) {
	r := newRig(t)
	files := map[string]string{}
	for _, name := range strings.Split("bcdefghijk", "") {
		files[name] = strings.Repeat(name+"\n", 10000)
	}
	r.origin.Commit(files)
	tip, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	patch, truncated, err := r.Diff(t.Context(), r.base, tip, 100<<10)
	require.NoError(t, err)
	assert.True(t, truncated)
	assert.Equal(t, 10000*strings.Count(string(patch), "diff --git"),
		strings.Count(string(patch), "\n+")-strings.Count(string(patch), "\n+++"))
	assert.NotEmpty(t, patch)
}

func TestRemoteAddresses(t *testing.T) {
	for _, address := range []string{
		"/srv/git/shop.git", "file:///srv/shop", "https://git.example.com/a/b.git",
		"https://oauth2@git.example.com/a.git",
		"ssh://git@example.com:2222/a.git", "git@example.com:a/b.git", "http://127.0.0.1:3000/a.git",
	} {
		assert.NoError(t, git.CheckURL(address), address)
	}
	for _, address := range []string{
		"", "shop", "../shop", "--upload-pack=id", "ext::sh -c id", "ext::id", "ssh://-oProxyCommand=id/a",
		"git://example.com/a",
		"http://git.example.com/a.git", "https://user:secret@example.com/a.git", "https://example.com/a\nb",
	} {
		assert.Error(t, git.CheckURL(address), address)
	}
}

func TestBranchNames(t *testing.T) {
	for _, name := range []string{"main", "release/1.2", "füße", "a$(id)'b"} {
		assert.True(t, git.IsBranchName(name), name)
	}
	for _, name := range []string{
		"", "-x", "a..b", "a b", "a:b", "a*", "a/", "a.lock", "a/.b", "HEAD", "a@{1}", "a\n", "\xff",
	} {
		assert.False(t, git.IsBranchName(name), name)
	}
}

func TestATreeReadsACommitAndNothingOutsideIt(t *testing.T) {
	r := newRig(t)
	for link, target := range map[string]string{
		"inside": "dir/b.sh", "outside": "/etc/passwd", "above": "../x", "loop": "loop",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(r.origin.Dir, link)))
	}
	r.origin.Commit(map[string]string{"dir/b.sh": "#!two", "dir/empty": ""})
	commit, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)
	tree := r.Tree(t.Context(), commit)

	for _, name := range []string{"outside", "above", "loop", "missing 12", "a.txt/x", "../a.txt", "a.txt\nHEAD"} {
		_, err := fs.ReadFile(tree, name)
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
	}
	content, err := fs.ReadFile(tree, "inside")
	require.NoError(t, err)
	assert.Equal(t, "#!two", string(content))
	entries, err := fs.ReadDir(tree, "dir")
	require.NoError(t, err)
	require.Len(t, entries, 2)
	info, err := entries[0].Info()
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o755), info.Mode())
	assert.NoError(t, tree.Err())
}
