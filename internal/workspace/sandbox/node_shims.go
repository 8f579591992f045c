package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// shimDir comes first on the PATH of a sandbox that has the worker's toolchains. It is read-only.
const shimDir = "/handoff/shims"

// nodeShims stand in for the programs that install beside Node.js, which is read-only. Each is the start of a script
// that then runs the real program, and has it install in ~/.local instead.
var nodeShims = map[string]string{
	// Only a global command gets the prefix, because another prefix also hides the worker's own npmrc.
	"npm": `
case " $* " in *" -g "* | *" --global "* | *" --location=global "*)
	grep -qs '^ *prefix *=' ~/.npmrc || export NPM_CONFIG_PREFIX="${NPM_CONFIG_PREFIX:-$HOME/.local}"
esac`,
	// Corepack installs beside the file that the PATH leads to, which can be a writable link to this one.
	"corepack": `
case $* in *--install-directory*) ;; enable* | disable*)
	[ -w "${0%/*}" ] || { mkdir -p ~/.local/bin; set -- "$@" --install-directory ~/.local/bin; }
esac`,
}

// runShimmed ends a shim. It runs the next program of the same name on the PATH.
const runShimmed = `
exec "$(PATH=${PATH##*` + shimDir + `:} command -v "${0##*/}")" "$@"
`

// shimArgs returns bubblewrap's arguments for a shim of each of those programs that is on path.
func shimArgs(scratch, path string) ([]string, error) {
	var args []string
	for name, script := range nodeShims {
		hasProgram := func(dir string) bool { return isProgram(filepath.Join(dir, name)) }
		if !slices.ContainsFunc(filepath.SplitList(path), hasProgram) {
			continue
		}
		shim := Mount{Host: filepath.Join(scratch, "shim-"+name), Inside: shimDir + "/" + name}
		if err := os.WriteFile(shim.Host, []byte("#!/bin/sh"+script+runShimmed), 0o755); err != nil {
			return nil, err
		}
		args = append(args, shim.args()...)
	}
	return args, nil
}
