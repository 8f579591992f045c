package session

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// In a step, $f and $g are paths, $b is a side branch and $n is a number. Many steps fail in some states, in both
// clones alike.
var randomSteps = []string{
	`echo $n >> $f`, `echo $n > $f`, `echo $n > $f; echo $n > $g`, `rm -f $f`, `mv $f $g`, `chmod +x $f`,
	`ln -s $f link$n`, `rm -rf dir; echo $n > dir`, `rm -f dir; mkdir -p dir; echo $n > dir/c.txt`,
	`echo $f >> .gitignore`, `echo /$f >> .git/info/exclude`,
	`mkdir -p ~/.config/git; echo $f >> ~/.config/git/ignore`,
	`git update-index --skip-worktree local.conf; echo $n > local.conf`,
	`git add $f`, `git add -A`, `echo $n > $f; git add -f $f`, `git add -N $f`, `git rm --cached $f`, `git mv $f $g`,
	`git restore $f`, `git restore --staged $f`, `git reset`, `git reset --hard`, `git clean -fd`,
	`git commit -m $n`, `echo $n > $f; git add -A; git commit -m $n`, `git commit -am $n`,
	`git merge-base --is-ancestor HEAD origin/main || git commit --amend -m $n`,
	`git stash`, `git stash -u`, `git stash pop`, `git stash apply --index`,
	`git switch -c $b`, `git switch $b`, `git switch copilot/work`, `git switch --detach`,
	`git merge $b`, `git cherry-pick $b`, `git revert HEAD`, `git rebase $b`,
	`git merge origin/main`, `git merge --no-ff --no-commit origin/main`, `git rebase --autostash origin/main`,
	`git merge --abort || git rebase --abort`, `git add -u; git rebase --continue || git merge --continue`,
}

// finishing leaves the agent on its branch with nothing under way.
const finishing = `git rebase --abort || git rebase --quit
	git cherry-pick --abort; git revert --abort; git merge --abort
	test -z "$(git ls-files --unmerged)" || git add -u
	git switch copilot/work || git switch --force copilot/work
	echo finished > finished.txt`

// plainClone is an ordinary clone on the host.
type plainClone struct {
	t         *testing.T
	dir, home string
}

func (c plainClone) sh(script string) string {
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = c.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.home, "GIT_CONFIG_NOSYSTEM=1"}, sameCommits...)
	output, err := cmd.CombinedOutput()
	require.NoError(c.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func (c plainClone) tree() string {
	return c.sh(`cp -p .git/index ~/index; export GIT_INDEX_FILE=~/index; git add -A; git write-tree`)
}

// SEEDS sets how many seeds are tried.
func TestThePublishedTreeIsTheOneThatPlainGitGives(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(os.Getenv("SEEDS"))
	if err != nil {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			compareWithPlainGit(t, rand.New(rand.NewPCG(uint64(seed), 0)), seed%2 == 0)
		})
	}
}

func compareWithPlainGit(t *testing.T, random *rand.Rand, onOverlay bool) {
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	paths := []string{"a.txt", "b.txt", "dir/c.txt", "new.txt", "out.log"}
	d := newFixture(t, map[string]string{
		"a.txt": "a\n", "b.txt": "b\n", "dir/c.txt": "c\n", "local.conf": "\n", ".gitignore": "*.log\n",
	})
	if onOverlay {
		d.onOverlay = true
		d.rebuild()
	}
	plain := plainClone{t: t, dir: t.TempDir(), home: t.TempDir()}
	plain.sh("git clone -q " + d.Remote.GitURL(d.Bot) + " . && git switch -qc copilot/work")
	inBoth := func(steps string) {
		t.Log(steps)
		script := "set +e; exec >/dev/null 2>&1\n" + steps + "\ntrue"
		plain.sh(script)
		require.Equal(t, plain.tree(), d.turn(script).Tree)
	}
	for turn := range 16 {
		var steps []string
		for range 1 + random.IntN(4) {
			steps = append(steps, fmt.Sprintf("f=%s g=%s b=%s n=%d; %s",
				pick(paths...), pick(paths...), pick("one", "two"), random.IntN(1000), pick(randomSteps...)))
		}
		inBoth(strings.Join(steps, "\n"))
		switch random.IntN(6) {
		case 0:
			t.Log("rebuild")
			d.rebuild()
			// A rebuild loses ignored files and empty directories.
			plain.sh("git clean -qfdX; test ! -d dir || rmdir --ignore-fail-on-non-empty dir")
		case 1:
			t.Log("the base moves")
			d.moveBase(map[string]string{pick("a.txt", "theirs.txt"): fmt.Sprintln("base", turn)})
			plain.sh("git fetch -q")
		}
	}
	inBoth(finishing)
	t.Log(d.finish())
	if d.Task().HeadSHA == "" {
		require.Empty(t, d.finish(), "the agent is told only once")
	}
	require.NotEmpty(t, d.Task().HeadSHA, d.sh("git status"))
	require.Equal(t, plain.tree(), d.show("%T"))
}
