package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Submodule is a commit of another repository, to be checked out at Path.
type Submodule struct {
	Path, Commit string
	// Mirror is nil for a submodule that was fetched inside the sandbox.
	Mirror *git.Mirror
}

// MissingSubmodule is one that Handoff could not check out. Reason is a sentence that names it.
type MissingSubmodule struct{ Path, Reason string }

// inSubmodule is the start of a script that works on one submodule, which is a repository of its own.
const inSubmodule = `export GIT_WORK_TREE="$GIT_WORK_TREE/$1" GIT_ALTERNATE_OBJECT_DIRECTORIES="$2"
	export GIT_DIR="$GIT_WORK_TREE/.git"
	`

// markUnconverted marks as unchanged the files that look modified in a new checkout, because they were committed before
// .gitattributes covered them.
const markUnconverted = `git ls-files -z --modified | git update-index -z --assume-unchanged --stdin`

func (s Submodule) name() string { return fmt.Sprintf("submodule-%x", sha256.Sum256([]byte(s.Path))) }

func (s Submodule) objects() sandbox.Mount {
	return sandbox.Mount{Host: s.Mirror.ObjectsDir(), Inside: "/handoff/" + s.name()}
}

func pathsOf(submodules []Submodule) (paths []string) {
	for _, s := range submodules {
		paths = append(paths, s.Path)
	}
	return paths
}

// inSubmodule runs a script in a submodule, with its commit as $3.
func (sh shell) inSubmodule(ctx context.Context, s Submodule, count int, script string) ([][]byte, error) {
	objects := ""
	if s.Mirror != nil {
		objects = sh.box.launcher.Path(s.objects())
	}
	return sh.sections(ctx, count, nil, inSubmodule+script, s.Path, objects, s.Commit)
}

func (c *Clone) checkOutSubmodules(ctx context.Context) error {
	c.layout.Shown = pathsOf(c.submodules)
	c.layout.Empty = slices.DeleteFunc(c.layout.Empty,
		func(path string) bool { return slices.Contains(c.layout.Shown, path) })
	const script = `mkdir -p "$GIT_WORK_TREE" && cd "$GIT_WORK_TREE" &&
		(unset GIT_DIR GIT_WORK_TREE && git init -q --template=) && echo "$2" >"$GIT_DIR/objects/info/alternates" &&
		git update-ref --no-deref HEAD "$3" && git read-tree --reset -u "$3" && ` + markUnconverted
	for _, s := range c.submodules {
		if _, err := c.sh.inSubmodule(ctx, s, 1, script); err != nil {
			return err
		}
	}
	return nil
}

// restoreFetchedSubmodules notes the submodules that the setup steps have checked out, and undoes the steps' changes to
// their tracked files.
func (c *Clone) restoreFetchedSubmodules(ctx context.Context) (err error) {
	c.layout.Fetched, err = c.sh.withRepository(ctx, c.layout.Empty)
	if err != nil || len(c.layout.Fetched) == 0 {
		return err
	}
	const script = `restore='git reset -q --hard && ` + markUnconverted + `'
		unset GIT_DIR GIT_WORK_TREE
		for dir; do
			git --literal-pathspecs submodule -q update --checkout --no-fetch --recursive -- "$dir"
			(cd "./$dir" && eval "$restore" && git submodule -q foreach --recursive "$restore")
		done; :`
	_, err = c.sh.script(ctx, script, c.layout.Fetched...)
	return err
}

// withRepository returns those of dirs that have a git repository.
func (sh shell) withRepository(ctx context.Context, dirs []string) ([]string, error) {
	if len(dirs) == 0 {
		return nil, nil
	}
	listing, err := sh.script(ctx, `for dir; do test ! -e "./$dir/.git" || printf '%s\0' "$dir"; done`, dirs...)
	return names(listing), err
}

// allSubmodules returns the submodules that Handoff shows, and the others that the setup steps or the agent have
// checked out. One of those has its Commit only if the agent has staged another.
func (s *stager) allSubmodules(ctx context.Context, shown []Submodule, layout Layout) ([]Submodule, error) {
	others, err := s.sh.withRepository(ctx, slices.Concat(layout.Empty, without(s.addedSubmodules, layout.Empty)))
	all := slices.Clone(shown)
	for _, path := range others {
		all = append(all, Submodule{Path: path, Commit: s.staged[path].oldObject})
	}
	return all, err
}

// refuseSubmoduleEdits fails if a submodule's file has changed. A snapshot would silently lose that change. It also
// notes the submodules whose pointer the agent has moved in the index alone, which git add would move back.
func (s *stager) refuseSubmoduleEdits(ctx context.Context, shown []Submodule, layout Layout) error {
	s.stagedSubmodules = nil
	submodules, err := s.allSubmodules(ctx, shown, layout)
	if err != nil {
		return err
	}
	const script = `cd "$GIT_WORK_TREE" 2>/dev/null && test -e .git || { next; exit 0; }
		git rev-parse HEAD; next
		git diff -z --name-only --ignore-submodules=untracked HEAD --`
	for _, sub := range submodules {
		parts, err := s.sh.inSubmodule(ctx, sub, 2, script)
		if err != nil {
			return err
		}
		if changed := names(parts[1]); len(changed) > 0 {
			return fmt.Errorf("it changed %s in the submodule %s, which belongs to another repository", changed[0],
				sub.Path)
		}
		if s.staged[sub.Path].mode == submoduleMode && line(parts[0]) == sub.Commit {
			s.stagedSubmodules = append(s.stagedSubmodules, sub.Path)
		}
	}
	return nil
}

// filledSubmodules returns the submodules that were left empty and now have plain files. Those can only be the agent's.
func (s *stager) filledSubmodules(ctx context.Context, empty []string) ([]string, error) {
	if len(empty) == 0 {
		return nil, nil
	}
	const script = `for dir; do
			test -e "./$dir/.git" || test -z "$(ls -A "./$dir/" 2>/dev/null)" && continue
			[[ $(git --literal-pathspecs ls-files --stage -- "$dir") != 160000* ]] || printf '%s\0' "$dir"
		done; :`
	listing, err := s.sh.script(ctx, script, empty...)
	return names(listing), err
}
