package tool

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// hiddenPaths is what a search must leave out, as absolute paths that pass through no symlink.
type hiddenPaths struct {
	root  string
	paths []string
}

// hide resolves the paths to hide. For a symlink, it hides both the link and its target.
func (l *Local) hide(paths []string) hiddenPaths {
	h := hiddenPaths{root: l.opts.Root}
	for _, path := range paths {
		path = Absolute(h.root, path)
		h.paths = append(h.paths, followLinks(path),
			filepath.Join(followLinks(filepath.Dir(path)), filepath.Base(path)))
	}
	h.paths = slices.Compact(h.paths)
	return h
}

func (h hiddenPaths) covers(name string) bool {
	if len(h.paths) == 0 {
		return false
	}
	abs := Absolute(h.root, name)
	return slices.ContainsFunc(h.paths, func(path string) bool {
		rest, ok := strings.CutPrefix(abs, path)
		return ok && (rest == "" || rest[0] == '/' || path == "/")
	})
}

var globSyntax = lazyregexp.New(`[\\*?\[\]{} ]`)

// flags returns the ripgrep flags that exclude the paths, by both their relative and their absolute names.
func (h hiddenPaths) flags() []string {
	var flags []string
	for _, path := range h.paths {
		flags = append(flags, "--glob=!**"+globSyntax.ReplaceAllString(path, `\$0`))
		if rel, ok := Within(h.root, path); ok {
			flags = append(flags, "--glob=!/"+globSyntax.ReplaceAllString(rel, `\$0`))
		}
	}
	return flags
}
