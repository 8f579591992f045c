package workspace_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

func TestAModeThatIsSetOnlyInTheIndexIsRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	mode := func() string { return r.sh("git ls-tree " + r.snapshot().Tree + " a.txt | cut -c1-6") }
	r.sh("git update-index --chmod=+x a.txt")
	assert.Equal(t, "100755", mode())
	r.sh("git add -A")
	assert.Equal(t, "100755", mode())
	r.sh("chmod -x a.txt")
	assert.Equal(t, "100644", mode())
}

func TestRenormalizedFilesAreRecorded(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, map[string]string{"old.txt": "one\r\n"})
	origin.Write(map[string]string{".gitattributes": "*.txt text eol=lf\n"})
	origin.Git("add", ".gitattributes")
	origin.Git("commit", "-m", "Add attributes")
	r := rigOn(t, sandbox.Bubblewrap, origin, t.TempDir())
	r.sh("git add --renormalize .")
	assert.Equal(t, "M\told.txt", r.changes())
}

func TestASubmodulesPointerCanBeMoved(t *testing.T) {
	t.Parallel()
	library := gittest.New(t, map[string]string{"lib.c": "one\n"})
	older := library.Git("rev-parse", "HEAD")
	newer := library.Commit(map[string]string{"lib.c": "two\n"})
	origin := gittest.New(t, map[string]string{".gitmodules": "[submodule \"lib\"]\n\tpath = lib\n\turl = ../lib\n"})
	origin.Git("update-index", "--add", "--cacheinfo", "160000,"+newer+",lib")
	origin.Git("commit", "-m", "Add a submodule")
	r := rigOn(t, sandbox.Bubblewrap, origin, t.TempDir())
	mirror, err := git.MirrorOf(t.Context(), r.dataDir, git.Remote{URL: library.Dir})
	require.NoError(t, err)
	_, err = mirror.Fetch(t.Context(), git.Remote{URL: library.Dir}, "main")
	require.NoError(t, err)
	tree := r.snapshot().Tree
	pointerAfter := func(script string) string {
		r.sh(script)
		return r.sh("git rev-parse " + r.snapshot().Tree + ":lib")
	}
	checkOut := func() {
		w, err := r.manager.Create(t.Context(), r.mirror, workspace.Checkout{
			Branch: "work", Head: r.base, BaseRef: "main", Base: r.base, Tree: tree,
			Submodules: []workspace.Submodule{{Path: "lib", Commit: newer, Mirror: mirror}},
		})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, w.Close()) })
		r.Workspace = w
	}
	stage := "git update-index --cacheinfo 160000," + older + ",lib"

	assert.Equal(t, older, pointerAfter(stage), "when it is not checked out")
	checkOut()
	assert.Equal(t, older, pointerAfter(stage))
	checkOut()
	assert.Equal(t, older, pointerAfter("git -C lib checkout -q "+older))

	pointerAfter("echo mine > lib/lib.c; git -C lib commit -qam mine")
	review, err := r.Clone.Review(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"lib"}, review.LocalSubmodules)
}

func TestEditsAreRefusedInASubmoduleWhoeverFetchedIt(t *testing.T) {
	t.Parallel()
	// The submodules' remotes are in the sandbox's home directory, since it has no network.
	const add = `git config --global protocol.file.allow always
		for name in inner lib; do git init -q ~/$name; echo one > ~/$name/code; git -C ~/$name add code; done
		git -C ~/inner -c user.email=a@example.com commit -qm Start
		cd ~/lib; git submodule -q add ~/inner inner; git config -f .gitmodules submodule.inner.ignore all
		git -c user.email=a@example.com commit -qam Start; cd - >/dev/null
		git submodule -q add ~/lib lib; git submodule -q update --init --recursive`
	for name, c := range map[string]struct {
		bySetup      bool
		edit, blamed string
	}{
		"setup's":        {true, "echo mine > lib/code", "code"},
		"setup's nested": {true, "echo mine > lib/inner/code", "inner"},
		"the agent's":    {false, "rm lib/code", "code"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, sandbox.Bubblewrap)
			r.sh(add)
			r.snapshot()
			if c.bySetup {
				r.sh("echo patched | tee lib/code lib/inner/code")
				require.NoError(t, r.AfterSetup(t.Context()))
				require.Equal(t, []string{"lib"}, r.Layout().Fetched)
			}
			assert.Equal(t, "one\none", r.sh("cat lib/code lib/inner/code; touch lib/built.o lib/inner/built.o"))
			assert.Nil(t, r.snapshot().Pack)

			r.sh("git -C lib commit -q --allow-empty -m Mine")
			r.snapshot()
			review, err := r.Clone.Review(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []string{"lib"}, review.LocalSubmodules)

			r.sh(c.edit)
			_, err = r.Clone.Snapshot(t.Context())
			require.ErrorContains(t, err, "it changed "+c.blamed+" in the submodule lib")
		})
	}
}

func TestFilesThatVanishDuringASnapshotDoNotUndoTheTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	// The filter deletes a file that git has listed and not yet read, as a watcher might.
	r.sh(`git config filter.watcher.clean 'rm -f temporary; cat'; echo 'kept filter=watcher' > .git/info/attributes
		echo kept > kept; touch temporary; rm -r dir; ln -s elsewhere dir`)
	assert.Equal(t, "A\tdir\nD\tdir/b.txt\nA\tkept", r.changes())
}

func TestSmallEditsOfALargeFileAreStoredAsDeltas(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh("head -c 1500K /dev/urandom | base64 > large")
	packs := [][]byte{r.snapshot().Pack}
	for i := range 5 {
		r.sh(fmt.Sprintf("sed -i '%ds/.*/edited/' large", 1000*(i+1)))
		packs = append(packs, r.snapshot().Pack)
	}
	assert.Less(t, len(slices.Concat(packs[1:]...)), 10_000)

	other := rigOn(t, sandbox.Bubblewrap, r.origin, t.TempDir())
	require.NoError(t, other.mirror.ImportAll(t.Context(), func(yield func([]byte, error) bool) {
		for _, pack := range packs {
			yield(pack, nil)
		}
	}))
	other.checkOut(r.snapshot().Tree)
	assert.Equal(t, r.sh("cksum large"), other.sh("cksum large"))
}

func TestABrokenRepositoryIsRepairedAndHidesWhatItHid(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh("touch by-setup")
	require.NoError(t, r.AfterSetup(t.Context()))
	r.sh("echo .env >> .git/info/exclude; touch .env new; git update-index --skip-worktree a.txt; : > a.txt")
	r.snapshot()
	for _, damage := range []string{
		"rm .git/index", "echo x > .git/index", "rm .git/HEAD", "echo [ > .git/config", "touch .git/index.lock",
		"rm -rf .git", "rm -rf .git; git init -q", "rm -rf .git/objects",
	} {
		r.sh(damage)
		assert.Equal(t, "A\tnew", r.changes(), damage)
	}
}

func TestAPreparedEnvironmentKeepsTheHooksThatSetupEnabled(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh(`mkdir -p .husky/_; echo exit > .husky/_/pre-commit; chmod +x .husky/_/*
		git config core.hooksPath .husky/_; git config 'odd.a"b.c.key' 'x "y" \z'`)
	require.NoError(t, r.AfterSetup(t.Context()))
	kept, err := r.Keep(t.Context(), r.base, filepath.Join(r.dataDir, "kept"), true)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, userns.RemoveAll(kept.Dir)) })
	r.startFrom(&kept)

	enabled, err := r.Clone.HasCommitHooks(t.Context())
	require.NoError(t, err)
	assert.True(t, enabled)
	assert.Equal(t, `x "y" \z`, r.sh(`git config 'odd.a"b.c.key'`))
}
