package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// findCaches starts a script in the home directory $1, and sets the array caches. Those are the directories whose
// entries are downloads, or are named by a hash of all their inputs, so that none can stand in for a changed file.
// Go's build cache does not notice a change to a C header in another directory, so it is left out if there is cgo.
const findCaches = `shopt -s nullglob dotglob
	builds=.cache/go-build
	if git grep -qE '^import "C"' -- '*.go'; then builds=; fi
	cd -P "$1" || exit
	caches=()
	for dir in $builds go/pkg/mod .npm/_cacache .yarn/berry/cache .local/share/pnpm/store .cache/node/corepack \
		.cache/pip/http* .cache/uv/{archive,simple,wheels}-v* .cargo/{registry,git} .cache/composer/files \
		.gradle/{wrapper,caches/modules-2} .m2/{wrapper,repository}
	do
		if [[ $(cd -P "$dir" 2>/dev/null && pwd) = "$PWD/$dir" ]]; then caches+=("$dir"); fi
	done
`

// dropResults ends such a script. It removes what mvn install put among Maven's downloads, and expires the test results
// that Go cached before the time $2, since Go does not know what a test's child processes or services read.
const dropResults = `
	if [[ -d .m2/repository ]]; then
		find .m2/repository -name maven-metadata-local.xml -print0 >"$TMPDIR/installed" || exit
		while IFS= read -rd '' file; do rm -rf "${file%/*}" || exit; done <"$TMPDIR/installed"
	fi
	if [[ -d .cache/go-build ]]; then echo "$2" >.cache/go-build/testexpire.txt; fi`

// keptCaches is where the sandbox that copies the caches sees their destination.
const keptCaches = "/handoff/caches"

// KeepCaches copies the build and package caches, and nothing else, to the new directory dir. Other workspaces on the
// same image can name that as Checkout.Caches.
func (w *Workspace) KeepCaches(ctx context.Context, dir string) error {
	w.StopProcesses()
	home := filepath.Join(dir, filepath.Base(w.spec.HomeDir))
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	if w.machine != nil {
		if err := w.machine.Give(home); err != nil {
			return err
		}
	}
	spec := w.spec
	spec.Mounts = append(slices.Clone(spec.Mounts), sandbox.Mount{Host: home, Inside: keptCaches, Writable: true})
	sh := w.Clone.sh
	sh.box = &lazySandbox{launcher: w.launcher, spec: spec, waitForFiles: w.waitForFiles}
	defer sh.box.StopProcesses()
	const copyCaches = `for dir in "${caches[@]}"; do
			mkdir -p "$3/${dir%/*}" && cp -a "$dir" "$3/$dir" || exit
		done
		cd "$3" || exit`
	if _, err := sh.script(
		ctx,
		findCaches+copyCaches+dropResults,
		w.Home(),
		nowInNanoseconds(),
		keptCaches,
	); err != nil {
		return fmt.Errorf("copying the caches: %w", err)
	}
	return nil
}

// undoSetup removes all that the setup steps left in the work tree and the home directory, except the caches.
func (w *Workspace) undoSetup(ctx context.Context) error {
	const cleanWorkTree = `git clean -ffdxq || exit
		(unset GIT_DIR GIT_WORK_TREE; git submodule -q foreach --recursive git clean -ffdxq)
`
	const cleanHome = `clean() {
			local entry cache
			for entry in "$1"*; do
				for cache in "${caches[@]}"; do
					if [[ $cache = "$entry" ]]; then continue 2; fi
					if [[ $cache = "$entry"/* ]]; then clean "$entry/"; continue 2; fi
				done
				rm -rf "./$entry" 2>/dev/null && continue
				find "./$entry" -type d -exec chmod u+rwx {} \; && rm -rf "./$entry" || exit
			done
		}
		clean ""`
	script := cleanWorkTree + findCaches + cleanHome + dropResults
	if _, err := w.Clone.sh.script(ctx, script, w.Home(), nowInNanoseconds()); err != nil {
		return fmt.Errorf("removing what the setup steps made: %w", err)
	}
	return nil
}

func nowInNanoseconds() string { return strconv.FormatInt(time.Now().UnixNano(), 10) }
