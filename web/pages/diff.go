package pages

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	// A diff loads in parts. A part ends when it reaches this many files or this many lines.
	diffPartFiles, diffPartLines = 100, 2000
	// A file with more lines or bytes than these is folded. It loads on request, up to maxFileLines.
	foldedLines, foldedBytes = 500, 64 << 10
	maxFileLines             = 10000
)

// diffQuery selects the part that starts at a file's index or, if path is set, that one file even if it is large.
type diffQuery struct {
	from int
	path string
}

func diffQueryOf(c *gin.Context) (diffQuery, error) {
	from, err := httpx.WholeNumber("from", c.Query("from"))
	return diffQuery{from: int(from), path: c.Query("path")}, err
}

// diffOptions has what a page shows with a diff, and how. The zero value shows the diff alone.
type diffOptions struct {
	// Split means that the visitor chose the split view.
	Split bool

	flags     []task.Flag
	findings  []shownFinding
	generated store.GeneratedFiles
	// viewed has the versions of files that the visitor has marked. It is nil on a page that has no such marks.
	viewed map[string]bool
	links  *fileLinks
}

// OffersViewed reports whether files can be marked as viewed.
func (o diffOptions) OffersViewed() bool { return o.viewed != nil }

func (o diffOptions) isViewed(file patch.File) bool {
	return len(o.viewed) > 0 && o.viewed[file.Version()]
}

// show prepares a file. A large or generated one is folded, unless it is flagged or was asked for.
func (o diffOptions) show(source patch.File, wasAskedFor bool) diffFile {
	file := diffFile{
		File:      source,
		Generated: review.IsGenerated(source, o.generated),
		Viewed:    o.isViewed(source),
		Flagged:   isFlagged(source, o.flags, o.findings),
		links:     o.links,
	}
	file.Split = o.Split && source.Change != "added" && source.Change != "deleted" // One side would be empty.
	isWanted := wasAskedFor || file.Flagged
	file.IsOpen = isWanted || !file.Viewed
	canLoadLater := o.links != nil && source.Lines > 0
	if isLarge(source) || file.Generated && canLoadLater {
		file.Folded = !isWanted
	}
	if !file.Folded {
		rows := source.RowsToEnd()
		file.Rows = highlighted(source, rows[:min(len(rows), maxFileLines)])
		file.Cut = len(rows) > maxFileLines
		file.CRLF = allEndInCR(rows)
	}
	file.offerExpansion()
	file.attachFlags(o.flags)
	file.attachFindings(o.findings)
	return file
}

type diffPage struct {
	TaskID                                 string
	FileCount, ViewedCount, Added, Deleted int
	// Truncated means that the stored patch lacks files, and Unreadable that some of it did not parse.
	Truncated, Unreadable bool
	Files                 []diffFile
	// Next is the index of the first file that is left out, or 0.
	Next int
	diffOptions

	all []patch.File
	// source is the address from which further parts load, ready for a parameter to be appended. It is empty if they
	// cannot be loaded.
	source string
}

// FileAddress returns the address that loads a folded file, or "" if it cannot be loaded.
func (p diffPage) FileAddress(path string) string {
	if p.source == "" {
		return ""
	}
	return p.source + "path=" + url.QueryEscape(path)
}

// PartAddress returns the address that loads the part starting at a file's index.
func (p diffPage) PartAddress(from int) string { return p.source + "from=" + strconv.Itoa(from) }

func (h *taskHandlers) loadDiff(ctx context.Context, taskID string, query diffQuery) (diffPage, error) {
	t, err := h.store.Task(ctx, taskID)
	if err != nil {
		return diffPage{}, err
	}
	stored, err := h.store.Diff(ctx, taskID)
	if err != nil {
		return diffPage{}, err
	}
	generated, err := h.store.GeneratedFiles(ctx, taskID)
	page := pageOf(taskID, stored, query, diffOptions{
		flags: t.Flags, findings: openFindingsOf(t), generated: generated, links: &fileLinks{taskID: taskID},
	})
	page.source = "/tasks/" + taskID + "/diff?"
	return page, err
}

func pageOf(taskID string, stored store.Diff, query diffQuery, options diffOptions) diffPage {
	all, err := patch.Parse(stored.Patch)
	page := diffPage{
		TaskID: taskID, FileCount: len(all), Truncated: stored.Truncated, Unreadable: err != nil,
		diffOptions: options, all: all,
	}
	for _, file := range all {
		page.Added += file.Added
		page.Deleted += file.Deleted
		if options.isViewed(file) {
			page.ViewedCount++
		}
	}
	from := min(query.from, len(all))
	end := partEnd(all, from)
	shown := all[from:end]
	if query.path != "" {
		shown = slices.DeleteFunc(slices.Clone(all), func(file patch.File) bool { return file.Path != query.path })
	} else if end < len(all) {
		page.Next = end
	}
	for _, source := range shown {
		page.Files = append(page.Files, options.show(source, query.path != ""))
	}
	return page
}

// partEnd returns the index after the last file of the part that starts at from. It depends only on the
// patch, so that parts which load at different times fit together.
func partEnd(files []patch.File, from int) int {
	end := from
	lines := 0
	for ; end < len(files) && end-from < diffPartFiles && lines < diffPartLines; end++ {
		if !isLarge(files[end]) {
			lines += files[end].Lines
		}
	}
	return end
}

func isLarge(file patch.File) bool { return file.Lines > foldedLines || file.Bytes > foldedBytes }

func (h *taskHandlers) showMoreDiff(c *gin.Context) error {
	query, err := diffQueryOf(c)
	if err != nil {
		return err
	}
	page, err := h.loadDiff(c.Request.Context(), c.Param("id"), query)
	if err != nil {
		return err
	}
	return h.html.fragment(c, http.StatusOK, "files", page)
}
