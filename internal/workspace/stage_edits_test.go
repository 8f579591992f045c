package workspace_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// In a step, $f and $g are paths, $d and $e are directories, and $n is a number. Many steps fail in some states.
var (
	editSteps = []string{
		`echo $n >> "$f"`, `mkdir -p "$(dirname "$f")"; echo $n > "$f"`, `printf '%s\r\n' $n > "$f"`, `rm -rf "$f"`,
		`mv "$f" "$g"`, `chmod +x "$f"`, `touch "$f"`, `ln -sfn "$g" "$f"`, `ln "$f" "$g"`, `: > "$f"`,
		`rm -rf $d`, `rm -rf $d; mkdir -p $d`, `rm -rf $d; mkdir -p $d; echo $n > $d/b.txt`, `mv $d $e`,
		`rm -rf $d; echo $n > $d`, `rm -rf $d; ln -s $e $d`, `rm -f "$f"; mkdir "$f"; echo $n > "$f/in"`,
	}
	gitSteps = []string{
		`echo "$f" >> .gitignore`, `echo '*.txt' > $d/.gitignore`, `echo /$d >> .git/info/exclude`,
		`git add -A`, `git add -f "$f"`, `git add -fN "$f"`, `git rm --cached "$f"`, `git commit -am $n`,
		`git update-index --assume-unchanged "$f"`, `git reset --hard`,
	}
	editedFiles = []string{
		"a.txt", "dir/b.txt", "dir/sub/c.txt", "dir/sub/*", "dir.txt", "new/deep/d.txt", "out.log", "dir/kept.log",
		"dos.txt", "odd \né",
	}
	editedDirs = []string{"dir", "dir/sub", "new", "other"}
)

// prepareForEdits returns a prepared environment of the repository with more files.
func (r *rig) prepareForEdits() *workspace.Prepared {
	r.origin.Write(map[string]string{
		"dir/sub/c.txt": "c\n", "dir/kept.log": "kept\n", "other/e.txt": "e\n", "dos.txt": "dos\r\n",
	})
	r.origin.Git("add", "--force", ".")
	r.origin.Commit(map[string]string{".gitattributes": "* text=auto\n"})
	var err error
	r.base, err = r.mirror.Fetch(r.t.Context(), git.Remote{URL: r.origin.Dir}, "main")
	require.NoError(r.t, err)
	tree, err := r.mirror.TreeOf(r.t.Context(), r.base)
	require.NoError(r.t, err)
	r.checkOut(tree)
	return r.keep()
}

// checkTurn runs a script, compares the snapshot with plain git's, and reports whether it took the shortcut.
func (r *rig) checkTurn(script string) (tookShortcut bool) {
	r.t.Helper()
	r.t.Log(script)
	r.sh("rm -f .git/handoff/index; set +e\n" + script + "\ntrue")
	tree := r.snapshot().Tree
	_, tookShortcut = r.try("test ! -e .git/handoff/index")
	require.Equal(r.t, r.sh(`cp -p .git/index /tmp/index; export GIT_INDEX_FILE=/tmp/index
		git add -A 2>/dev/null; git ls-tree -rt $(git write-tree)`), r.sh("git ls-tree -rt "+tree))
	_, _, err := r.mirror.Diff(r.t.Context(), r.base, tree, 1<<20)
	require.NoError(r.t, err, "the mirror has every object")
	return tookShortcut
}

// SEEDS sets how many seeds are tried.
func TestEditsOnAnOverlayGiveTheTreeThatPlainGitGives(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("SEEDS"))
	if err != nil {
		seeds = 2
	}
	onBothKinds(t, func(t *testing.T, r *rig) {
		kept := r.prepareForEdits()
		const turns = 25
		shortcuts := 0
		for seed := range seeds {
			r.startFrom(kept)
			random := rand.New(rand.NewPCG(uint64(seed), uint64(len(t.Name()))))
			pick := func(items []string) string { return items[random.IntN(len(items))] }
			for range turns {
				var steps []string
				for range 1 + random.IntN(3) {
					step := pick(editSteps)
					if random.IntN(10) == 0 {
						step = pick(gitSteps)
					}
					steps = append(steps, fmt.Sprintf("f='%s' g='%s' d=%s e=%s n=%d; %s", pick(editedFiles),
						pick(editedFiles), pick(editedDirs), pick(editedDirs), random.IntN(1000), step))
				}
				if r.checkTurn(strings.Join(steps, "\n")) {
					shortcuts++
				}
			}
		}
		t.Log(shortcuts, "shortcuts")
		assert.Greater(t, shortcuts, seeds*turns/3)
	})
}

func TestAFileThatLastsOnlyDuringASnapshotLeavesTheNextOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.startFrom(r.prepareForEdits())
	// The filter makes a file when git first looks for changes, and deletes it once git has read it.
	r.sh(`git config filter.w.clean 'cat; test %f != temporary || rm temporary
			test -e /tmp/once || { touch /tmp/once; echo x > temporary; }'
		printf '%s filter=w\n' a.txt temporary > .git/info/attributes; echo ONE > a.txt`)
	assert.Equal(t, "M\ta.txt\nA\ttemporary", r.changes())
	assert.Equal(t, "M\ta.txt", r.changes())
}

func TestOnlyPlainEditsTakeTheShortcut(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.startFrom(r.prepareForEdits())
	r.snapshot()
	for _, script := range []string{
		"echo 1 > dir/sub/c.txt", "echo 2 > dir/sub/c.txt", "true", "rm dir/kept.log", "echo back > dir/kept.log",
		"echo noise > dir/out.log", "echo unix > dos.txt", `printf 'again\r\n' > dos.txt`, "mv dir/sub moved",
		"rm -r other; mkdir other", "mkdir -p x/y/z; echo new > x/y/z/file", "rm -r x", "echo 1 > untracked",
	} {
		assert.True(t, r.checkTurn(script), script)
	}
	for _, script := range []string{
		`echo latin > $'caf\xe9'`, "touch $(seq -f %0200g 200)",
		"git config core.excludesFile ignored", "echo untracked > ignored", "git config --unset core.excludesFile",
		"git update-index --skip-worktree a.txt", "echo local > a.txt", "head -c 9M /dev/zero > large",
		"git init -q dir", "echo new > dir/new", "echo untracked >> .gitignore",
	} {
		assert.False(t, r.checkTurn(script), script)
	}
}
