package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
	"github.com/handoff/handoff/internal/workspace/toolcache"
)

// The steps have a tool cache of their own, which starts with a symlink to each entry of the shared one. An entry that
// they come to use is copied, because npm install -g and pip install write into it.

func (r *runner) toolCache() string {
	if r.HasRoot {
		return guest.ToolCacheDir
	}
	return r.persistentDir("tools")
}

// linkSharedTools links the entries that the steps' own tool cache lacks.
func (r *runner) linkSharedTools(ctx context.Context, entries ...string) error {
	const link = `own=$1 shared=$2; shift 2
		for entry; do
			if [ -e "$own/$entry" ] || ! mkdir -p "$own/${entry%/*}" 2>/dev/null; then continue; fi
			if ln -sfn "$shared/$entry" "$own/$entry" 2>/dev/null; then : >"$own/$entry.complete"; fi
		done`
	r.linked = append(r.linked, entries...)
	_, err := r.shell(ctx, nil, link, append([]string{r.toolCache(), r.SharedToolsDir}, entries...)...)
	return err
}

// copyUsedTools replaces each link that the PATH or a variable leads through. It reports whether there was any.
func (r *runner) copyUsedTools(ctx context.Context) (copied bool, err error) {
	exported := strings.Join(slices.Concat(r.path, r.lastPath, slices.Collect(maps.Values(r.env))), "/\n") + "/"
	var used []string
	r.linked = slices.DeleteFunc(r.linked, func(entry string) bool {
		dir := path.Join(r.toolCache(), entry)
		isUsed := strings.Contains(exported, dir+"/")
		if isUsed {
			used = append(used, dir)
		}
		return isUsed
	})
	if len(used) == 0 {
		return false, nil
	}
	const replace = `for dir; do
			if [ -L "$dir" ]; then
				cp -RP --preserve=mode,timestamps --reflink=auto "$dir/." "$dir.copy"
				chmod -R u+w "$dir.copy"; rm "$dir"; mv "$dir.copy" "$dir"; echo copied
			fi
		done`
	said, err := r.shell(ctx, nil, replace, used...)
	if err != nil {
		return false, fmt.Errorf("copying from the shared tool cache: %w", err)
	}
	return said != "", nil
}

func (r *runner) sharedEntry(ctx context.Context, release toolcache.Release) (string, error) {
	if r.SharedTools == nil {
		return "", errors.New("the worker has no tool cache")
	}
	return r.SharedTools.Get(ctx, release)
}

// nodeFor returns the Node.js for an action whose runs.using is using. As on GitHub, older actions get Node.js 20.
func (r *runner) nodeFor(ctx context.Context, using string, log *stepLog) (string, error) {
	release := toolcache.Node20
	if major, _ := strconv.Atoi(strings.TrimPrefix(using, "node")); major > 20 {
		release = toolcache.Node24
	}
	major, _, _ := strings.Cut(release.Version, ".")
	if strings.HasPrefix(r.nodeVersion, "v"+major+".") {
		return r.node, nil
	}
	if node, isKnown := r.actionNodes[major]; isKnown {
		return node, nil
	}
	entry, err := r.sharedEntry(ctx, release)
	node := path.Join(r.SharedToolsDir, entry, release.Program)
	if err == nil {
		_, err = r.shell(ctx, nil, `"$1" --version 2>/dev/null || { echo "$2" >&2; exit 1; }`, node,
			"its official build does not run on this system, which may lack glibc")
	}
	if err != nil && r.node == "" {
		return "", fmt.Errorf("this action needs Node.js %s, and the sandbox has no node: %w", major, err)
	}
	if err != nil {
		log.print(fmt.Sprintf("Notice: actions for Node.js %s run on %s instead: %v.", major, r.nodeVersion, err))
		node = r.node
	}
	r.actionNodes[major] = node
	return node, nil
}
