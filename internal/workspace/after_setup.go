package workspace

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	maxNamedLeftovers = 20
	// A new directory with more than maxLeftoversInDir files is ignored as a whole, because each pattern slows every
	// snapshot.
	maxLeftoversInDir, maxIgnoredLeftovers = 500, 2000
)

// AfterSetup ends the setup steps' processes, restores the tracked files and ignores the new ones, so that nothing the
// steps did looks like the agent's work.
func (w *Workspace) AfterSetup(ctx context.Context) error {
	w.StopProcesses()
	// RemoveFilesHolding may have deleted some of git's own files.
	if _, err := w.Clone.surveyOrRepair(ctx); err != nil {
		return err
	}
	if err := w.Clone.keepSetupsConfig(ctx); err != nil {
		return err
	}
	const script = `git symbolic-ref HEAD "refs/heads/$1" && git update-ref HEAD "$2"; git update-index -q --refresh; :`
	if _, err := w.Clone.sh.script(ctx, script, w.Clone.branch, w.Clone.parent); err != nil {
		return err
	}
	if err := w.Clone.checkOut(ctx); err != nil {
		return err
	}
	if err := w.Clone.restoreFetchedSubmodules(ctx); err != nil {
		return err
	}
	return w.Clone.ignoreLeftovers(ctx)
}

var ignorePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// ignoreLeftovers adds the files that setup created to git's exclude lists. It lists files rather than their
// directories, because the agent may add files of its own there. It also lists what .gitignore covers, because the
// agent may edit .gitignore.
func (c *Clone) ignoreLeftovers(ctx context.Context) error {
	listing, err := c.sh.script(ctx, `git ls-files -z --others --exclude-standard --directory; printf '//'
		git status --porcelain -z --no-renames --ignored=matching --untracked-files=all --ignore-submodules`)
	if err != nil {
		return err
	}
	outermost, status, _ := bytes.Cut(listing, []byte("\x00//"))
	if after, noneAreNew := bytes.CutPrefix(listing, []byte("//")); noneAreNew {
		outermost = nil
		status = after
	}
	var added, ignored, leftovers []string
	for _, entry := range names(status) {
		if name, isNew := strings.CutPrefix(entry, "?? "); isNew {
			added = append(added, name)
		}
		if name, isIgnored := strings.CutPrefix(entry, "!! "); isIgnored && len(ignored) < maxIgnoredLeftovers {
			ignored = append(ignored, name)
		}
	}
	slices.Sort(added)
	for _, top := range names(outermost) {
		first, _ := slices.BinarySearch(added, top)
		end := first
		isDir := strings.HasSuffix(top, "/")
		for end < len(added) && (added[end] == top || isDir && strings.HasPrefix(added[end], top)) {
			end++
		}
		if end-first > maxLeftoversInDir {
			leftovers = append(leftovers, top)
		} else {
			leftovers = append(leftovers, added[first:end]...)
		}
	}
	var patterns []byte
	for _, name := range slices.Concat(leftovers, ignored) {
		patterns = fmt.Appendf(patterns, "/%s\n", ignorePattern.Replace(name))
	}
	c.layout.Leftovers = leftovers[:min(len(leftovers), maxNamedLeftovers)]
	watched := slices.DeleteFunc(without(leftovers, c.layout.Watched),
		func(name string) bool { return strings.HasSuffix(name, "/") })
	c.layout.Watched = slices.Concat(c.layout.Watched, watched)
	const script = `mkdir -p .git/info && cat >>.git/info/exclude && touch .git/handoff/ready && cat .git/info/exclude`
	c.layout.Excludes, err = c.sh.pipe(ctx, patterns, script)
	return err
}

// editedLeftovers returns the files that git ignores only because setup made them, and that have changed since.
func (c *Clone) editedLeftovers(ctx context.Context) ([]string, error) {
	if len(c.layout.Watched) == 0 {
		return c.state.EditedLeftovers, nil
	}
	const script = `test -f .git/handoff/ready || exit 0
		while IFS= read -rd '' file; do
			if [[ -f $file && $file -nt .git/handoff/ready ]]; then printf '%s\0' "$file"; fi
		done`
	edited, err := c.sh.pipe(ctx, listOf(c.layout.Watched), script)
	return slices.Concat(c.state.EditedLeftovers, without(names(edited), c.state.EditedLeftovers)), err
}
