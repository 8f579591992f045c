package workspace

import (
	"context"
	"fmt"
	"strings"
)

const maxNamedLeftovers = 20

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

func (w *Workspace) ignoreLeftovers(ctx context.Context) error {
	listing, err := w.git(ctx, nil, "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
	if err != nil || len(listing) == 0 {
		return err
	}
	var patterns []byte
	leftovers := names(listing)
	for _, name := range leftovers {
		patterns = fmt.Appendf(patterns, "/%s\n", ignorePattern.Replace(name))
	}
	w.layout.Leftovers = leftovers[:min(len(leftovers), maxNamedLeftovers)]
	_, err = w.runOnLedger(ctx, patterns, "sh", "-c", `mkdir -p "$GIT_DIR/info" .git/info && tee -a "$GIT_DIR/info/exclude" >>.git/info/exclude`)
	return err
}

// RemoveFilesHolding deletes every file in the work tree and the home that holds one of the texts,
// and returns their paths. Call AfterSetup next, which brings back those that are the repository's.
func (w *Workspace) RemoveFilesHolding(ctx context.Context, texts []string) ([]string, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	w.StopProcesses()
	// What cannot be read cannot be cleared, and what is in a read-only directory cannot be removed.
	const script = `find . "$HOME" ! -type l ! -perm -u=r -exec chmod u+rX {} \; &&
		{ rg --no-config -uuu --text --encoding=none --files-with-matches --null --fixed-strings -f - . "$HOME" >"$TMPDIR/found"; test $? -le 1; } &&
		xargs -0r sh -c 'for f; do chmod u+w "${f%/*}" && rm -f "$f" || exit 255; done' sh <"$TMPDIR/found" && cat "$TMPDIR/found"`
	listing, err := w.runOnLedger(ctx, []byte(strings.Join(texts, "\n")+"\n"), "sh", "-c", script)
	return names(listing), err
}
