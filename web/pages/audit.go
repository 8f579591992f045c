package pages

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

type auditView struct {
	*tabView
	resource.AuditList
	Filter *form
	query  url.Values
}

// With returns an address that has the page's filters and one more parameter.
func (v auditView) With(path, name string, value any) string {
	query := url.Values{name: {fmt.Sprint(value)}}
	for _, kept := range []string{"q", "actor", "action", "scope", "task", "from", "to"} {
		if value := v.query.Get(kept); value != "" {
			query.Set(kept, value)
		}
	}
	return path + "?" + query.Encode()
}

// Older is the address of the next page, if there is one.
func (v auditView) Older() string {
	if v.Next == nil {
		return ""
	}
	return v.With(httpx.SettingsPath+"/audit", "before", *v.Next)
}

func (h *tabHandlers) auditTab(c *gin.Context, v *tabView) (any, error) {
	before, err := httpx.WholeNumber("before", c.Query("before"))
	if err != nil {
		return nil, err
	}
	query := c.Request.URL.Query()
	list, err := h.resources.ListAudit(c.Request.Context(), &resource.AuditQuery{
		Actor: c.Query("actor"), Action: c.Query("action"), Scope: c.Query("scope"), Task: c.Query("task"),
		From: c.Query("from"), To: c.Query("to"), Before: before, Words: c.Query("q"),
	})
	return auditView{v, list, newForm(c, "audit", query), query}, err
}

func (h *tabHandlers) verifyAudit(c *gin.Context, v *tabView) error {
	last, err := h.store.VerifyAudit(c.Request.Context(), "")
	if broken, ok := errors.AsType[*audit.BrokenError](err); ok {
		return httpx.NewProblem(http.StatusConflict, untrusted.Sentence(broken.Error()))
	}
	v.Notes = []string{last.Anchor()}
	return err
}
