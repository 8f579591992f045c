package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// lfsFilter stands in for git-lfs. It swaps a pointer and a large file only where the worker has
// that file, so git never records a pointer to something that nobody has uploaded.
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

// showLargeFiles mounts the mirror's, and returns the git configuration that puts them in their pointers' place.
func (w *Workspace) showLargeFiles() (config string, err error) {
	store := sandbox.Mount{Host: w.mirror.LFSDir(), Inside: "/handoff/lfs"}
	filter := sandbox.Mount{Host: filepath.Join(w.dir, "lfs-filter"), Inside: "/handoff/lfs-filter"}
	w.spec.Mounts = append(w.spec.Mounts, store, filter)
	config = "[filter \"lfs\"]\n"
	for _, way := range []string{"clean", "smudge"} {
		config += fmt.Sprintf("\t%s = \"sh '%s' %[1]s '%[3]s'\"\n", way, w.launcher.Path(filter),
			w.launcher.Path(store))
	}
	return config, errors.Join(os.MkdirAll(store.Host, 0o755), os.WriteFile(filter.Host, []byte(lfsFilter), 0o644))
}
