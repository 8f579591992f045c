package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

const rootSearchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// IsOwnPath reports whether the sandbox provides a directory, so that it never comes from a root filesystem.
func IsOwnPath(path string) bool {
	return slices.Contains([]string{"/proc", "/dev", "/sys", "/run", "/tmp", WorkDir, "/handoff"}, path)
}

// CheckRoot returns nil if an admin's directory can be a sandbox's root filesystem.
func (l *Launcher) CheckRoot(root string) error {
	refuse := func(problem string) error {
		return fault.Permanent("Correct the root filesystem in the repository's settings.", "the root filesystem %s %s",
			root, problem)
	}
	dir := resolved(root)
	if dir == "" {
		return refuse("is not on this worker")
	}
	if dir == "/" || slices.ContainsFunc(l.Hidden, func(secret string) bool { return within(resolved(secret), dir) }) {
		return refuse("holds Handoff's own data")
	}
	for _, program := range []string{"bash", "git"} {
		if len(matches(dir, "bin/"+program, "usr/bin/"+program, "usr/local/bin/"+program)) == 0 {
			return refuse("lacks " + program + "; it needs bash and git")
		}
	}
	return nil
}

// viewOfRoot returns the mounts that give bubblewrap an image instead of the host's programs.
// env is what the sandbox gets in any case.
func (l *Launcher) viewOfRoot(spec Spec, env []string) (*hostView, error) {
	toolbox, err := l.toolbox(spec)
	if err != nil {
		return nil, err
	}
	view := &hostView{args: toolbox.args()}
	// These are arguments, because in bubblewrap's own environment they would act on the host, as LD_PRELOAD does.
	for _, variable := range withDefaults(env, spec.Root.Env) {
		if name, value, _ := strings.Cut(variable, "="); name != "" && !slices.Contains(env, variable) {
			view.args = append(view.args, "--setenv", name, value)
		}
	}
	// Each entry is mounted separately, because our own mount points cannot be created in a read-only directory.
	for _, parent := range []string{"/", "/etc"} {
		dir := filepath.Join(spec.Root.Root, parent)
		if info, err := os.Lstat(dir); parent == "/etc" && (err != nil || !info.IsDir()) {
			continue // A link in its place would lead to the host's files.
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("reading the image: %w", err)
		}
		for _, entry := range entries {
			inside := filepath.Join(parent, entry.Name())
			if inside == "/etc" || IsOwnPath(inside) || parent == "/etc" && etcFiles[entry.Name()] != "" {
				continue
			}
			onHost := filepath.Join(dir, entry.Name())
			if target, err := os.Readlink(onHost); err == nil {
				view.args = append(view.args, placeArgs("--symlink", target, inside)...)
			} else if entry.IsDir() || entry.Type()&fs.ModeType == 0 {
				view.args = append(view.args, Mount{Host: onHost, Inside: inside}.args()...)
			}
		}
	}
	return view, nil
}
