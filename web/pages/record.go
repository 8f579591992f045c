package pages

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

const recordsPath = "/records"

func (h *reviewHandlers) routeRecordPages(routes *httpx.Routes) {
	routes.Get("/tasks/:id/record", httpx.TaskReader, func(c *gin.Context) error {
		record, err := h.review.Record(c.Request.Context(), c.Param("id"))
		if err != nil {
			return err
		}
		return h.html.Page(c, http.StatusOK, "record", "Record · "+record.Task.Title, struct {
			review.Record
			Audit []resource.AuditEntry
		}{record, httpx.ListOf(record.Entries, resource.AuditEntryOf)})
	})
	for _, key := range h.resources.RecordLookups() {
		routes.Get(recordsPath+"/:owner/:repo/"+key.Path+"/:name", httpx.RepoReader, func(c *gin.Context) error {
			id, err := key.Find(c.Request.Context(), string(httpx.ScopeIn(c.Param)), c.Param("name"))
			if err != nil {
				return err
			}
			httpx.Redirect(c, "/tasks/"+id+"/record")
			return nil
		})
	}
}
