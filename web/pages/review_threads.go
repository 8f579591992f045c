package pages

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/web/internal/httpx"
)

type threadView struct {
	review.PlacedThread
	Page *filesView
	// OnLine means that the thread is shown under its last line, and InPart that this part of the diff has its file.
	OnLine, InPart bool
}

// Anchor returns the HTML ID to link to. A thread in a part that has not loaded yet is reached by its file.
func (t threadView) Anchor() string {
	if t.InPart || !t.Page.shows(t.Now.Path) {
		return fmt.Sprint("thread-", t.Number)
	}
	return anchorOf(t.Now.Path)
}

// Where names the lines by their present numbers, if they have any.
func (t threadView) Where() string {
	if t.Now.Line == 0 {
		return t.Words()
	}
	return t.Now.Words()
}

// Verdict says whether the lines have changed. It is empty unless the page shows the newest files.
func (t threadView) Verdict() string {
	subject := "Lines"
	if t.Line == 0 {
		subject = "File"
	}
	switch {
	case t.Page.Range.Until != "" || t.State == review.LinesUnknown:
		return ""
	case t.Removed && t.State == review.LinesChanged:
		return "Lines restored"
	case t.Removed:
		return "Lines still removed"
	}
	return subject + " " + string(t.State)
}

// ShowsQuote reports whether the lines that were commented on cannot be seen above the thread.
func (t threadView) ShowsQuote() bool {
	return t.Quote != "" && (!t.OnLine || t.State != review.LinesUnchanged)
}

// OpenThreads counts the threads that are not resolved.
func (v filesView) OpenThreads() (open int) {
	for _, t := range v.Threads {
		if !t.Resolution.Resolved {
			open++
		}
	}
	return open
}

// OtherThreads returns the threads on files that the diff lacks.
func (v filesView) OtherThreads() []*threadView {
	return slices.DeleteFunc(slices.Clone(v.Threads), func(t *threadView) bool { return v.shows(t.Now.Path) })
}

func (v filesView) shows(path string) bool {
	return slices.ContainsFunc(v.Diff.all, func(file patch.File) bool { return file.Path == path })
}

// attachThreads shows each thread under its last line, or else at the top of its file.
func (v *filesView) attachThreads(threads []review.PlacedThread) {
	for _, placed := range threads {
		shown := &threadView{PlacedThread: placed, Page: v}
		v.Threads = append(v.Threads, shown)
		i := slices.IndexFunc(v.Diff.Files, func(file diffFile) bool { return file.Path == placed.Now.Path })
		if i < 0 {
			continue
		}
		file := &v.Diff.Files[i]
		row := file.lastRowOf(placed.Now)
		shown.InPart = true
		shown.OnLine = row != nil
		if shown.OnLine {
			row.Threads = append(row.Threads, shown)
		} else {
			file.Threads = append(file.Threads, shown)
		}
	}
}

// lastRowOf returns the row at which some lines end, or nil if the file does not show it.
func (f *diffFile) lastRowOf(lines thread.Lines) *diffRow {
	i := slices.IndexFunc(f.Rows,
		func(row diffRow) bool { return row.Number() == lines.Line && row.Removed() == lines.Removed })
	if i < 0 || lines.Line == 0 || lines.Path != f.Path {
		return nil
	}
	return &f.Rows[i]
}

// changeThread is called by the page's script. It responds with the thread, or with a refusal in plain text.
func (h *reviewHandlers) changeThread(c *gin.Context) error {
	number, err := httpx.WholeNumber("thread", c.Param("thread"))
	if err == nil {
		err = h.actOnThread(c, int(number))
	}
	if err != nil {
		return err
	}
	view, err := h.loadFiles(c, diffQuery{path: c.PostForm("path")})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(view.Threads, func(t *threadView) bool { return t.Number == int(number) })
	if i < 0 {
		return store.ErrNotFound
	}
	return h.html.fragment(c, http.StatusOK, "thread-changed", view.Threads[i])
}

// actOnThread does what the pressed button says. Text that was typed before Resolve or Reopen becomes a reply.
func (h *reviewHandlers) actOnThread(c *gin.Context, number int) error {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	action := c.PostForm("do")
	onlyReplies := action != "resolve" && action != "reopen"
	if body := c.PostForm("body"); onlyReplies || strings.TrimSpace(body) != "" {
		if err := h.review.Reply(ctx, by, c.Param("id"), number, body, action == "send"); err != nil || onlyReplies {
			return err
		}
	}
	return h.review.Resolve(ctx, by, c.Param("id"), number, action == "resolve")
}
