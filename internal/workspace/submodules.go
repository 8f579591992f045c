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
	Mirror       *git.Mirror
}

// inSubmodule is the start of a script that works on one submodule. A submodule is checked out as plain files with an
// index of their own, so git keeps the parent's link to its commit unchanged.
const inSubmodule = `export GIT_WORK_TREE="$GIT_WORK_TREE/$1" GIT_INDEX_FILE="$GIT_DIR/$2"
	export GIT_ALTERNATE_OBJECT_DIRECTORIES="$3"
	mkdir -p "$GIT_WORK_TREE" && cd "$GIT_WORK_TREE" && `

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

func (w *Workspace) inEachSubmodule(ctx context.Context, script string, then func(Submodule, []byte) error) error {
	for _, s := range w.submodules {
		output, err := w.script(ctx, inSubmodule+script, s.Path, s.name(), w.launcher.Path(s.objects()), s.Commit)
		if err != nil {
			return err
		}
		if then == nil {
			continue
		}
		if err := then(s, output); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) checkOutSubmodules(ctx context.Context) error {
	w.layout.Shown = pathsOf(w.submodules)
	w.layout.Empty = slices.DeleteFunc(w.layout.Empty,
		func(path string) bool { return slices.Contains(w.layout.Shown, path) })
	// A file that was committed before .gitattributes covered it looks modified, so mark such files as unchanged.
	return w.inEachSubmodule(ctx,
		`git read-tree --reset -u "$4" && git ls-files -z --modified | git update-index -z --assume-unchanged --stdin`,
		nil)
}

// refuseSubmoduleEdits fails if a submodule's file has changed. A snapshot would silently lose that change.
func (w *Workspace) refuseSubmoduleEdits(ctx context.Context) error {
	return w.inEachSubmodule(ctx, "git ls-files -z --modified", func(s Submodule, listing []byte) error {
		if changed := names(listing); len(changed) > 0 {
			return fmt.Errorf("it changed %s in the submodule %s, which belongs to another repository", changed[0],
				s.Path)
		}
		return nil
	})
}
