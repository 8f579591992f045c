package setup

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var installsBesideNode = lazyregexp.New(`\bcorepack\b|\bnpm\b.*\s(-[a-z]?g[a-z]?|--global|--location=global)\b`)

// redirectNode makes an npm whose global packages go below $1, and a corepack that puts its programs beside its link.
const redirectNode = `
	mkdir -p "$1/bin" "$1/shims"
	if npm=$(command -v npm); then
		printf '#!/bin/sh\nexport NPM_CONFIG_PREFIX="${NPM_CONFIG_PREFIX:-%s}"\nexec "%s" "$@"\n' "$1" "$npm" \
			>"$1/shims/npm"
		chmod +x "$1/shims/npm"
	fi
	if corepack=$(command -v corepack); then ln -sf "$corepack" "$1/shims/corepack"; fi`

// allowGlobalNpm lets a script run npm install -g and corepack enable where the worker's Node.js is read-only. A
// Node.js that a step has set up is writable, and stays ahead on the PATH.
func (r *runner) allowGlobalNpm(ctx context.Context, script string) error {
	prefix := r.persistentDir("npm")
	if r.HasRoot || slices.Contains(r.path, prefix+"/bin") || !installsBesideNode.MatchString(script) {
		return nil
	}
	r.path = append(r.path, prefix+"/bin", prefix+"/shims")
	_, err := r.shell(ctx, nil, redirectNode, prefix)
	return err
}
