// Package patch reads git's patches as files and numbered lines. It does no I/O.
package patch

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const (
	ordinaryMode   = 0o100644
	executableMode = 0o100755
)

// modeLabels describe what a file has become, by git's mode.
var modeLabels = map[fs.FileMode]string{
	ordinaryMode:   "no longer executable",
	executableMode: "executable",
	0o120000:       "symbolic link",
	0o160000:       "submodule",
}

// File is one file's part of a patch.
type File struct {
	Path, OldPath string
	// Change is "added", "deleted", "renamed", or empty for an edit.
	Change, Mode       string
	Added, Deleted     int
	Binary, Executable bool
	// Lines and Bytes are the size of its hunks.
	Lines, Bytes int
	// OldBlob and NewBlob name the file's contents in git. Each is empty if that side is absent or unchanged.
	OldBlob, NewBlob string

	hunks []*gitdiff.TextFragment
}

// The kinds of row. An unchanged line has none.
const (
	Added   = "added"
	Deleted = "deleted"
	Remark  = "remark"
)

// Row is one line of a diff. A remark, such as a hunk's header, is a row without line numbers.
type Row struct {
	Kind, Text string
	Old, New   int64
	// NoNewline marks a file's last line, if no newline ends it.
	NoNewline bool
	// Gap has the lines that a remark stands for.
	Gap Gap
}

// Removed reports whether only the old file has the line.
func (r Row) Removed() bool { return r.Kind == Deleted }

// Number returns the line's number in the new file, or in the old file if the line was removed.
func (r Row) Number() int64 { return cmp.Or(r.New, r.Old) }

// Version returns a short hash that identifies a patch.
func Version(patch []byte) string { return fmt.Sprintf("%.10x", sha256.Sum256(patch)) }

// Version returns a short hash of the file's names, mode and contents, before and after.
func (f File) Version() string {
	return Version([]byte(strings.Join([]string{f.OldPath, f.Path, f.Mode, f.OldBlob, f.NewBlob}, "\x00")))
}

// Parse returns a patch's files. With an error, it returns the files before the part that could not be parsed.
func Parse(patch []byte) ([]File, error) {
	parsed, _, err := gitdiff.Parse(bytes.NewReader(patch))
	files := make([]File, len(parsed))
	for i, source := range parsed {
		files[i] = describe(source)
	}
	return files, err
}

func readable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func describe(source *gitdiff.File) File {
	file := File{
		Path:    readable(cmp.Or(source.NewName, source.OldName)),
		Binary:  source.IsBinary,
		OldBlob: source.OldOIDPrefix,
		NewBlob: source.NewOIDPrefix,
		hunks:   source.TextFragments,
	}
	switch {
	case source.IsNew:
		file.Change = "added"
		file.OldBlob = ""
	case source.IsDelete:
		file.Change = "deleted"
		file.NewBlob = ""
	case source.IsRename:
		file.Change = "renamed"
		file.OldPath = readable(source.OldName)
	}
	file.Executable = cmp.Or(source.NewMode, source.OldMode) == executableMode
	if source.NewMode != cmp.Or(source.OldMode, ordinaryMode) {
		file.Mode = modeLabels[source.NewMode]
	}
	for _, hunk := range file.hunks {
		file.Added += int(hunk.LinesAdded)
		file.Deleted += int(hunk.LinesDeleted)
		file.Lines += len(hunk.Lines)
		for _, line := range hunk.Lines {
			file.Bytes += len(line.Line)
		}
	}
	return file
}

// Rows returns the file's hunks, each after a remark that says where it is.
func (f File) Rows() (rows []Row) {
	for i, hunk := range f.hunks {
		rows = append(rows, Row{Kind: Remark, Text: readable(hunk.Header()), Gap: f.gapBefore(i)})
		oldNumber := hunk.OldPosition
		newNumber := hunk.NewPosition
		for _, line := range hunk.Lines {
			row := Row{Text: readable(strings.TrimSuffix(line.Line, "\n")), NoNewline: line.NoEOL()}
			if line.Old() {
				row.Old = oldNumber
				oldNumber++
			} else {
				row.Kind = Added
			}
			if line.New() {
				row.New = newNumber
				newNumber++
			} else {
				row.Kind = Deleted
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// Find returns a line of one of the files, by its Number.
func Find(files []File, path string, number int64, removed bool) (Row, bool) {
	for _, file := range files {
		if file.Path != path {
			continue
		}
		for _, row := range file.Rows() {
			if row.Kind != Remark && row.Number() == number && row.Removed() == removed {
				return row, true
			}
		}
	}
	return Row{}, false
}
