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

// AuditEntry is one entry of the audit log.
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

// AuditEntryOf converts a stored entry.
func AuditEntryOf(e audit.Entry) AuditEntry {
	return AuditEntry{e.Seq, e.At, e.Actor.Name, e.Actor.ID, e.Actor.Via, e.Action, e.Scope, e.TaskID, e.Detail, e.Hash}
}

// AuditQuery has the filters of the audit log, as a client sends them.
type AuditQuery struct {
	Actor  string `query:"actor"`
	Action string `query:"action" doc:"An action, or its subject, such as secret"`
	Scope  string `query:"scope" doc:"A repository, or an organization with its repositories"`
	Task   string `query:"task"`
	From   string `query:"from" doc:"The first day, in UTC, as 2027-01-31"`
	To     string `query:"to" doc:"The last day"`
	Before int64  `query:"before" minimum:"0" doc:"Only entries with a lower seq"`
}

// Filter checks the query and converts it for the store.
func (q AuditQuery) Filter() (f store.AuditFilter, err error) {
	trim := strings.TrimSpace
	f = store.AuditFilter{
		Actor:  trim(q.Actor),
		Action: trim(q.Action),
		Scope:  trim(q.Scope),
		TaskID: trim(q.Task),
		Before: q.Before,
	}
	f.From, err = parseDay("from", q.From)
	if err != nil {
		return f, err
	}
	lastDay, err := parseDay("to", q.To)
	if !lastDay.IsZero() {
		f.Until = lastDay.AddDate(0, 0, 1)
	}
	return f, err
}

// parseDay returns the start of a day in UTC, or the zero time for empty text.
func parseDay(name, text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return time.Time{}, httpx.NewProblem(http.StatusBadRequest, "“"+name+"” must be a day, such as 2027-01-31.")
	}
	return day, nil
}

// AuditList is one page of the audit log.
type AuditList struct {
	Entries []AuditEntry `json:"entries" doc:"Newest first"`
	Next    *int64       `json:"next" doc:"The next page's before, or null"`
}

// ListAudit returns the newest page of the entries that match a query.
func (s *Service) ListAudit(ctx context.Context, q *AuditQuery) (list AuditList, _ error) {
	filter, err := q.Filter()
	if err != nil {
		return list, err
	}
	entries, err := s.store.AuditPage(ctx, filter, auditPageSize+1)
	if len(entries) > auditPageSize {
		entries = entries[:auditPageSize]
		list.Next = &entries[auditPageSize-1].Seq
	}
	list.Entries = httpx.ListOf(entries, AuditEntryOf)
	return list, err
}
