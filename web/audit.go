package web

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const auditPageSize = 100

type auditEntry struct {
	Seq     int64     `json:"seq"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	ActorID int64     `json:"actor_id" doc:"0 for Handoff, and for someone who acted on GitHub"`
	Via     string    `json:"via"`
	Action  string    `json:"action"`
	Scope   string    `json:"scope"`
	TaskID  string    `json:"task_id"`
	Detail  string    `json:"detail"`
	Hash    string    `json:"hash"`
}

func auditEntryOf(e audit.Entry) auditEntry {
	return auditEntry{e.Seq, e.At, e.Actor.Name, e.Actor.ID, e.Actor.Via, e.Action, e.Scope, e.TaskID, e.Detail, e.Hash}
}

// AuditQuery is part of other inputs.
type AuditQuery struct {
	Actor  string `query:"actor"`
	Action string `query:"action" doc:"An action, or its subject, such as secret"`
	Scope  string `query:"scope" doc:"A repository, or an organization with its repositories"`
	Task   string `query:"task"`
	From   string `query:"from" doc:"The first day, in UTC, as 2027-01-31"`
	To     string `query:"to" doc:"The last day"`
	Before int64  `query:"before" minimum:"0" doc:"Only entries with a lower seq"`
}

func (q AuditQuery) filter() (f store.AuditFilter, err error) {
	trim := strings.TrimSpace
	f = store.AuditFilter{
		Actor:  trim(q.Actor),
		Action: trim(q.Action),
		Scope:  trim(q.Scope),
		TaskID: trim(q.Task),
		Before: q.Before,
	}
	day := func(name, text string, later int) time.Time {
		parsed, bad := time.Parse(time.DateOnly, trim(text))
		if bad == nil {
			return parsed.AddDate(0, 0, later)
		}
		if trim(text) != "" {
			err = newProblem(http.StatusBadRequest, "“"+name+"” must be a day, such as 2027-01-31.")
		}
		return time.Time{}
	}
	f.From, f.Until = day("from", q.From, 0), day("to", q.To, 1)
	return f, err
}

type auditList struct {
	Entries []auditEntry `json:"entries" doc:"Newest first"`
	Next    *int64       `json:"next" doc:"The next page's before, or null"`
}

func (s *server) listAudit(ctx context.Context, q *AuditQuery) (list auditList, _ error) {
	filter, err := q.filter()
	if err != nil {
		return list, err
	}
	entries, err := s.store.AuditPage(ctx, filter, auditPageSize+1)
	if len(entries) > auditPageSize {
		entries, list.Next = entries[:auditPageSize], &entries[auditPageSize-1].Seq
	}
	list.Entries = listOf(entries, auditEntryOf)
	return list, err
}

func (s *server) routeAuditAPI(api huma.API) {
	register(api, operation("GET /api/audit", adminOnly, http.StatusOK, "List the audit log"), s.listAudit)
	huma.Register(api, operation("GET /api/audit/export", adminOnly, http.StatusOK, "Export the audit log"),
		func(ctx context.Context, in *struct {
			AuditQuery
			Format string `query:"format" enum:"csv,jsonl" default:"csv"`
		}) (*huma.StreamResponse, error) {
			filter, err := in.filter()
			if err == nil {
				err = s.instance.RecordAuditExport(ctx, audit.Changes(AuditQuery{}, in.AuditQuery))
			}
			return &huma.StreamResponse{Body: func(out huma.Context) {
				out.SetHeader("Content-Disposition", `attachment; filename="handoff-audit.`+in.Format+`"`)
				out.SetHeader("Content-Type",
					map[string]string{"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}[in.Format])
				if err := s.exportAudit(ctx, out.BodyWriter(), filter, in.Format == "csv"); err != nil &&
					ctx.Err() == nil {
					slog.Error("exporting the audit log failed", "error", err)
					_, _ = io.WriteString(out.BodyWriter(),
						"THE EXPORT FAILED, AND IS INCOMPLETE\n") // The status has been sent.
				}
			}}, err
		})
}

func (s *server) exportAudit(ctx context.Context, out io.Writer, filter store.AuditFilter, asCSV bool) error {
	write := func(e auditEntry) error { return json.NewEncoder(out).Encode(e) }
	if asCSV {
		// Without the byte order mark, Excel takes the file for a legacy encoding.
		if _, err := io.WriteString(
			out, "\uFEFFseq,at,actor,actor_id,via,action,scope,task_id,detail,hash\n",
		); err != nil {
			return err
		}
		table := csv.NewWriter(out)
		defer table.Flush()
		write = func(e auditEntry) error {
			return table.Write([]string{
				strconv.FormatInt(e.Seq, 10),
				e.At.Format(time.RFC3339),
				untrusted.Cell(e.Actor),
				strconv.FormatInt(e.ActorID, 10),
				e.Via,
				e.Action,
				untrusted.Cell(e.Scope),
				e.TaskID,
				untrusted.Cell(e.Detail),
				untrusted.Cell(e.Hash),
			})
		}
	}
	for entry, err := range s.store.AuditEntries(ctx, filter) {
		if err == nil {
			err = write(auditEntryOf(entry))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type auditView struct {
	*tabView
	auditList
	Filter *form
	query  url.Values
}

// With is an address with the page's filter, and one more parameter.
func (v auditView) With(path, name string, value any) string {
	query := url.Values{name: {fmt.Sprint(value)}}
	for _, kept := range []string{"actor", "action", "scope", "task", "from", "to"} {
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
	return v.With(settingsPath+"/audit", "before", *v.Next)
}

func (s *server) auditTab(c *gin.Context, v *tabView) (any, error) {
	before, err := wholeNumber("before", c.Query("before"))
	if err != nil {
		return nil, err
	}
	query := c.Request.URL.Query()
	list, err := s.listAudit(c.Request.Context(), &AuditQuery{
		c.Query("actor"), c.Query("action"), c.Query("scope"), c.Query("task"), c.Query("from"), c.Query("to"), before,
	})
	return auditView{v, list, newForm(c, "audit", query), query}, err
}

func (s *server) verifyAudit(c *gin.Context, v *tabView) error {
	last, err := s.store.VerifyAudit(c.Request.Context(), "")
	if broken, ok := errors.AsType[*audit.BrokenError](err); ok {
		return newProblem(http.StatusConflict, untrusted.Sentence(broken.Error()))
	}
	v.Notes = []string{last.Anchor()}
	return err
}
