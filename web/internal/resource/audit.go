package resource

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
)

const auditPageSize, maxAuditWords = 100, 10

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
	// TaskTitle is not part of the entry, so exports leave it out.
	TaskTitle string `json:"task_title,omitempty" doc:"The task's title now, unless it has been deleted"`
}

// AuditEntryOf converts a stored entry.
func AuditEntryOf(e audit.Entry) AuditEntry {
	return AuditEntry{
		Seq: e.Seq, At: e.At, Actor: e.Actor.Name, ActorID: e.Actor.ID, Via: e.Actor.Via,
		Action: e.Action, Scope: e.Scope, TaskID: e.TaskID, Detail: e.Detail, Hash: e.Hash,
	}
}

// actionWords has the actions whose names do not read as words.
var actionWords = map[string]string{
	"published.acknowledge":             "Commented on the issue",
	"published.reply":                   "Replied on GitHub",
	"published.request_review":          "Requested a review",
	"published.push":                    "Pushed",
	"published.needs_human_issue":       "Published the needs-human issue",
	"published.close_needs_human_issue": "Closed the needs-human issue",
}

var actionSpacer = strings.NewReplacer("published.", "published the ", ".", " ", "_", " ")

// What returns the action in words, such as "Pull request merged".
func (e AuditEntry) What() string {
	if words, ok := actionWords[e.Action]; ok {
		return words
	}
	return strings.TrimSuffix(untrusted.Sentence(actionSpacer.Replace(e.Action)), ".")
}

// AuditQuery has the filters of the audit log, as a client sends them.
type AuditQuery struct {
	Words  string `query:"q" doc:"Words that must all be in the entry or in its task"`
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
		Words:  strings.Fields(q.Words),
	}
	if len(f.Words) > maxAuditWords {
		return f, httpx.NewProblem(http.StatusBadRequest, fmt.Sprintf("Search for up to %d words.", maxAuditWords))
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
	if err != nil {
		return list, err
	}
	if len(entries) > auditPageSize {
		entries = entries[:auditPageSize]
		list.Next = &entries[auditPageSize-1].Seq
	}
	list.Entries = httpx.ListOf(entries, AuditEntryOf)
	titles, err := s.store.TaskTitles(ctx, httpx.ListOf(entries, func(e audit.Entry) string { return e.TaskID }))
	for i, e := range list.Entries {
		list.Entries[i].TaskTitle = titles[e.TaskID]
	}
	return list, err
}
