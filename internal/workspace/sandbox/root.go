package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/handoff/handoff/internal/fault"
)

const rootSearchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// ownPaths are provided by the sandbox, so they are never mounted from a root filesystem.
var ownPaths = []string{"/proc", "/dev", "/sys", "/run", "/tmp", WorkDir, "/handoff"}

// viewOfRoot returns the mounts that give a sandbox an unpacked container image instead of the host's programs.
func viewOfRoot(root string, hidden []string) (*hostView, error) {
	refuse := func(format string, args ...any) error {
		return fault.Permanent("Correct the root filesystem in the repository's settings.", "the root filesystem %s %s",
			root, fmt.Sprintf(format, args...))
	}
	dir := resolved(root)
	if dir == "" {
		return nil, refuse("is not on this worker")
	}
	if dir == "/" || slices.ContainsFunc(hidden, func(secret string) bool { return within(resolved(secret), dir) }) {
		return nil, refuse("holds Handoff's own data")
	}
	for _, program := range []string{"bash", "git", "rg"} {
		if len(matches(dir, "bin/"+program, "usr/bin/"+program, "usr/local/bin/"+program)) == 0 {
			return nil, refuse("lacks %s; it needs bash, git and ripgrep", program)
		}
	}
	view := &hostView{path: rootSearchPath}
	// Each entry is mounted separately, because our own mount points cannot be created in a read-only directory.
	for _, parent := range []string{"/", "/etc"} {
		entries, err := os.ReadDir(filepath.Join(dir, parent))
		if err != nil {
			return nil, refuse("cannot be read: %v", err)
		}
		for _, entry := range entries {
			inside := filepath.Join(parent, entry.Name())
			if inside == "/etc" || slices.Contains(ownPaths, inside) ||
				parent == "/etc" && etcFiles[entry.Name()] != "" {
				continue
			}
			if target, err := os.Readlink(filepath.Join(dir, inside)); err == nil {
				view.args = append(view.args, "--symlink", target, inside)
			} else if entry.IsDir() || entry.Type()&fs.ModeType == 0 {
				view.args = append(view.args, Mount{Host: filepath.Join(dir, inside), Inside: inside}.args()...)
			}
		}
	}
	return view, nil
}
