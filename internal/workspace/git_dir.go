package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// surveyOrRepair repairs the agent's repository if the agent has broken, deleted or replaced it. The files stay.
func (c *Clone) surveyOrRepair(ctx context.Context) (survey, error) {
	found, err := c.takeSurvey(ctx)
	for _, repair := range []func(context.Context) error{c.replaceMissingGitFiles, c.replaceGitDir} {
		if !errors.Is(err, errGitFailed) || fault.DiskFull(err) {
			break
		}
		err = repair(ctx)
		if err == nil {
			found, err = c.takeSurvey(ctx)
		}
	}
	return found, err
}

// replaceMissingGitFiles keeps all that still works.
func (c *Clone) replaceMissingGitFiles(ctx context.Context) error {
	if _, err := c.sh.script(ctx, "test -d "+ownDir); err != nil {
		return err
	}
	if err := c.sendGitFiles(ctx, "HEAD", "config", sandbox.DefaultsFile, "objects/info/alternates"); err != nil {
		return err
	}
	const script = `test -f .git/index && git ls-files >/dev/null && exit
		rm -f .git/index .git/index.lock && git read-tree "$1"`
	if _, err := c.sh.script(ctx, script, c.tree); err != nil {
		return err
	}
	return c.restoreFlags(ctx, c.state)
}

// replaceGitDir starts again from the state of the last snapshot.
func (c *Clone) replaceGitDir(ctx context.Context) error {
	if _, err := c.sh.script(
		ctx, `chmod -fR u+rwX .git; rm -rf .git && mkdir -p .git/{info,hooks,handoff}`,
	); err != nil {
		return err
	}
	for name := range c.gitFiles {
		if err := c.sendGitFiles(ctx, name); err != nil {
			return err
		}
	}
	const script = `cat >.git/info/exclude && git update-ref HEAD "$1" && git read-tree "$2"`
	if _, err := c.sh.pipe(ctx, c.layout.Excludes, script, c.parent, c.tree); err != nil {
		return err
	}
	c.forgetSavedState()
	if err := c.restoreKept(ctx, c.state); err != nil {
		return err
	}
	return c.restoreFlags(ctx, c.state)
}

// sendGitFiles writes those of a new repository's files that the agent's lacks.
func (c *Clone) sendGitFiles(ctx context.Context, wanted ...string) error {
	for _, name := range wanted {
		const script = `test -f "$1" || { mkdir -p "${1%/*}" && cat >"$1"; }`
		if _, err := c.sh.pipe(ctx, []byte(c.gitFiles[name]), script, ".git/"+name); err != nil {
			return fmt.Errorf("restoring .git/%s: %w", name, err)
		}
	}
	return nil
}

// writeGitFiles creates the agent's .git from the host, before any sandbox has run.
func (w *Workspace) writeGitFiles() error {
	gitDir := filepath.Join(w.work.Host, ".git")
	// Repositories' scripts expect info and hooks, because git init creates them.
	for _, name := range []string{"info", "hooks", "handoff"} {
		if err := os.MkdirAll(filepath.Join(gitDir, name), 0o755); err != nil {
			return err
		}
	}
	for name, content := range w.Clone.gitFiles {
		path := filepath.Join(gitDir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
