package branch

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// junkPatterns match the names of files and directories that tools leave behind, and that nobody means to commit.
var junkPatterns = []string{
	"node_modules", "bower_components", "__pycache__", ".venv", "site-packages", "*.egg-info", ".tox", ".gradle",
	".pytest_cache", ".mypy_cache", ".ruff_cache", ".nyc_output", ".parcel-cache", ".terraform", ".coverage",
	"nohup.out", "npm-debug.log", "yarn-error.log", ".DS_Store", "*.pyc", "*.orig", "*.rej", ".*.swp",
}

// addedJunk returns the junk among the changed paths, unless the base has it too.
func addedJunk(changed []string, base fs.FS) (junk []string) {
	for _, name := range changed {
		if found := JunkIn(name); found != "" {
			junk = append(junk, found)
		}
	}
	return slices.DeleteFunc(slices.Compact(junk), func(name string) bool { return Exists(base, name) })
}

// JunkIn returns the start of a path up to its first part that is junk, or "" if none is. Tests' data may be anything.
func JunkIn(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if slices.Contains([]string{"testdata", "fixtures", "__fixtures__"}, part) {
			return ""
		}
		for _, pattern := range junkPatterns {
			if matches, _ := path.Match(pattern, part); matches {
				return strings.Join(parts[:i+1], "/")
			}
		}
	}
	return ""
}

// Exists reports whether there is a file or a directory of that name.
func Exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return !errors.Is(err, fs.ErrNotExist)
}
