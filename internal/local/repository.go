package local

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/repoconfig"
)

// Repository is the agent configuration of the repository that contains a working directory.
type Repository struct {
	Config *repoconfig.Config
	// Top is the repository's top directory, and Subdir is the working directory's path from there.
	Top, Subdir string
	root        *os.Root
}

// OpenRepository reads the configuration for an absolute directory. The caller must Close it.
func OpenRepository(dir string) (r Repository, err error) {
	r.Top = repositoryTop(dir)
	r.Subdir, err = filepath.Rel(r.Top, dir)
	if err != nil {
		return r, err
	}
	r.root, err = os.OpenRoot(r.Top)
	if err != nil {
		return r, err
	}
	r.Config = repoconfig.Load(r.root.FS(), repoconfig.Options{Local: true, Dir: r.Subdir})
	return r, nil
}

// Files returns the files below Top.
func (r Repository) Files() fs.FS { return r.root.FS() }

// Close releases the directory. It stays open until then because instructions are read on demand as the agent works.
func (r Repository) Close() { _ = r.root.Close() }

// HookRunner returns a runner for the repository's hooks. The caller must set its SessionID and Transcript.
func (r Repository) HookRunner(env Environment, mask func(string) string) *hook.Runner {
	return &hook.Runner{
		Hooks: r.Config.Hooks, Faults: r.Config.HookFaults, Root: r.Top, Redact: mask,
		Exec: hook.ExecLocally(env.Visible), Getenv: os.Getenv,
	}
}

// repositoryTop returns the nearest directory that has a .git, or dir itself outside a repository.
func repositoryTop(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return dir
}
