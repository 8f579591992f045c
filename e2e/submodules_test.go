package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

// addSubmodules adds submodules, by path, to a repository's main branch.
func (w *world) addSubmodules(parent *githubtest.Repo, submodules map[string]*githubtest.Repo) {
	script := `git clone -q "$0" . && `
	for path, repo := range submodules {
		commit, err := repo.Head("main")
		require.NoError(w.t, err)
		script += fmt.Sprintf(
			`git config -f .gitmodules submodule.%[1]s.path %[1]s &&
			git config -f .gitmodules submodule.%[1]s.url ../../%s &&
			git update-index --add --cacheinfo 160000,%s,%[1]s && `,
			path, repo.Name, commit)
	}
	cmd := exec.Command("sh", "-c",
		script+`git add .gitmodules && git -c user.name=A -c user.email=a@example.com commit -qm Link && git push -q`,
		parent.GitURL(w.machine))
	cmd.Dir = w.t.TempDir()
	output, err := cmd.CombinedOutput()
	require.NoError(w.t, err, "%s", output)
}

func TestOnlySharedRepositoriesAreShownAndTheyStayAsTheyAre(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_SHARED_REPOSITORIES=Acme/lib*").serve()
	w.enable([]object{{"name": "nested", "run": "grep library vendor/lib/inner/name"}})
	repos := map[string]*githubtest.Repo{}
	for _, name := range []string{"lib", "library", "payroll"} {
		var err error
		repos[name], err = w.github.AddRepo(githubtest.RepoConfig{
			Name:   "acme/" + name,
			Files:  map[string]string{"name": name + "\n"},
			Access: map[string]githubtest.Permission{"machine": githubtest.Write},
		})
		require.NoError(t, err)
	}
	w.addSubmodules(repos["lib"], map[string]*githubtest.Repo{"inner": repos["library"]})
	w.addSubmodules(w.repo, map[string]*githubtest.Repo{"vendor/lib": repos["lib"], "private": repos["payroll"]})

	id := w.submit("Fix the price",
		Bash("cat vendor/lib/name private/name; touch vendor/lib/built.o; git status --short; echo end"),
		Bash("echo edited > vendor/lib/name"), setPrice("3"), Say("Done."))
	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	requests := w.model.Requests("Fix the price")
	assert.Contains(t, requests[1].LastToolResult(),
		"lib\ncat: private/name: No such file or directory\n ? vendor/lib\nend", "as git shows a built submodule")
	assert.Contains(
		t,
		w.log(id),
		"acme/payroll does not exist, or is neither public nor in HANDOFF_SHARED_REPOSITORIES",
	)
	assert.Contains(t, w.log(id), "changed name in the submodule vendor/lib")
	changed, err := exec.Command("git", "-C", w.repo.Dir, "diff", "--name-only", "main", done.HeadRef).Output()
	require.NoError(t, err)
	assert.NotContains(t, string(changed), "vendor")
}
