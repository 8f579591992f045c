package workspace_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

const fillCaches = `put() { for f; do mkdir -p "${f%/*}"; echo x >"$f"; done; }
	put target/app ./out.log ~/go/bin/app ~/go/pkg/mod/dep/a.go ~/.cache/go-build/00/a ~/.cache/other/a \
		~/.m2/repository/dep/1/dep.jar ~/.m2/repository/own/{maven-metadata-local.xml,1/own.jar}
	chmod a-w ~/go/pkg/mod/dep ~/go/bin`

const safeCaches = "./.cache/go-build/00/a\n./.cache/go-build/testexpire.txt\n./.m2/repository/dep/1/dep.jar\n" +
	"./go/pkg/mod/dep/a.go"

const listHome = "cd; find . -type f | LC_ALL=C sort"

func TestOnlyCachesThatCannotGoStaleAreKept(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		r.sh("mkdir ~/.cache; echo tool > ~/.cache/tool")
		kept := r.keep()
		r.startFrom(kept)
		r.sh(fillCaches)
		caches := filepath.Join(r.dataDir, "caches")
		t.Cleanup(func() { require.NoError(t, userns.RemoveAll(caches)) })
		require.NoError(t, r.KeepCaches(t.Context(), caches))

		r.start(workspace.Checkout{From: kept, Caches: caches})
		assert.Equal(t, "tool", r.sh("cat ~/.cache/tool; rm ~/.cache/tool; git status --short --ignored"))
		assert.Equal(t, safeCaches, r.sh(listHome))
		r.sh("touch ~/.cache/go-build/00/b ~/.cache/new ~/go/new")
	})
}

func TestSetupCanStartAgainWithOnlyItsCaches(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		r.sh(fillCaches)
		if r.HasRoot() {
			r.sh("sudo touch /usr/installed")
		}
		r.start(workspace.Checkout{From: r.keep(), WithoutSetup: true})
		assert.Equal(t, safeCaches, r.sh("test ! -e /usr/installed; git status --short --ignored; "+listHome))
	})
}

func TestWhatSetupMadeAgainCanBeKeptToo(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		r.sh("mkdir -p deps ~/.npm/_cacache; echo old | tee deps/{gone,lib} ~/{gone,tool} ~/.npm/_cacache/download")
		r.start(workspace.Checkout{From: r.keep(), WithoutSetup: true})
		r.sh("mkdir deps; echo new | tee deps/lib ~/tool")
		if r.HasRoot() {
			r.sh("sudo touch /usr/installed")
		}
		again := r.keep()

		for range 2 {
			r.startFrom(again)
			assert.Equal(t, "lib\ntool\nnew\nnew\nold\none",
				r.sh("ls deps; ls ~; cat deps/lib ~/tool ~/.npm/_cacache/download a.txt; git status --short"))
			_, isInstalled := r.try("test -e /usr/installed")
			assert.Equal(t, r.HasRoot(), isInstalled)
			r.sh("echo mine | tee deps/{lib,mine} ~/tool a.txt")
		}

		hooks, err := r.HookSandbox(nil)
		require.NoError(t, err)
		seen := sandbox.NewTail(100)
		look := []string{"sh", "-c", `test ! -e /usr/installed && cat "$0/tool"`, r.Home()}
		_, err = hooks.Run(t.Context(), sandbox.Command{Args: look}, seen)
		require.NoError(t, err)
		assert.Equal(t, "old", seen.String(), "hooks keep the default branch's tools")
	})
}

func TestTheFilesThatCommandsUseAreObserved(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			script        string
			files, listed []string
		}{
			{"git status; git describe --tags --dirty; touch new", []string{".gitignore"}, []string{".", "dir"}},
			{"cp -r dir ~/copy", []string{"dir/b.txt"}, []string{"dir"}},
			{"ln a.txt linked; mv dir moved", []string{"a.txt", "dir/b.txt"}, nil},
		} {
			r.checkOut(r.snapshot().Tree)
			stop, err := r.WatchReads(t.Context())
			require.NoError(t, err)
			r.sh(c.script)
			used := stop()
			assert.True(t, used.IsComplete)
			assert.Equal(t, c.files, used.Files, c.script)
			assert.Equal(t, c.listed, used.Listed, c.script)
		}
	})
}
