package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// maxTrustedBytes limits the total size of the files that Install copies.
const maxTrustedBytes = 256 << 20

// HookSandbox is the sandbox in which hooks run. It shares the workspace's files, but the agent's commands cannot see
// its processes. It also mounts a read-only directory of trusted files, which the worker fills.
type HookSandbox struct {
	*lazySandbox
	// Env holds the extra environment variables that hooks need.
	Env     []string
	trusted sandbox.Mount
	work    string
}

// HookSandbox returns a new sandbox for hooks, which lives until the workspace is closed. setupEnv holds the
// environment variables that the setup steps exported.
func (w *Workspace) HookSandbox(setupEnv []string) (*HookSandbox, error) {
	scratch, err := os.MkdirTemp(w.dir, "hooks-")
	if err != nil {
		return nil, err
	}
	tools := w.from
	if tools != nil && tools.origin != nil {
		tools = tools.origin // The setup steps ran again on a task's files, so the agent chose what they installed.
	}
	// Hooks get a system of their own, because the agent may use sudo to change the programs in its own.
	system, err := w.newSystem(scratch, tools)
	if err != nil {
		return nil, err
	}
	h := &HookSandbox{
		trusted: sandbox.Mount{Host: filepath.Join(scratch, "trusted"), Inside: "/handoff/hooks"},
		work:    w.Root(),
	}
	h.lazySandbox = &lazySandbox{launcher: w.launcher, waitForFiles: w.waitForFiles, spec: sandbox.Spec{
		Work:       w.work,
		Mounts:     []sandbox.Mount{w.objects, h.trusted},
		Scratch:    scratch,
		System:     system,
		Overlay:    w.spec.Overlay,
		Network:    w.spec.Network,
		LAN:        w.spec.LAN,
		Share:      w.spec.Share,
		IsShielded: true,
		Root:       w.spec.Root,
	}}
	if tools != nil && tools.HasTools {
		// Mount the prepared environment's home directory, because the agent may have changed the tools in its own.
		h.spec.Mounts = append(h.spec.Mounts, sandbox.Mount{Host: filepath.Join(tools.Dir, "home"), Inside: w.Home()})
		h.Env = append(slices.Clone(setupEnv), "HOME=/tmp")
	}
	w.others = append(w.others, h.lazySandbox)
	return h, os.MkdirAll(filepath.Join(h.trusted.Host, "repo"), 0o755)
}

// TrustedRoot is where hooks find the scripts that Install has copied.
func (h *HookSandbox) TrustedRoot() string { return path.Join(h.launcher.Path(h.trusted), "repo") }

// Put stores a file for hooks to read, and returns its path as they see it.
func (h *HookSandbox) Put(name string, content []byte) (string, error) {
	err := os.WriteFile(filepath.Join(h.trusted.Host, name), content, 0o644)
	return path.Join(h.launcher.Path(h.trusted), name), err
}

// Install copies scripts from a trusted commit. It copies each script's whole directory, because scripts load the
// files beside them. Every other path becomes a symlink to the agent's files, so a script that locates the repository
// from its own path sees the agent's work.
func (h *HookSandbox) Install(trusted fs.FS, scripts []string) error {
	root, err := os.OpenRoot(filepath.Join(h.trusted.Host, "repo"))
	if err != nil {
		return err
	}
	defer root.Close()
	in := installer{from: trusted, to: root, work: h.work}
	for _, script := range scripts {
		if dir := path.Dir(script); dir != "." {
			script = dir
		}
		in.copied = append(in.copied, script)
	}
	return errors.Join(in.fill(".", false), root.Symlink(path.Join(h.work, ".git"), ".git"))
}

// installer builds the tree of copies and symlinks that Install describes.
type installer struct {
	from   fs.FS
	to     *os.Root
	work   string
	copied []string
	size   int
}

// fill installs the entries of dir. copyAll means that dir is inside a directory that is copied.
func (in *installer) fill(dir string, copyAll bool) error {
	entries, err := fs.ReadDir(in.from, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := in.install(path.Join(dir, entry.Name()), entry, copyAll); err != nil {
			return err
		}
	}
	return nil
}

func (in *installer) install(name string, entry fs.DirEntry, copyAll bool) error {
	isListed := slices.Contains(in.copied, name)
	isParent := slices.ContainsFunc(in.copied, func(other string) bool { return strings.HasPrefix(other, name+"/") })
	if !copyAll && !isListed && !isParent {
		return in.to.Symlink(path.Join(in.work, name), name)
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	mode := info.Mode()
	if mode.Type() == fs.ModeSymlink {
		target, exists := in.linkTarget(name)
		// Following every link to a directory could loop, so follow only those that lead to a script.
		if !exists || target.IsDir() && !isListed && !isParent {
			return nil
		}
		mode = target.Mode() | 0o111
	}
	if !mode.IsDir() {
		return in.copy(name, mode.Perm())
	}
	if err := in.to.Mkdir(name, 0o755); err != nil {
		return err
	}
	return in.fill(name, copyAll || isListed)
}

func (in *installer) linkTarget(link string) (target fs.FileInfo, exists bool) {
	target, err := fs.Stat(in.from, link)
	return target, err == nil
}

func (in *installer) copy(name string, mode fs.FileMode) error {
	content, err := fs.ReadFile(in.from, name)
	if err != nil {
		return err
	}
	in.size += len(content)
	if in.size > maxTrustedBytes {
		return fmt.Errorf("the directories of the hooks' scripts hold more than %d MiB", maxTrustedBytes>>20)
	}
	return in.to.WriteFile(name, content, mode)
}
