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
	// A new directory with more files than this is ignored whole, because each pattern slows every snapshot.
	maxLeftoversInDir, maxIgnoredLeftovers = 500, 2000
)

// AfterSetup ends setup's processes, and sees to it that nothing which it did passes for the agent's work.
func (w *Workspace) AfterSetup(ctx context.Context) error {
	w.StopProcesses()
	if _, err := w.script(ctx, "git update-index -q --refresh; :"); err != nil {
		return err
	}
	if err := w.checkOut(ctx); err != nil {
		return err
	}
	return w.ignoreLeftovers(ctx)
}

var ignorePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// ignoreLeftovers names files and not their directories, in which the agent may yet write files of its own.
// It also names what .gitignore covers, since the agent may change that.
func (w *Workspace) ignoreLeftovers(ctx context.Context) error {
	listing, err := w.script(ctx, `git ls-files -z --others --exclude-standard --directory; printf '//'
		git status --porcelain -z --no-renames --ignored=matching --untracked-files=all --ignore-submodules`)
	if err != nil {
		return err
	}
	outermost, status, _ := bytes.Cut(listing, []byte("\x00//"))
	if rest, noneAreNew := bytes.CutPrefix(listing, []byte("//")); noneAreNew {
		outermost = nil
		status = rest
	}
	var added, ignored, leftovers []string
	for _, entry := range names(status) {
		if name, isNew := strings.CutPrefix(entry, "?? "); isNew {
			added = append(added, name)
		} else if name, isIgnored := strings.CutPrefix(entry, "!! "); isIgnored && len(ignored) < maxIgnoredLeftovers {
			ignored = append(ignored, name)
		}
	}
	slices.Sort(added)
	for _, top := range names(outermost) {
		first, _ := slices.BinarySearch(added, top)
		end := first
		for end < len(added) && (added[end] == top || strings.HasSuffix(top, "/") && strings.HasPrefix(added[end], top)) {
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
	w.layout.Leftovers = leftovers[:min(len(leftovers), maxNamedLeftovers)]
	_, err = w.runOnCheckpoint(ctx, patterns, "sh", "-c",
		`mkdir -p "$GIT_DIR/info" .git/info && tee -a "$GIT_DIR/info/exclude" >>.git/info/exclude`)
	return err
}

// RemoveFilesHolding deletes everything in the work tree and the home that has one of the texts in its content,
// name or target, and returns their paths. Call AfterSetup next, which brings back those that are the repository's.
func (w *Workspace) RemoveFilesHolding(ctx context.Context, texts []string) ([]string, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	w.StopProcesses()
	// What cannot be read cannot be cleared, and what is in a read-only directory cannot be removed.
	const script = `cat >"$TMPDIR/texts" && find . "$HOME" ! -type l ! -perm -u=r -exec chmod u+rX {} \; &&
		{ rg --no-config -uuu --text --encoding=none -l --null --fixed-strings -f "$TMPDIR/texts" . "$HOME" >"$TMPDIR/found"; test $? -le 1; } &&
		find . "$HOME" -mindepth 1 -printf '%p//%l\0' | grep -azF -f "$TMPDIR/texts" | sed -z 's|//.*||' >>"$TMPDIR/found" &&
		xargs -0r sh -c 'for f; do chmod -f u+w "${f%/*}"; test -h "$f" || chmod -fR u+w "$f"; rm -rf "$f" || exit 255; done' sh <"$TMPDIR/found" &&
		cat "$TMPDIR/found" && rm "$TMPDIR/texts" "$TMPDIR/found"`
	listing, err := w.runOnCheckpoint(ctx, []byte(strings.Join(texts, "\n")+"\n"), "sh", "-c", script)
	return names(listing), err
}
