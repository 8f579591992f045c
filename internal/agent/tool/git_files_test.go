package tool

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const gitRefusal = "can make git run programs"

func (b bench) refusesToCreate(reason string, paths ...string) {
	b.t.Helper()
	for _, path := range paths {
		assert.Contains(b.t, b.fails("create", args{"path": path, "file_text": "x"}), reason, path)
	}
}

func (b bench) creates(paths ...string) {
	b.t.Helper()
	for _, path := range paths {
		b.ok("create", args{"path": path, "file_text": "x"})
	}
}

func TestFileToolsRefuseGitDirectories(t *testing.T) {
	b := newBenchWith(t, Options{ProtectDotGit: true}, nil)
	b.ok("bash", args{"command": "git init -q && git init -q --bare other && " +
		"ln -s .git alias && ln -s other/config config-link && ln -s .git/new broken"})

	b.refusesToCreate(gitRefusal, ".git/hooks/new", ".GIT/x", "sub/.git", "alias/x", "other/hooks/new", "a/../.git/x")
	b.refusesToCreate("broken symlink", "broken", "broken/x")
	for _, path := range []string{".git/config", "alias/config", "config-link"} {
		assert.Contains(t, b.fails("edit", args{"path": path, "old_str": "[core]", "new_str": "x"}), gitRefusal)
		assert.Contains(t, b.ok("view", args{"path": path}), "[core]")
	}
	b.creates(".gitignore", ".github/config", "docs/HEAD", "docs/config", "name.git/x")
}

func TestFileToolsCannotAssembleAGitDirectory(t *testing.T) {
	b := newBench(t, nil)
	b.creates("a/config", "a/objects/x", "a/refs/x", "b/HEAD", "b/objects/x")
	b.refusesToCreate(gitRefusal, "a/HEAD", "b/refs/heads/x", "b/commondir")
}

func TestDotGitIsLeftToThePermissionRulesByDefault(t *testing.T) {
	b := newBench(t, nil)
	b.ok("bash", args{"command": "git init -q && git init -q --separate-git-dir=elsewhere sub"})
	b.creates(".git/info/new")
	b.refusesToCreate(gitRefusal, "elsewhere/info/new")
}

func TestFileToolsRefuseGitsConfigurationFiles(t *testing.T) {
	home := newBench(t, nil)
	require.NoError(t, os.Symlink("dotfiles/gitconfig", home.path(".gitconfig")))
	env := []string{"HOME=" + home.opts.Root, "XDG_CONFIG_HOME=" + home.path("xdg")}
	b := newBenchWith(t, Options{Dirs: []string{home.opts.Root}, Env: env}, nil)
	b.ok("bash", args{"command": "git init -q && git config include.path ../team.conf && " +
		"git config includeIf.onbranch:x.path '~/branch.conf'"})

	b.refusesToCreate(gitRefusal, "team.conf", home.path("branch.conf"),
		home.path("dotfiles/gitconfig"), home.path(".config/git/config"), home.path("xdg/git/config"))
	b.creates(".gitconfig", home.path("notes"))
}
