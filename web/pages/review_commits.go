package pages

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
)

// commitsView is the page on which a person picks two of a task's commits to compare.
type commitsView struct {
	State   taskState
	Commits []commitRow
	Chosen  review.Range
	// Reviewed is the commit that the visitor last reviewed.
	Reviewed string
}

type commitRow struct {
	SHA, Subject string
	// Parent is empty if the commit builds directly on the base.
	Parent string
}

func rangeOf(c *gin.Context) review.Range {
	return review.Range{Since: c.Request.Form.Get("since"), Until: c.Request.Form.Get("until")}
}

// queryOf is the inverse of rangeOf.
func queryOf(r review.Range) url.Values {
	query := url.Values{}
	if r.Since != "" {
		query.Set("since", r.Since)
	}
	if r.Until != "" {
		query.Set("until", r.Until)
	}
	return query
}

func (h *reviewHandlers) showCommits(c *gin.Context) error {
	ctx := c.Request.Context()
	t, err := h.store.Task(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	commits, err := h.review.Commits(ctx, t)
	if err != nil {
		return err
	}
	visitor, err := h.review.Access.PersonOf(ctx, httpx.VisitorOf(c).User)
	if err != nil {
		return err
	}
	view := commitsView{State: h.taskPage.stateOf(c, t), Chosen: rangeOf(c), Reviewed: t.LastReviewedBy(visitor)}
	listed := map[string]bool{}
	for _, commit := range commits {
		listed[commit.SHA] = true
	}
	for _, commit := range commits {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		row := commitRow{SHA: commit.SHA, Subject: untrusted.Line(subject, 100)}
		if len(commit.Parents) > 0 && listed[commit.Parents[0]] {
			row.Parent = commit.Parents[0]
		}
		view.Commits = append(view.Commits, row)
	}
	return h.html.Page(c, http.StatusOK, "commits", "Commits · "+t.Title, view)
}
