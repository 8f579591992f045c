package pages

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// changesReader is review.Service's SeeChanges, which records that the person viewed the diff, or its Changes, which
// does not.
type changesReader func(ctx context.Context, by store.User, t task.Task, since bool) (review.Changes, error)

// sinceLastViewed is the value of "since" that shows only the changes after the version that the person last viewed.
const sinceLastViewed = "last-look"

// filesView is the "Files changed" page. It has no live updates, so the diff stays still during a review.
type filesView struct {
	State taskState
	Diff  diffPage
	// HasEarlier and Since are as in review.Changes.
	HasEarlier, Since bool
	Version           string
	Drafts            []draftView
	// Refusal says why the review was not sent, and Note is what the person wrote with it.
	Refusal, Note string

	query url.Values
}

// LayoutAddress returns the address that shows the same changes split or unified.
func (v filesView) LayoutAddress(layout string) string {
	return "/tasks/" + v.State.ID + "/files/layout/" + layout + "?" + v.query.Encode()
}

type draftView struct {
	store.LineComment
	// Outdated means that the diff no longer has its line.
	Outdated bool
}

// Anchor returns the HTML ID of the file that the comment is on.
func (d draftView) Anchor() string { return anchorOf(d.Path) }

// CanComment reports whether the visitor's comments could reach the agent.
func (v filesView) CanComment() bool {
	return v.State.Visitor.CanWrite() && !v.State.Phase.Over() && !v.State.TestsSetup()
}

func wantsSince(c *gin.Context) bool { return c.Request.Form.Get("since") == sinceLastViewed }

// loadFiles reads the task before its diff, so that the commit in the page's forms is never newer than what it shows.
func (h *reviewHandlers) loadFiles(c *gin.Context, query diffQuery, read changesReader) (view filesView, err error) {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	t, err := h.store.Task(ctx, c.Param("id"))
	if err != nil {
		return view, err
	}
	changes, err := read(ctx, by, t, wantsSince(c))
	if err != nil {
		return view, err
	}
	options, err := h.diffOptionsOf(c, t)
	if err != nil {
		return view, err
	}
	view = filesView{
		State: h.taskPage.stateOf(c, t), Diff: pageOf(t.ID, changes.Diff, query, options),
		HasEarlier: changes.HasEarlier, Since: changes.Since, Version: patch.Version(changes.Patch),
	}
	view.query = c.Request.URL.Query()
	source := url.Values{"version": {view.Version}}
	if view.Since {
		source.Set("since", sinceLastViewed)
	}
	view.Diff.source = "/tasks/" + t.ID + "/files/part?" + source.Encode() + "&"
	if !view.CanComment() {
		return view, nil
	}
	drafts, err := h.store.DraftComments(ctx, t.ID, by.ID)
	view.attachDrafts(drafts)
	return view, err
}

// attachDrafts shows each draft comment under its line, provided that the line's text has not changed.
func (v *filesView) attachDrafts(drafts []store.LineComment) {
	for _, draft := range drafts {
		row, found := patch.Find(v.Diff.all, draft.Path, draft.Line, draft.Removed)
		v.Drafts = append(v.Drafts, draftView{draft, !v.Since && (!found || review.QuoteOf(row) != draft.Quote)})
	}
	for _, file := range v.Diff.Files {
		for i := range file.Rows {
			row := &file.Rows[i]
			// A diff since the last viewed version numbers removed lines by that version and not by the base, so they
			// cannot take a comment.
			row.TakesComment = row.Kind != patch.Remark && (!v.Since || !row.Removed())
			at := slices.IndexFunc(drafts, func(d store.LineComment) bool {
				return d.Line == row.Number() && d.Path == file.Path && d.Removed == row.Removed() &&
					d.Quote == review.QuoteOf(row.Row)
			})
			if at >= 0 && row.TakesComment {
				row.Draft = &drafts[at]
			}
		}
	}
}

func (h *reviewHandlers) showFiles(c *gin.Context) error { return h.renderFiles(c, nil) }

func (h *reviewHandlers) renderFiles(c *gin.Context, refusal error) error {
	view, err := h.loadFiles(c, diffQuery{}, h.review.SeeChanges)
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
	view, err := h.loadFiles(c, query, h.review.Changes)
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
		p := httpx.ProblemOf(err)
		c.String(p.Status, "%s", p.Message)
		return nil
	}
	view, err := h.loadFiles(c, diffQuery{}, h.review.Changes)
	if err != nil {
		return err
	}
	return h.html.fragment(c, http.StatusOK, "drafts-changed", struct {
		View  filesView
		Saved *store.LineComment
	}{view, saved})
}

func (h *reviewHandlers) changeDraft(c *gin.Context) (*store.LineComment, error) {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	id := c.Param("id")
	if commentID := c.PostForm("delete"); commentID != "" {
		return nil, h.review.DeleteDraftComment(ctx, by, id, commentID)
	}
	line, err := httpx.WholeNumber("line", c.PostForm("line"))
	if err != nil {
		return nil, err
	}
	comment := store.LineComment{
		Path:    c.PostForm("path"),
		Line:    line,
		Removed: c.PostForm("removed") == "true",
		Body:    c.PostForm("body"),
	}
	comment, err = h.review.DraftComment(ctx, by, id, comment,
		review.DiffVersion{Since: wantsSince(c), Version: c.PostForm("version")})
	return &comment, err
}
