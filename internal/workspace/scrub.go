package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// systemChanges is where the sandbox that searches for secrets sees what changed in a container's system.
const systemChanges = "/handoff/changes"

// removeHolding searches the directories in its arguments. It changes permissions as it goes: it must read every file,
// and delete from read-only directories.
const removeHolding = `cat >"$TMPDIR/texts" &&
	find "$@" ! -type l ! -type c ! -perm -u=r -exec chmod u+rX {} \; &&
	{
		rg --no-config -uuu --text --encoding=none -l --null --fixed-strings -f "$TMPDIR/texts" "$@"
		test $? -le 1
	} >"$TMPDIR/found" &&
	find "$@" -mindepth 1 -printf '%p//%l\0' |
		grep -azF -f "$TMPDIR/texts" | sed -z 's|//.*||' >>"$TMPDIR/found" &&
	xargs -0r sh -c 'for f; do
		chmod -f u+w "${f%/*}"
		test -h "$f" || chmod -fR u+w "$f"
		rm -rf "$f" || exit 255
	done' sh <"$TMPDIR/found" &&
	cat "$TMPDIR/found" && rm "$TMPDIR/texts" "$TMPDIR/found"`

// RemoveFilesHolding deletes every file that commands have written whose content, name or symlink target contains one
// of the texts. It returns their paths. Call AfterSetup next, to restore tracked files.
func (w *Workspace) RemoveFilesHolding(ctx context.Context, texts []string) (removed []string, _ error) {
	if len(texts) == 0 {
		return nil, nil
	}
	w.StopProcesses()
	sh := w.Clone.sh
	dirs := []string{".", w.Home()}
	if w.HasRoot() {
		spec := w.spec
		spec.AsRoot = true
		changes := sandbox.Mount{Host: filepath.Join(w.files, systemDir), Inside: systemChanges, Writable: true}
		spec.Mounts = append(slices.Clone(spec.Mounts), changes)
		sh.box = &lazySandbox{launcher: w.launcher, spec: spec}
		defer sh.box.StopProcesses()
		dirs = append(dirs, systemChanges)
	}
	listing, err := sh.pipe(ctx, []byte(strings.Join(texts, "\n")+"\n"), removeHolding, dirs...)
	for _, path := range names(listing) {
		removed = append(removed, strings.TrimPrefix(path, systemChanges))
	}
	return removed, err
}
