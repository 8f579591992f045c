package tool

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Git runs programs that its own files name: hooks, filters, core.fsmonitor and more. Handoff runs git for every
// checkpoint, and `git status` needs no approval. So writing one of git's files amounts to running a command, and
// the file tools refuse it. Otherwise an agent that has no shell could get around the permission gate.

const gitConfigTimeout = 10 * time.Second

// gitFiles recognizes the files that tell git what to run. All paths are absolute, with their symlinks resolved.
type gitFiles struct {
	root string
	env  []string
	// configs lists the configuration files outside git directories. Only a shell command can add to them.
	configs func() []string
}

func newGitFiles(root string, env []string) *gitFiles {
	g := &gitFiles{root: root, env: env}
	g.configs = sync.OnceValue(g.findConfigs)
	return g
}

// IsGitFile reports whether writing a path on this machine could configure git. A shell command can write several files
// at once, so any file named HEAD counts: no git directory can be assembled without it.
func IsGitFile(root, path string) bool {
	g := newGitFiles(root, os.Environ())
	return strings.EqualFold(filepath.Base(path), "HEAD") || g.inGitDirectory(path) || g.isConfig(path)
}

// locateForWriting is locate for a tool that changes the file.
func (l *Local) locateForWriting(path string) (location, error) {
	target, err := l.locate(path)
	if err != nil {
		return location{}, err
	}
	abs := target.absolute()
	if hasSymlink(abs) { // locate has resolved every link that works.
		return location{}, fmt.Errorf("%s leads through a broken symlink; use the path that the link points to", path)
	}
	inDotGit := l.gitFiles.inDotGit(abs)
	if inDotGit && !l.opts.ProtectDotGit {
		return target, nil
	}
	if inDotGit || l.gitFiles.inGitDirectory(abs) || l.gitFiles.isConfig(abs) {
		return location{}, fmt.Errorf(
			"%s is one of git's own files, which can make git run programs; only bash may change it", target.name,
		)
	}
	return target, nil
}

func hasSymlink(abs string) bool {
	for ; abs != filepath.Dir(abs); abs = filepath.Dir(abs) {
		if _, err := os.Readlink(abs); err == nil {
			return true
		}
	}
	return false
}

// inDotGit reports whether a part of the path is named .git. The working directory's own path does not count.
func (g *gitFiles) inDotGit(path string) bool {
	if rel, ok := Within(g.root, path); ok {
		path = rel
	}
	return slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git")
}

// inGitDirectory reports whether the path is in a git directory of any name, or would complete one if it were written.
// The search ends at the working directory, because a work tree may lie inside a bare repository.
func (g *gitFiles) inGitDirectory(path string) bool {
	for child := path; child != g.root && child != filepath.Dir(child); child = filepath.Dir(child) {
		has := func(name string) bool {
			_, err := os.Lstat(filepath.Join(filepath.Dir(child), name))
			return err == nil || strings.EqualFold(filepath.Base(child), name)
		}
		if has("HEAD") && (has("commondir") || has("objects") && has("refs")) { // Git's own test.
			return true
		}
	}
	return false
}

func (g *gitFiles) isConfig(path string) bool {
	return slices.ContainsFunc(g.configs(), func(config string) bool { return strings.EqualFold(config, path) })
}

// findConfigs returns git's system, global and included configuration files, whether or not they exist yet.
func (g *gitFiles) findConfigs() (configs []string) {
	files := []string{"/etc/gitconfig", g.getenv("GIT_CONFIG_SYSTEM"), g.getenv("GIT_CONFIG_GLOBAL")}
	if home := g.getenv("HOME"); home != "" {
		files = append(files, filepath.Join(home, ".gitconfig"), filepath.Join(home, ".config/git/config"))
	}
	if dir := g.getenv("XDG_CONFIG_HOME"); dir != "" {
		files = append(files, filepath.Join(dir, "git/config"))
	}
	for _, file := range append(files, g.includedConfigs()...) {
		file = followLinks(Absolute(g.root, file))
		if missing, err := os.Readlink(file); err == nil { // Creating the target would repair the link.
			file = followLinks(Absolute(filepath.Dir(file), missing))
		}
		configs = append(configs, file)
	}
	return configs
}

// includedConfigs returns the files that git's configuration names in include.path and includeIf.
func (g *gitFiles) includedConfigs() (files []string) {
	listing := g.git("config", "--show-origin", "--null", "--type=path", "--get-regexp", `^include(if\..*)?\.path$`)
	if listing == "" {
		return nil
	}
	top := Absolute(g.root, strings.TrimSpace(g.git("rev-parse", "--show-cdup")))
	// Each setting is printed as "file:ORIGIN\x00KEY\nVALUE\x00".
	fields := strings.Split(listing, "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		origin := Absolute(top, strings.TrimPrefix(fields[i], "file:"))
		_, included, _ := strings.Cut(fields[i+1], "\n")
		files = append(files, Absolute(filepath.Dir(origin), included))
	}
	return files
}

// git returns a command's output, which is empty if git is not installed or finds nothing.
func (g *gitFiles) git(args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), gitConfigTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = g.root
	cmd.Env = g.env
	output, _ := cmd.Output()
	return string(output)
}

func (g *gitFiles) getenv(name string) string { return valueIn(g.env, name) }
