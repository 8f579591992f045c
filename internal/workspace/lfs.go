package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// lfsFilter is a git filter that replaces git-lfs. It converts between a pointer and a large file only if the worker
// has that file, so git never records a pointer to a file that nobody has uploaded.
const lfsFilter = `held=$(mktemp) && cat >"$held" || exit
trap 'rm -f "$held"' EXIT
if [ "$1" = clean ]; then
	name=$(sha256sum <"$held" | cut -c1-64)
	if [ -s "$2/$name" ]; then
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' "$name" "$(wc -c <"$held")"
		exit
	fi
elif name=$(head -c 200 "$held" | sed -n '2s/^oid sha256:\([0-9a-f]\{64\}\)$/\1/p') && [ -f "$2/$name" ]; then
	cat "$2/$name"
	exit
fi
cat "$held"
`

// mountLargeFiles mounts the mirror's LFS files and the filter. It returns the git configuration for the filter.
func (w *Workspace) mountLargeFiles() (config string, err error) {
	store := sandbox.Mount{Host: w.mirror.LFSDir(), Inside: "/handoff/lfs"}
	filter := sandbox.Mount{Host: filepath.Join(w.dir, "lfs-filter"), Inside: "/handoff/lfs-filter"}
	w.spec.Mounts = append(w.spec.Mounts, store, filter)
	config = "[filter \"lfs\"]\n"
	for _, direction := range []string{"clean", "smudge"} {
		config += fmt.Sprintf("\t%s = \"sh '%s' %[1]s '%[3]s'\"\n", direction, w.launcher.Path(filter),
			w.launcher.Path(store))
	}
	return config, errors.Join(os.MkdirAll(store.Host, 0o755), os.WriteFile(filter.Host, []byte(lfsFilter), 0o644))
}
