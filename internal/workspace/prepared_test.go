package workspace_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// withPrepared builds a prepared environment from a messy setup, and runs a test twice: on an overlay of the prepared
// environment, and on a copy.
func withPrepared(t *testing.T, test func(t *testing.T, r *rig, kept *workspace.Prepared)) {
	t.Parallel()
	for name, copies := range map[string]bool{"overlay": false, "copy": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, sandbox.Bubblewrap)
			if copies {
				r.manager.DisableOverlays()
			}
			r.copies = copies
			r.sh(`mkdir -p deps ~/tools; echo dep > deps/lib; echo tool > ~/tools/t; chmod a-w ~/tools
				echo log > setup.log; echo x > 'odd [1] '
				mkdir -p tests/cache many; touch tests/cache/x.log; (cd many && touch $(seq 501))
				echo formatted > a.txt; rm dir/b.txt; echo exit > .git/hooks/pre-commit`)
			test(t, r, r.keep())
		})
	}
}

func (r *rig) startFrom(kept *workspace.Prepared) { r.start(workspace.Checkout{From: kept}) }

func (r *rig) start(c workspace.Checkout) {
	var err error
	c.Tree, err = r.mirror.TreeOf(r.t.Context(), r.base)
	require.NoError(r.t, err)
	c.Branch, c.Head = "copilot/next", r.base
	c.BaseRef, c.Base = "main", r.base
	c.Image = r.image
	w, err := r.manager.Create(r.t.Context(), r.mirror, c)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, w.Close()) })
	assert.Equal(r.t, !r.copies, w.OnOverlay())
	r.Workspace = w
}

func TestAPreparedEnvironmentHasWhatSetupMadeButNoneOfItIsTheAgentsWork(t *testing.T) {
	withPrepared(t, func(t *testing.T, r *rig, kept *workspace.Prepared) {
		r.startFrom(kept)
		assert.Equal(t, "dep\ntool\none\ntwo\ncopilot/next",
			r.sh("cat deps/lib ~/tools/t a.txt dir/b.txt; git status --short; git branch --show-current"))
		assert.Equal(t, []string{"deps/lib", "many/", "odd [1] "}, r.Layout().Leftovers)
		assert.Nil(t, r.snapshot().Pack)

		r.sh("echo ONE > a.txt; mv dir moved; git add -f deps/lib; touch deps/mine tests/new; : > .gitignore")
		assert.Equal(t,
			"M\t.gitignore\nM\ta.txt\nA\tdeps/lib\nA\tdeps/mine\nD\tdir/b.txt\nA\tmoved/b.txt\nA\ttests/new",
			r.sh("git diff --no-renames --name-status HEAD "+r.snapshot().Tree))
	})
}

func TestNoWorkspaceChangesWhatAnotherStartsFrom(t *testing.T) {
	withPrepared(t, func(t *testing.T, r *rig, kept *workspace.Prepared) {
		r.startFrom(kept)
		hooks, err := r.HookSandbox(nil)
		require.NoError(t, err)
		r.sh("echo mine > deps/lib; chmod u+w ~/tools; echo mine > ~/tools/t; rm -r dir")
		r.StopProcesses()
		assert.Equal(t, "mine", r.sh("cat deps/lib"), "a new sandbox has the same changes")
		seen := sandbox.NewTail(100)
		_, err = hooks.Run(t.Context(), sandbox.Command{Args: []string{"cat", "deps/lib", r.Home() + "/tools/t"}}, seen)
		require.NoError(t, err)
		assert.Equal(t, "mine\ntool", seen.String(), "hooks see the agent's work, but setup's tools")

		r.startFrom(kept)
		assert.Equal(t, "dep\ntool\ntwo", r.sh("cat deps/lib ~/tools/t dir/b.txt"))
	})
}

func TestAPreparedEnvironmentIsBroughtToAnotherCommit(t *testing.T) {
	withPrepared(t, func(t *testing.T, r *rig, kept *workspace.Prepared) {
		r.origin.Write(map[string]string{"a.txt": "ONE\n", "new.txt": "new\n", ".gitignore": ""})
		r.origin.Git("rm", "-q", "dir/b.txt")
		r.origin.Git("add", "--all")
		r.origin.Git("commit", "-m", "Move on")
		var err error
		r.base, err = r.mirror.Fetch(t.Context(), git.Remote{URL: r.origin.Dir}, "main")
		require.NoError(t, err)

		r.startFrom(kept)
		assert.Equal(t, "ONE\nnew\ndep", r.sh("cat a.txt new.txt deps/lib; test ! -e dir; git status --short"))
		assert.Nil(t, r.snapshot().Pack, "setup.log is no longer in .gitignore, but is still not the agent's")
	})
}

func TestFilesThatHoldASecretAreRemovedWhereverTheyAre(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh(`mkdir -p ~/locked; for f in ~/.npmrc ~/locked/key a.txt .git/extra ignored.log
			do printf '\0token=hunter2-hunter2' > $f; done
		mkdir -p ~/hunter2-hunter2/sub; ln -s /a/hunter2-hunter2 link
		echo harmless > ~/kept; chmod 000 ~/locked/key ~/locked`)
	removed, err := r.RemoveFilesHolding(t.Context(), []string{"hunter2-hunter2"})
	require.NoError(t, err)
	assert.Len(t, removed, 8)
	require.NoError(t, r.AfterSetup(t.Context()))
	assert.Equal(t, "one\nharmless", r.sh("cat a.txt ~/kept; ! grep -r hunter2 . ~ && ! ls -lAR . ~ | grep hunter2"))
}
