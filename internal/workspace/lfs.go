package workspace

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// filterSection is what git lfs install writes, but for the process. Git ignores clean and smudge when there is a
// process, but git lfs pull checks nothing out without them.
const filterSection = `[filter "lfs"]
	required = true
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
`

// addLFS adds the filter for Git LFS paths to the files of a new git directory, and provides the files that the filter
// can check out.
func (w *Workspace) addLFS(files map[string]string, c Checkout) error {
	program, err := w.launcher.Program()
	if err != nil {
		return err
	}
	args := []string{program, lfs.FilterCommand, string(w.Clone.largeFiles())}
	if c.LargeFiles {
		// git-lfs finds the files here too, because they are beside the objects that the clone borrows.
		downloaded := sandbox.Mount{Host: string(w.Clone.mirror.LFS().Dir()), Inside: "/handoff/lfs/objects"}
		if err := os.MkdirAll(downloaded.Host, 0o755); err != nil {
			return err
		}
		w.spec.Mounts = append(w.spec.Mounts, downloaded)
		args = append(args, w.launcher.Path(downloaded))
	}
	if w.launcher.Mode == sandbox.None {
		files["config"] += "[include]\n\tpath = " + sandbox.DefaultsFile + "\n"
	}
	// The filter is only a default, because git lfs install --local refuses to replace one in .git/config.
	files[sandbox.DefaultsFile] = filterSection + "\tprocess = " + configCommand(args) + "\n"
	if c.OwnLargeFiles == nil {
		return nil
	}
	return c.OwnLargeFiles(lfs.DirOf(filepath.Join(w.work.Host, ".git")))
}

// configCommand quotes a command for the shell, and then for a git configuration file.
func configCommand(args []string) string {
	var quoted []string
	for _, arg := range args {
		quoted = append(quoted, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
	}
	return `"` + configEscapes.Replace(strings.Join(quoted, " ")) + `"`
}

// largeFiles is where the sandbox keeps new Git LFS files.
func (c *Clone) largeFiles() lfs.Dir { return lfs.DirOf(filepath.Join(c.sh.root, ".git")) }

// MadeLargeFiles lists the Git LFS files that git has recorded in this workspace, whether in a snapshot, a commit or
// the stash. It leaves out those that came from the remote.
func (c *Clone) MadeLargeFiles(ctx context.Context) (made []lfs.Pointer, _ error) {
	listing, err := c.sh.builtin(ctx, sandbox.ListFiles, []string{string(c.largeFiles())})
	if err != nil {
		return nil, err
	}
	byBlob := map[string]lfs.Pointer{}
	var blobs []byte
	files := fileSizes(listing)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		p := lfs.Pointer{OID: filepath.Base(name), Size: files[name]}
		if p.IsValid() && !c.mirror.LFS().Dir().Has(p) {
			byBlob[p.BlobID()] = p
			blobs = fmt.Appendln(blobs, p.BlobID())
		}
	}
	if blobs == nil {
		return nil, nil
	}
	// Even git status stores a changed file. Only a command that records the file also writes its pointer.
	answers, err := c.sh.pipe(ctx, blobs, `git cat-file --batch-check='%(objectname)'`)
	for _, answer := range linesOf(answers) {
		if p, isRecorded := byBlob[answer]; isRecorded {
			made = append(made, p)
		}
	}
	return made, err
}

// TakeLargeFile copies a Git LFS file out of the sandbox and checks it against its pointer. The copy goes away when it
// is closed.
func (c *Clone) TakeLargeFile(ctx context.Context, p lfs.Pointer) (*os.File, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		// If cat fails, the content does not match the pointer.
		_, err := c.sh.box.Run(ctx, sandbox.Command{Args: []string{"cat", c.largeFiles().Path(p)}}, writer)
		writer.CloseWithError(err)
	}()
	taken := lfs.Dir(filepath.Join(c.scratch, "taken"))
	if err := taken.Put(p, reader); err != nil {
		return nil, err
	}
	defer os.Remove(taken.Path(p))
	return os.Open(taken.Path(p))
}
