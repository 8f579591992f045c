package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
)

const (
	// A page of the diff ends at whichever of these comes first.
	diffPageFiles, diffPageLines = 100, 2000
	// A file with more lines or bytes than these loads on request, and then up to maxFileLines.
	foldedLines, foldedBytes = 500, 64 << 10
	maxFileLines             = 10000
)

const ordinaryMode = 0o100644

// modeLabels describe what a file has become, by git's mode.
var modeLabels = map[fs.FileMode]string{
	ordinaryMode: "no longer executable", 0o100755: "executable", 0o120000: "symbolic link", 0o160000: "submodule",
}

// diffQuery picks the files from an index on, or with a path, one file however large.
type diffQuery struct {
	from int
	path string
}

type diffPage struct {
	TaskID                    string
	FileCount, Added, Deleted int
	// Truncated means that the stored patch lacks files, and Unreadable that some of it did not parse.
	Truncated, Unreadable bool
	Files                 []diffFile
	// Next is the index of the first file that is left out, or 0.
	Next int
}

type diffFile struct {
	TaskID, Path, OldPath string
	// Change is "added", "deleted", "renamed", or empty for an edit.
	Change, Mode        string
	Added, Deleted      int
	Binary, Folded, Cut bool
	Rows                []diffRow
}

// Anchor names the file's element, whatever the path holds.
func (f diffFile) Anchor() string { return fmt.Sprintf("file-%.8x", sha256.Sum256([]byte(f.Path))) }

// diffRow is a line of a file, or with no numbers, a remark between lines.
type diffRow struct {
	Kind, Sign, Text string
	Old, New         int64
}

func (s *server) loadDiff(ctx context.Context, taskID string, query diffQuery) (diffPage, error) {
	stored, err := s.Store.Diff(ctx, taskID)
	return pageOf(taskID, stored, query), err
}

func pageOf(taskID string, stored store.Diff, query diffQuery) diffPage {
	parsed, _, parseErr := gitdiff.Parse(bytes.NewReader(stored.Patch))
	page := diffPage{TaskID: taskID, FileCount: len(parsed), Truncated: stored.Truncated, Unreadable: parseErr != nil}
	lines := 0
	for i, source := range parsed {
		file := describeFile(taskID, source)
		page.Added, page.Deleted = page.Added+file.Added, page.Deleted+file.Deleted
		switch {
		case i < query.from || query.path != "" && query.path != file.Path:
		case len(page.Files) == diffPageFiles || lines >= diffPageLines:
			page.Next = cmp.Or(page.Next, i)
		default:
			if file.Folded = query.path == "" && isLarge(source); !file.Folded {
				rows := rowsOf(source)
				file.Rows, file.Cut = rows[:min(len(rows), maxFileLines)], len(rows) > maxFileLines
			}
			page.Files, lines = append(page.Files, file), lines+len(file.Rows)
		}
	}
	return page
}

func describeFile(taskID string, source *gitdiff.File) diffFile {
	path := strings.ToValidUTF8(cmp.Or(source.NewName, source.OldName), "\uFFFD")
	file := diffFile{TaskID: taskID, Path: path, Binary: source.IsBinary}
	switch {
	case source.IsNew:
		file.Change = "added"
	case source.IsDelete:
		file.Change = "deleted"
	case source.IsRename:
		file.Change, file.OldPath = "renamed", source.OldName
	}
	if source.NewMode != cmp.Or(source.OldMode, ordinaryMode) {
		file.Mode = modeLabels[source.NewMode]
	}
	for _, hunk := range source.TextFragments {
		file.Added, file.Deleted = file.Added+int(hunk.LinesAdded), file.Deleted+int(hunk.LinesDeleted)
	}
	return file
}

func isLarge(source *gitdiff.File) bool {
	lines, size := 0, 0
	for _, hunk := range source.TextFragments {
		for _, line := range hunk.Lines {
			lines, size = lines+1, size+len(line.Line)
		}
	}
	return lines > foldedLines || size > foldedBytes
}

func rowsOf(source *gitdiff.File) (rows []diffRow) {
	for _, hunk := range source.TextFragments {
		rows = append(rows, diffRow{Kind: "remark", Text: hunk.Header()})
		oldNumber, newNumber := hunk.OldPosition, hunk.NewPosition
		for _, line := range hunk.Lines {
			row := diffRow{Text: strings.TrimSuffix(line.Line, "\n")}
			if line.Old() {
				row.Old, oldNumber = oldNumber, oldNumber+1
			} else {
				row.Kind, row.Sign = "added", "+"
			}
			if line.New() {
				row.New, newNumber = newNumber, newNumber+1
			} else {
				row.Kind, row.Sign = "deleted", "−"
			}
			if rows = append(rows, row); line.NoEOL() {
				rows = append(rows, diffRow{Kind: "remark", Text: "No newline at end of file"})
			}
		}
	}
	return rows
}

func (s *server) showMoreDiff(c *gin.Context) error {
	from, err := wholeNumber("from", c.Query("from"))
	if err != nil {
		return err
	}
	page, err := s.loadDiff(c.Request.Context(), c.Param("id"), diffQuery{from: int(from), path: c.Query("path")})
	if err != nil {
		return err
	}
	return s.fragment(c, http.StatusOK, "files", page)
}
