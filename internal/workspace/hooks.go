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

// maxTrustedBytes bounds the directories of hooks' scripts.
const maxTrustedBytes = 256 << 20

// HookRoom is a second sandbox on a workspace's files, which the agent's commands cannot reach.
// It also sees a read-only directory that the worker fills.
type HookRoom struct {
	*lazySandbox
	// Env is what its commands need besides.
	Env     []string
	trusted sandbox.Mount
	work    string
}

// HookRoom returns a new one, which lives until the workspace is closed. Setup left it setupEnv.
func (w *Workspace) HookRoom(setupEnv []string) (*HookRoom, error) {
	scratch, err := os.MkdirTemp(w.dir, "hooks-")
	if err != nil {
		return nil, err
	}
	h := &HookRoom{
		trusted: sandbox.Mount{Host: filepath.Join(scratch, "trusted"), Inside: "/handoff/hooks"},
		work:    w.Root(),
	}
	h.lazySandbox = &lazySandbox{launcher: w.launcher, waitForFiles: w.waitForFiles, spec: sandbox.Spec{
		Work:    w.work,
		Mounts:  []sandbox.Mount{w.objects, h.trusted},
		Scratch: scratch,
		Overlay: w.spec.Overlay,
		Network: w.spec.Network,
		Root:    w.spec.Root,
	}}
	if w.from != nil && w.from.HasTools {
		// Hooks get the tools as setup left them, and not as the agent has them now.
		h.spec.Mounts = append(h.spec.Mounts, sandbox.Mount{Host: filepath.Join(w.from.Dir, "home"), Inside: w.Home()})
		h.Env = append(slices.Clone(setupEnv), "HOME=/tmp")
	}
	w.others = append(w.others, h.lazySandbox)
	return h, os.MkdirAll(filepath.Join(h.trusted.Host, "repo"), 0o755)
}

// TrustedRoot is where hooks find the scripts that Install has copied.
func (h *HookRoom) TrustedRoot() string { return path.Join(h.launcher.Path(h.trusted), "repo") }

// Put stores a file for hooks to read, and returns its path as they see it.
func (h *HookRoom) Put(name string, content []byte) (string, error) {
	return path.Join(h.launcher.Path(h.trusted), name), os.WriteFile(filepath.Join(h.trusted.Host, name), content,
		0o644)
}

// Install copies scripts from a trusted commit, each with the rest of its directory, since scripts
// load their neighbours. Everything else links to the agent's files, so that a script that finds the
// repository from its own path finds the work.
func (h *HookRoom) Install(trusted fs.FS, scripts []string) error {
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

type installer struct {
	from   fs.FS
	to     *os.Root
	work   string
	copied []string
	size   int
}

func (in *installer) fill(dir string, copyAll bool) error {
	entries, err := fs.ReadDir(in.from, dir)
	for i := 0; err == nil && i < len(entries); i++ {
		name := path.Join(dir, entries[i].Name())
		named := slices.Contains(in.copied, name)
		onTheWay := slices.ContainsFunc(in.copied,
			func(other string) bool { return strings.HasPrefix(other, name+"/") })
		info, _ := entries[i].Info()
		mode := info.Mode()
		if mode.Type() == fs.ModeSymlink && (copyAll || named || onTheWay) {
			target, broken := fs.Stat(in.from, name)
			if broken != nil || target.IsDir() && !named && !onTheWay { // Following it could go round in circles.
				continue
			}
			mode = target.Mode() | 0o111
		}
		switch {
		case !copyAll && !named && !onTheWay:
			err = in.to.Symlink(path.Join(in.work, name), name)
		case mode.IsDir():
			err = in.to.Mkdir(name, 0o755)
			if err == nil {
				err = in.fill(name, copyAll || named)
			}
		default:
			err = in.copy(name, mode.Perm())
		}
	}
	return err
}

func (in *installer) copy(name string, mode fs.FileMode) error {
	content, err := fs.ReadFile(in.from, name)
	in.size += len(content)
	if in.size > maxTrustedBytes {
		err = fmt.Errorf("the directories of the hooks' scripts hold more than %d MiB", maxTrustedBytes>>20)
	}
	if err != nil {
		return err
	}
	return in.to.WriteFile(name, content, mode)
}
