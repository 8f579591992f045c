package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const listFiles = `find . -name .git -prune -o -name '*.log' -o -type f -printf '%p %m ' -exec cksum {} \; \
	-o -type l -printf '%p -> %l\n' | sort`

func TestAWorkspaceIsAnOrdinaryClone(t *testing.T) {
	for _, mode := range []sandbox.Mode{sandbox.Bubblewrap, sandbox.None} {
		r := newRig(t, mode)
		assert.Equal(t, "## copilot/work\nv1\n"+r.base,
			r.sh("git status --short --branch; git describe --tags; git rev-parse origin/main"))
		assert.Equal(t, r.Root(), r.sh("pwd"))
		assert.Nil(t, r.snapshot().Pack)
	}
}

func TestAnotherWorkerRebuildsTheFilesFromThePacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	var snapshots []workspace.Snapshot
	for _, turn := range []string{
		`echo uno > a.txt; printf '\0\377\r\n' > binary; echo noise > debug.log`,
		`rm -r dir; echo file > dir; rm a.txt; mkdir a.txt; echo in > a.txt/inner`,
		`rm dir; ln -s /etc/passwd dir; chmod +x binary
			echo x > $'odd \n"name\xff'; echo y > ./-rf; echo z > ':(glob)*'`,
		`rm -r a.txt; ln -s elsewhere a.txt; mkdir elsewhere; echo moved > elsewhere/inner`,
		`git add -A; git commit -qm mine; git checkout -qb other; echo more > late`,
		`git init -q nested; echo kept > nested/file
			git init -q nested/deeper; echo too > nested/deeper/file; git init -q bare`,
		`rm -rf .git; echo after > nested/file`,
	} {
		r.sh(turn)
		snapshot := r.snapshot()
		require.NotEmpty(t, snapshot.Pack, turn)
		snapshots = append(snapshots, snapshot)

		other := rigOn(t, sandbox.Bubblewrap, r.origin, t.TempDir())
		for _, earlier := range snapshots {
			require.NoError(t, other.mirror.Import(t.Context(), earlier.Pack))
		}
		other.checkOut(snapshot.Tree)
		assert.Equal(t, r.sh(listFiles), other.sh(listFiles), turn)
		assert.Empty(t, other.sh("find . -name '*.log'"))
		assert.NotEmpty(t, other.sh("git status --short"), "the work shows as uncommitted")
	}
}

func TestFilesThatBecomeIgnoredDropOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh("mkdir build; echo junk > build/out; echo uno > a.txt")
	r.snapshot()
	r.sh("printf 'build/\\na.txt\\n' >> .gitignore")
	tree := r.snapshot().Tree
	assert.Equal(t, ".gitignore\na.txt", r.sh("git diff-tree -r --name-only HEAD "+tree))
}

func (r *rig) changes() string {
	return r.sh("git diff-tree -r --name-status HEAD " + r.snapshot().Tree)
}

func TestIgnoredFilesFollowTheAgentsIndex(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, map[string]string{"old.log": "old", "kept.log": "kept"})
	origin.Commit(map[string]string{".gitignore": "*.log\n"})
	r := rigOn(t, sandbox.Bubblewrap, origin, t.TempDir())
	r.sh("touch new.log noise.log; git add -f new.log; git rm -q --cached old.log")
	assert.Equal(t, "A\tnew.log\nD\told.log", r.changes())
	r.checkOut(r.snapshot().Tree)
	r.sh("touch z")
	assert.Equal(t, "A\tnew.log\nD\told.log\nA\tz", r.changes(), "also after a rebuild")
}

func TestUntouchedFilesKeepTheirLineEndings(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, map[string]string{"old [1] \"*\".txt": "one\r\n"})
	origin.Write(map[string]string{".gitattributes": "*.txt text eol=lf\n"})
	origin.Git("add", ".gitattributes")
	origin.Git("commit", "-m", "Add attributes")
	r := rigOn(t, sandbox.Bubblewrap, origin, t.TempDir())
	r.sh(`touch *.txt; printf 'new\r\n' > new.txt`)
	assert.Equal(t, "A\tnew.txt", r.changes())
	assert.Equal(t, "4", r.sh("git cat-file -s "+r.snapshot().Tree+":new.txt"), "a new file obeys the attributes")
}

func TestFilesInAnEmptySubmoduleAreKept(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, map[string]string{".gitmodules": "[submodule \"lib\"]\n\tpath = lib\n\turl = ../lib\n"})
	origin.Git("update-index", "--add", "--cacheinfo", "160000,"+origin.Git("rev-parse", "HEAD")+",lib")
	origin.Git("commit", "-m", "Add a submodule")
	r := rigOn(t, sandbox.Bubblewrap, origin, t.TempDir())
	assert.Equal(t, []string{"lib"}, r.Layout().Empty)
	r.sh("touch other")
	assert.Equal(t, "A\tother", r.changes())
	r.sh("echo vendored > lib/v.c")
	assert.Equal(t, "D\tlib\nA\tlib/v.c\nA\tother", r.changes())
}

func TestATurnThatAddsTooMuchIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh("git config core.compression 0; for f in one two; do head -c 51M /dev/urandom > $f; done")
	_, err := r.Clone.Snapshot(t.Context())
	assert.ErrorContains(t, err, "over 100 MiB")
}

func TestAFilterThatTheAgentPlantsNeverRunsOnTheWorker(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	marker := filepath.Join(t.TempDir(), "filter-ran")
	r.sh(`git init -q nested; cd nested; echo one > file; git add .; git commit -qm one; cd ..
		git add nested 2>/dev/null
		for repo in nested .; do
			git -C $repo config filter.trap.clean "touch ` + marker + `; cat"
			git -C $repo config core.fsmonitor "touch ` + marker + `; false"
			echo '* filter=trap' > $repo/.gitattributes
		done
		echo two > nested/file`)

	snapshot := r.snapshot()
	patch, _, err := r.mirror.Diff(t.Context(), r.base, snapshot.Tree, 1<<20)
	require.NoError(t, err)
	assert.Contains(t, string(patch), "+++ b/nested/file\n@@ -0,0 +1 @@\n+two")
	require.NoError(t, r.Clone.Committed(t.Context(), "copilot/work", r.base))
	assert.NoFileExists(t, marker)

	// The filter is live: git runs it, and it would create the marker if it could reach the marker's directory.
	r.sh("mkdir -p " + filepath.Dir(marker) + "; git -C nested status >/dev/null 2>&1; test -e " + marker)
}

func TestAbandonedWorkspacesAreRemovedAndLiveOnesKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	abandoned := filepath.Join(r.dataDir, "workspaces", "worker-dead")
	require.NoError(t, os.MkdirAll(filepath.Join(abandoned, "task", "cache", "module"), 0o700))
	require.NoError(t, os.Chmod(filepath.Join(abandoned, "task", "cache"), 0o500))

	second, err := workspace.NewManager(r.dataDir, sandbox.Bubblewrap)
	require.NoError(t, err)
	defer second.Close()
	assert.NoDirExists(t, abandoned)
	assert.Equal(t, "one", r.sh("cat a.txt"))
}
