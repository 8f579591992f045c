package workspace_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// withOrigin replaces the rig's workspace with one that has an origin, behind a firewall that allows nothing.
func (r *rig) withOrigin() *rig {
	t := r.t
	wall, err := firewall.New(firewall.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wall.Close()) })
	tree, err := r.mirror.TreeOf(t.Context(), r.base)
	require.NoError(t, err)
	w, err := r.manager.Create(t.Context(), r.mirror, workspace.Checkout{
		Branch: "copilot/work", Head: r.base, BaseRef: "main", Base: r.base, Tree: tree, LargeFiles: r.largeFiles,
		Network: wall.Network(firewall.Policy{}, func(seen firewall.Request) { t.Errorf("the firewall saw %v", seen) }),
		Origin: &git.Origin{
			Name: "acme/shop", DefaultBranch: "main", Branches: []string{"main"}, Mirror: r.mirror,
			Remote: func(context.Context) (git.Remote, error) { return git.Remote{URL: r.origin.Dir}, nil },
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	r.Workspace = w
	r.sh("git config user.name Agent; git config user.email agent@example.com")
	return r
}

func TestOriginCanBeFetchedButNotPushedTo(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.Bubblewrap, sandbox.None} {
		r := newRig(t, mode).withOrigin()
		assert.Equal(t, "mine.txt",
			r.sh("echo x > mine.txt; git add .; git commit -qm Mine; git diff --name-only main...HEAD"))
		r.origin.Git("branch", "other")
		r.origin.Git("update-ref", "refs/pull/1/head", r.base)
		moved := r.origin.Commit(map[string]string{"helper.txt": "new\n"})
		r.origin.Git("tag", "v2")

		assert.Equal(t, moved, r.sh("git fetch -q origin main; git rev-parse origin/main"))
		assert.Equal(t, r.base, r.sh("git fetch -q origin; git rev-parse origin/other"))
		for _, version := range []string{"0", "1", "2"} {
			assert.Equal(t, "HEAD refs/heads/main refs/heads/other refs/tags/v1 refs/tags/v2",
				r.sh("git -c protocol.version="+version+" ls-remote origin | cut -f2 | xargs"))
		}
		assert.Equal(t, "new", r.sh("git pull -q --no-rebase --no-edit; cat helper.txt"))
		assert.Equal(t, "1\n2", r.sh(`git fetch -q --depth=1 origin main; git rev-list --count origin/main
			git fetch -q --unshallow; git rev-list --count origin/main`))
		assert.Equal(t, "new",
			r.sh(`git clone -q "$(git remote get-url origin)" "$TMPDIR/c"; cat "$TMPDIR/c/helper.txt"`))

		r.origin.Git("branch", "--move", "other", "other/renamed")
		assert.Equal(t, "origin/other/renamed",
			r.sh("git fetch -q --prune; git for-each-ref --format='%(refname:short)' | grep other"))

		for _, push := range []string{"git push", "git push origin HEAD:main"} {
			output, ok := r.try(push)
			assert.False(t, ok)
			assert.Contains(t, output, "origin is read-only in this workspace")
		}
		assert.Equal(t, moved, r.origin.Git("rev-parse", "main"))
		output, ok := r.try("git ls-remote " + strings.Replace(r.sh("git remote get-url origin"), "shop", "other", 1))
		assert.False(t, ok)
		assert.Contains(t, output, "Only acme/shop can be fetched")
	}
}

func TestOriginServesTheMirrorInAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap).withOrigin()
	moved := r.origin.Commit(map[string]string{"helper.txt": "new\n"})
	_, err := r.mirror.Fetch(t.Context(), git.Remote{URL: r.origin.Dir}, "main")
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(r.origin.Dir))
	assert.Equal(t, moved, r.sh("git fetch -q origin main; git rev-parse origin/main"))
}

func TestTheLocalBaseFollowsUnlessTheAgentMovedIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap).withOrigin()
	earlier := []string{r.base}
	moveBase := func() string {
		tip := r.origin.Commit(map[string]string{"a.txt": strings.Join(earlier, "\n")})
		r.sh("git fetch -q")
		require.NoError(t, r.Clone.FollowBase(t.Context(), "main", tip, earlier))
		earlier = append(earlier, tip)
		assert.Equal(t, tip, r.sh("git rev-parse origin/main"))
		return tip
	}
	first := moveBase()
	assert.Equal(t, first, r.sh("git rev-parse main"))

	r.sh("git switch -q main")
	moveBase()
	assert.Equal(t, first, r.sh("git rev-parse main; git status --short"), "it is checked out")

	mine := r.sh("git commit -q --allow-empty -m Mine; git switch -q copilot/work; git rev-parse main")
	moveBase()
	assert.Equal(t, mine, r.sh("git rev-parse main"))
}
