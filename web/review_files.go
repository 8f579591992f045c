package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/review/patch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

type changesReader func(ctx context.Context, by store.User, t task.Task, since bool) (review.Changes, error)

// sinceLastLook is the value of "since" that narrows the diff.
const sinceLastLook = "last-look"

// filesView is the page on which a person reviews. It stays at the files that it was loaded with.
type filesView struct {
	State taskState
	Diff  diffPage
	// HasEarlier and Since are as in review.Changes.
	HasEarlier, Since bool
	Version           string
	Drafts            []draftView
	// Refusal says why the review was not sent, and Note is what the person wrote with it.
	Refusal, Note string
}

type draftView struct {
	store.LineComment
	// Outdated means that the diff no longer has its line.
	Outdated bool
}

// Anchor names the element of the comment's file.
func (d draftView) Anchor() string { return anchorOf(d.Path) }

// CanComment reports whether the visitor's comments could reach the agent.
func (v filesView) CanComment() bool {
	return v.State.Visitor.CanWrite() && !v.State.Phase.Over() && !v.State.TestsSetup()
}

func wantsSince(c *gin.Context) bool { return c.Request.Form.Get("since") == sinceLastLook }

// loadFiles reads the task before its diff, so that the commit in the page's forms is never newer than what it shows.
func (s *server) loadFiles(c *gin.Context, query diffQuery, read changesReader) (view filesView, err error) {
	ctx := c.Request.Context()
	by := visitorOf(c).User
	t, err := s.store.Task(ctx, c.Param("id"))
	if err != nil {
		return view, err
	}
	changes, err := read(ctx, by, t, wantsSince(c))
	if err != nil {
		return view, err
	}
	view = filesView{
		State: s.stateOf(c, t), Diff: pageOf(t.ID, changes.Diff, query),
		HasEarlier: changes.HasEarlier, Since: changes.Since, Version: patch.Version(changes.Patch),
	}
	place := url.Values{"version": {view.Version}}
	if view.Since {
		place.Set("since", sinceLastLook)
	}
	view.Diff.source = "/tasks/" + t.ID + "/files/part?" + place.Encode() + "&"
	if !view.CanComment() {
		return view, nil
	}
	drafts, err := s.store.DraftComments(ctx, t.ID, by.ID)
	view.place(drafts)
	return view, err
}

// place puts each draft under its line, as long as that still reads the same.
func (v *filesView) place(drafts []store.LineComment) {
	for _, draft := range drafts {
		row, found := patch.Find(v.Diff.all, draft.Path, draft.Line, draft.Removed)
		v.Drafts = append(v.Drafts, draftView{draft, !v.Since && (!found || review.QuoteOf(row) != draft.Quote)})
	}
	for _, file := range v.Diff.Files {
		for i := range file.Rows {
			row := &file.Rows[i]
			// In a diff since the last look, a removed line's number is not the base's.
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

func (s *server) showFiles(c *gin.Context) error { return s.renderFiles(c, nil) }

func (s *server) renderFiles(c *gin.Context, refusal error) error {
	view, err := s.loadFiles(c, diffQuery{}, s.review.SeeChanges)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if refusal != nil {
		p := problemOf(refusal)
		status = p.Status
		view.Refusal = p.Message
		view.Note = c.PostForm("prompt")
	}
	return s.page(c, status, "files-changed", "Files changed · "+view.State.Title, view)
}

func (s *server) showFilesPart(c *gin.Context) error {
	query, err := diffQueryOf(c)
	if err != nil {
		return err
	}
	view, err := s.loadFiles(c, query, s.review.Changes)
	if err != nil {
		return err
	}
	if view.Version != c.Query("version") {
		return s.fragment(c, http.StatusOK, "files-moved", view)
	}
	return s.fragment(c, http.StatusOK, "file-list", view.Diff)
}

// saveComment answers a script: with the person's drafts as they now are, or with the reason in plain text.
func (s *server) saveComment(c *gin.Context) error {
	saved, err := s.changeDraft(c)
	if err != nil {
		p := problemOf(err)
		c.String(p.Status, "%s", p.Message)
		return nil
	}
	view, err := s.loadFiles(c, diffQuery{}, s.review.Changes)
	if err != nil {
		return err
	}
	return s.fragment(c, http.StatusOK, "drafts-changed", struct {
		View  filesView
		Saved *store.LineComment
	}{view, saved})
}

func (s *server) changeDraft(c *gin.Context) (*store.LineComment, error) {
	ctx := c.Request.Context()
	by := visitorOf(c).User
	id := c.Param("id")
	if doomed := c.PostForm("delete"); doomed != "" {
		return nil, s.review.DeleteDraftComment(ctx, by, id, doomed)
	}
	line, err := wholeNumber("line", c.PostForm("line"))
	if err != nil {
		return nil, err
	}
	comment := store.LineComment{
		Path:    c.PostForm("path"),
		Line:    line,
		Removed: c.PostForm("removed") == "true",
		Body:    c.PostForm("body"),
	}
	comment, err = s.review.DraftComment(ctx, by, id, comment,
		review.Viewpoint{Since: wantsSince(c), Version: c.PostForm("version")})
	return &comment, err
}

func (s *server) sendComments(c *gin.Context) error {
	t, err := s.review.SendComments(c.Request.Context(), visitorOf(c).User, c.Param("id"), c.PostForm("prompt"))
	if err != nil {
		return s.renderFiles(c, err)
	}
	redirect(c, "/tasks/"+t.ID+"#composer")
	return nil
}
