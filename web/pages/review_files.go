package pages

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/web/internal/httpx"
)

// filesView is the "Files changed" page. Only its threads are live, so the diff stays still during a review.
type filesView struct {
	State taskState
	Diff  diffPage
	// Range and Reviewed are as in review.Changes.
	Range    review.Range
	Reviewed string
	Version  string
	Drafts   []draftView
	Threads  []*threadView
	// Refusal says why the review was not sent, and Note is what the person wrote with it.
	Refusal, Note string
}

// LayoutAddress returns the address that shows the same changes split or unified.
func (v filesView) LayoutAddress(layout string) string {
	return "/tasks/" + v.State.ID + "/files/layout/" + layout + "?" + queryOf(v.Range).Encode()
}

type draftView struct{ review.PlacedDraft }

// Anchor returns the HTML ID of the file that the comment is on.
func (d draftView) Anchor() string { return anchorOf(d.Now.Path) }

// CanComment reports whether the visitor's comments could reach the agent.
func (v filesView) CanComment() bool {
	return v.State.Visitor.CanWrite() && !v.State.Phase.Over() && !v.State.TestsSetup() && !v.State.InEval()
}

// IsWhole reports whether the page shows all of the task's changes.
func (v filesView) IsWhole() bool { return v.Range == review.Range{} }

// IsSinceReview reports whether the page shows what has changed since the visitor's last review.
func (v filesView) IsSinceReview() bool {
	return v.Reviewed != "" && v.Range == review.Range{Since: v.Reviewed}
}

// ShownCommit is the newest commit whose changes the page shows.
func (v filesView) ShownCommit() string { return cmp.Or(v.Range.Until, v.State.HeadSHA) }

// loadFiles reads the task before its diff, so that the commit in the page's forms is never newer than what it shows.
func (h *reviewHandlers) loadFiles(c *gin.Context, query diffQuery) (view filesView, err error) {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	t, err := h.store.Task(ctx, c.Param("id"))
	if err != nil {
		return view, err
	}
	changes, err := h.review.Changes(ctx, by, t, rangeOf(c))
	if err != nil {
		return view, err
	}
	options, err := h.diffOptionsOf(c, t, changes.Range)
	if err != nil {
		return view, err
	}
	view = filesView{
		State: h.taskPage.stateOf(c, t), Diff: pageOf(t.ID, changes.Diff, query, options),
		Range: changes.Range, Reviewed: changes.Reviewed, Version: patch.Version(changes.Patch),
	}
	source := queryOf(view.Range)
	source.Set("version", view.Version)
	view.Diff.source = "/tasks/" + t.ID + "/files/part?" + source.Encode() + "&"
	threads, err := h.review.Threads(ctx, t, changes)
	view.attachThreads(threads)
	if err != nil || !view.CanComment() {
		return view, err
	}
	drafts, err := h.review.Drafts(ctx, by, t, changes)
	for _, draft := range drafts {
		view.Drafts = append(view.Drafts, draftView{draft})
	}
	for i := range view.Diff.Files {
		view.offerComments(&view.Diff.Files[i])
	}
	return view, err
}

// offerComments lets a file's rows take comments, and shows each draft under its last line unless that has changed.
func (v filesView) offerComments(file *diffFile) {
	if !v.CanComment() {
		return
	}
	for i := range file.Rows {
		row := &file.Rows[i]
		// Only the whole diff numbers removed lines as the base does, so only there can they take a comment.
		row.TakesComment = row.Kind != patch.Remark && (v.IsWhole() || !row.Removed())
	}
	for _, draft := range v.Drafts {
		if row := file.lastRowOf(draft.Now); row != nil && row.TakesComment && !draft.Outdated {
			row.Draft = &draft
		}
	}
}

func (h *reviewHandlers) showFiles(c *gin.Context) error { return h.renderFiles(c, nil) }

func (h *reviewHandlers) renderFiles(c *gin.Context, refusal error) error {
	view, err := h.loadFiles(c, diffQuery{})
	if err != nil {
		return err
	}
	status := http.StatusOK
	if refusal != nil {
		p := httpx.ProblemOf(refusal)
		status = p.Status
		view.Refusal = p.Message
		view.Note = c.PostForm("prompt")
	}
	return h.html.Page(c, status, "files-changed", "Files changed · "+view.State.Title, view)
}

func (h *reviewHandlers) showFilesPart(c *gin.Context) error {
	query, err := diffQueryOf(c)
	if err != nil {
		return err
	}
	view, err := h.loadFiles(c, query)
	if err != nil {
		return err
	}
	if view.Version != c.Query("version") {
		return h.html.fragment(c, http.StatusOK, "files-moved", view)
	}
	return h.html.fragment(c, http.StatusOK, "file-list", view.Diff)
}

// saveComment is called by the page's script. It responds with the person's drafts, or with a refusal in plain text.
func (h *reviewHandlers) saveComment(c *gin.Context) error {
	saved, err := h.changeDraft(c)
	if err != nil {
		return err
	}
	view, err := h.loadFiles(c, diffQuery{})
	if err != nil {
		return err
	}
	return h.html.fragment(c, http.StatusOK, "drafts-changed", struct {
		View  filesView
		Saved *draftView
	}{view, saved})
}

func (h *reviewHandlers) changeDraft(c *gin.Context) (*draftView, error) {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	id := c.Param("id")
	if commentID := c.PostForm("delete"); commentID != "" {
		return nil, h.review.DeleteDraftComment(ctx, by, id, commentID)
	}
	first, errFirst := httpx.WholeNumber("start_line", c.PostForm("start_line"))
	last, errLast := httpx.WholeNumber("line", c.PostForm("line"))
	if err := errors.Join(errFirst, errLast); err != nil {
		return nil, err
	}
	lines := thread.Lines{
		Path:      c.PostForm("path"),
		StartLine: first,
		Line:      last,
		Removed:   c.PostForm("removed") == "true",
	}
	comment, err := h.review.DraftComment(ctx, by, id, store.LineComment{Lines: lines, Body: c.PostForm("body")},
		review.DiffVersion{Range: rangeOf(c), Version: c.PostForm("version")})
	// An edited draft gets another ID if its line has moved.
	if edited := c.PostForm("replaces"); err == nil && edited != "" && edited != comment.ID() {
		err = h.review.DeleteDraftComment(ctx, by, id, edited)
	}
	return &draftView{review.PlacedDraft{LineComment: comment, Now: comment.Lines}}, err
}
