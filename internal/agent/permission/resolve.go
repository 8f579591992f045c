package permission

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many symlinks Linux follows in one path. A path with more cannot be opened.
const maxLinks = 40

// ResolveLocally follows the symlinks in absolute paths as the kernel would: ".." applies after the link
// before it, and a dangling link leads to the file that writing would create. The paths need not exist.
func ResolveLocally(ctx context.Context, paths []string) ([]string, error) {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		resolved[i] = resolvePath(path)
	}
	return resolved, nil
}

func resolvePath(rest string) string {
	at := "/"
	for links := 0; rest != "" && len(at) <= maxPathBytes; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(at, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			at = next
			continue
		}
		links++
		rest = target + "/" + rest
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
	return filepath.Join(at, rest)
}
