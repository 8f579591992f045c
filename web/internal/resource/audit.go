package resource

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

const auditPageSize = 100

type AuditEntry struct {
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

func AuditEntryOf(e audit.Entry) AuditEntry {
	return AuditEntry{e.Seq, e.At, e.Actor.Name, e.Actor.ID, e.Actor.Via, e.Action, e.Scope, e.TaskID, e.Detail, e.Hash}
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

func (q AuditQuery) Filter() (f store.AuditFilter, err error) {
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
			err = httpx.NewProblem(http.StatusBadRequest, "“"+name+"” must be a day, such as 2027-01-31.")
		}
		return time.Time{}
	}
	f.From, f.Until = day("from", q.From, 0), day("to", q.To, 1)
	return f, err
}

type AuditList struct {
	Entries []AuditEntry `json:"entries" doc:"Newest first"`
	Next    *int64       `json:"next" doc:"The next page's before, or null"`
}

func (s *Service) ListAudit(ctx context.Context, q *AuditQuery) (list AuditList, _ error) {
	filter, err := q.Filter()
	if err != nil {
		return list, err
	}
	entries, err := s.store.AuditPage(ctx, filter, auditPageSize+1)
	if len(entries) > auditPageSize {
		entries, list.Next = entries[:auditPageSize], &entries[auditPageSize-1].Seq
	}
	list.Entries = httpx.ListOf(entries, AuditEntryOf)
	return list, err
}
