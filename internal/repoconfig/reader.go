package repoconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxFileSize    = 256 << 10
	maxEntries     = 2000 // Files and folders under one folder of configuration.
	maxFolderDepth = 6
	maxNesting     = 32 // The depth of YAML and JSON values.

	saveAsUTF8 = "Save it as UTF-8."
)

// reader reads the files of one repository, with limits on their size and number.
type reader struct {
	fsys        fs.FS
	prefix      string // Goes before file names in diagnostics, to name another repository.
	diagnostics *[]Diagnostic
}

func (r *reader) report(name string) *report {
	return &report{file: r.prefix + name, diagnostics: r.diagnostics}
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// has reports whether a file exists. It is also true for a file that cannot be read, so that reading it reports why.
func (r *reader) has(name string) bool {
	_, err := fs.Lstat(r.fsys, name)
	return !absent(err)
}

func unreadable(err error) *problem {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return &problem{
		1,
		"cannot be read: " + err.Error(),
		"Check its permissions, and that any symbolic link is relative and stays in the repository.",
	}
}

func (r *reader) text(name string) (string, *problem) { return r.textUpTo(name, maxFileSize) }

func (r *reader) textUpTo(name string, limit int) (string, *problem) {
	// Check the kind of file first, because opening a FIFO would block.
	info, err := fs.Stat(r.fsys, name)
	switch {
	case err != nil:
		return "", unreadable(err)
	case !info.Mode().IsRegular():
		return "", &problem{1, "is not a regular file", "Replace it with a text file."}
	case info.Size() > int64(limit):
		return "", tooLarge(limit)
	}
	data, err := fs.ReadFile(r.fsys, name)
	if err != nil {
		return "", unreadable(err)
	}
	return decodeText(data, limit)
}

func tooLarge(limit int) *problem {
	return &problem{1, fmt.Sprintf("is larger than %d KiB", limit>>10), "Shorten or split it."}
}

func decodeText(data []byte, limit int) (string, *problem) {
	text := string(data)
	switch {
	case len(text) > limit:
		return "", tooLarge(limit)
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		return "", &problem{1, "is encoded as UTF-16", saveAsUTF8}
	case strings.Contains(text, "\x00"):
		return "", &problem{1, "holds NUL bytes, so it is binary or UTF-16", saveAsUTF8}
	}
	return strings.TrimPrefix(text, "\ufeff"), nil
}

func invalidUTF8(text string) *problem {
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return &problem{i + 1, "holds bytes that are not UTF-8", saveAsUTF8}
		}
	}
	return nil
}

// markdown returns a file's text without hidden characters. Invalid UTF-8 is only a warning, because one stray byte in
// prose should not disable the file.
func (r *reader) markdown(name string, rep *report) string {
	text, p := r.text(name)
	if p != nil {
		rep.add(Error, *p)
		return ""
	}
	if p := invalidUTF8(text); p != nil {
		rep.add(Warning, *p)
	}
	return untrusted.Visible(text)
}

// search describes the files to find under a folder.
type search struct {
	wanted     func(lowerCaseName string) bool
	subfolders bool
	// stopAtMatch leaves out the subfolders of a folder that has a wanted file.
	stopAtMatch bool
}

// find returns the wanted files below root, shallowest first. If it also returns a problem, the list is incomplete.
func (r *reader) find(root string, s search) (files []string, incomplete *problem) {
	if !r.has(root) {
		return nil, nil
	}
	budget := maxEntries
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		entries, err := r.list(dir)
		if err != nil {
			incomplete = unreadable(err)
			continue
		}
		budget -= len(entries)
		if budget < 0 || strings.Count(dir[len(root):], "/") > maxFolderDepth {
			message := fmt.Sprintf("has more than %d entries or %d levels of folders", maxEntries, maxFolderDepth)
			return files, &problem{1, message, "Move what is not configuration elsewhere."}
		}
		var subfolders []string
		before := len(files)
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			switch {
			// Skip macOS metadata and dependencies.
			case strings.HasPrefix(entry.Name(), "._"), entry.Name() == "node_modules":
			case !entry.IsDir() && s.wanted(strings.ToLower(entry.Name())):
				files = append(files, name)
			case s.subfolders && r.isFolder(name, entry):
				subfolders = append(subfolders, name)
			}
		}
		if !s.stopAtMatch || len(files) == before || dir == root {
			queue = append(queue, subfolders...)
		}
	}
	return files, incomplete
}

// findOrReport is like find, but only reports an incomplete list. It is for configuration that is safe to load in part.
func (r *reader) findOrReport(root string, s search) []string {
	files, incomplete := r.find(root, s)
	if incomplete != nil {
		r.report(root).add(Error, *incomplete)
	}
	return files
}

func (r *reader) list(dir string) ([]fs.DirEntry, error) {
	info, err := fs.Stat(r.fsys, dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return fs.ReadDir(r.fsys, dir)
}

// isFolder is also true for a link that cannot be followed, so that listing it reports why.
func (r *reader) isFolder(name string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	info, err := fs.Stat(r.fsys, name)
	return err != nil || info.IsDir()
}

func hasSuffix(suffix string) func(string) bool {
	return func(name string) bool { return strings.HasSuffix(name, suffix) }
}
