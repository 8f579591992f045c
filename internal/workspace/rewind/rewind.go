// Package rewind decides which files a rewind restores and which it leaves. It does no I/O:
// a server applies a plan as a commit, and `handoff rewind` path by path.
package rewind

import (
	"fmt"
	"strings"
)

// The limits. A file or a turn of exactly this size can be restored.
const (
	MaxFileBytes = 10 << 20
	MaxFiles     = 500
)

// Why a path is not restored.
const (
	UserModified = "user_modified"
	TooLarge     = "too_large"
	TooManyFiles = "too_many_files"
	// OnlyCopy is for a file that was moved and cannot be restored to its old path. Removing it would lose it.
	OnlyCopy = "only_copy"
)

// The file modes of entries in a git tree.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeSubmodule  = "160000"
)

// Entry is a file or a symlink, as git describes it. The zero value means that the path is absent or is a folder.
type Entry struct {
	Mode string `json:"mode"`
	ID   string `json:"id"`
	Size int64  `json:"size"`
}

// Exists reports whether there is a file.
func (e Entry) Exists() bool { return e.Mode != "" }

// Same reports whether both have the same mode and contents, or are both absent.
func (e Entry) Same(other Entry) bool { return e.Mode == other.Mode && e.ID == other.ID }

// Change is what happened at one path, which is relative and has slashes.
type Change struct {
	Path   string `json:"path"`
	Before Entry  `json:"before,omitzero"`
	After  Entry  `json:"after,omitzero"`
	// MovedIn means that After is an existing file that was moved here from a path that is not recorded.
	MovedIn bool `json:"moved_in,omitempty"`
}

func (c Change) tooLarge() bool { return max(c.Before.Size, c.After.Size) > MaxFileBytes }

// Turn is what the agent changed in one turn. A path may occur more than once, oldest first.
// With Number 0 it is what a rewind or an undo changed, which may be any number of files.
type Turn struct {
	Number  int      `json:"number"`
	Changes []Change `json:"changes"`
}

// Paths counts the paths that the turn changed.
func (t Turn) Paths() int {
	paths := map[string]bool{}
	for _, change := range t.Changes {
		paths[change.Path] = true
	}
	return len(paths)
}

func (t Turn) tooMany() bool { return t.Number != 0 && t.Paths() > MaxFiles }

// Limit returns the limit that the turn exceeds, and a sentence that explains it. Both are empty if the whole turn can
// be restored.
func (t Turn) Limit() (reason, message string) {
	if t.tooMany() {
		const format = "Turn %d changed %d files. A rewind cannot restore a turn that changed more than %d."
		return TooManyFiles, fmt.Sprintf(format, t.Number, t.Paths(), MaxFiles)
	}
	var large []string
	for _, change := range t.Changes {
		if change.tooLarge() {
			large = append(large, change.Path)
		}
	}
	if len(large) == 0 {
		return "", ""
	}
	which := fmt.Sprintf("%q", large[0])
	if len(large) > 1 {
		which += fmt.Sprintf(" and %d more", len(large)-1)
	}
	return TooLarge, fmt.Sprintf("Turn %d changed %s. A rewind cannot restore a file over %d MB.", t.Number, which,
		MaxFileBytes>>20)
}

// Skip is a path that a rewind leaves as it is.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Files gives access to the files as they are now.
type Files interface {
	// At returns the file at a path. It follows no symlink on the way.
	At(path string) Entry
	// Below returns the paths of the files in a folder, at any depth.
	Below(path string) []string
}

// Tree is Files held in memory, by path.
type Tree map[string]Entry

// At implements Files.
func (t Tree) At(path string) Entry { return t[path] }

// Below implements Files.
func (t Tree) Below(folder string) (paths []string) {
	folder += "/"
	for path := range t {
		if strings.HasPrefix(path, folder) {
			paths = append(paths, path)
		}
	}
	return paths
}
