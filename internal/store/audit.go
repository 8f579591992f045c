package store

import (
	"context"
	"iter"
	"math"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxAuditDetail = 8 << 10

type auditRow struct {
	Seq                         int64 `gorm:"primaryKey;autoIncrement:false"`
	At                          int64
	Actor                       audit.Actor `gorm:"embedded;embeddedPrefix:actor_"`
	Action                      string
	Scope, TaskID, Detail, Hash string
}

func (auditRow) TableName() string { return "audit_log" }

func (r auditRow) entry() audit.Entry {
	return audit.Entry{
		Seq:    r.Seq,
		At:     time.UnixMilli(r.At).UTC(),
		Actor:  r.Actor,
		Action: r.Action,
		Scope:  r.Scope,
		TaskID: r.TaskID,
		Detail: r.Detail,
		Hash:   r.Hash,
	}
}

// audit adds an entry to the audit log when the transaction commits. The actor comes from the write's context.
func (tx *transaction) audit(action string, scope Scope, detail string) {
	tx.auditTask(task.Task{Repo: string(scope)}, task.Action{Name: action, Detail: detail})
}

// auditChanges is like audit, but adds no entry for an edit that changed nothing, and several for an edit whose lines
// do not fit in one.
func (tx *transaction) auditChanges(action string, scope Scope, changes string) {
	detail := ""
	for line := range strings.Lines(changes) {
		if detail != "" && len(detail)+len(line) > maxAuditDetail {
			tx.audit(action, scope, detail)
			detail = ""
		}
		detail += line
	}
	if detail != "" {
		tx.audit(action, scope, detail)
	}
}

func (tx *transaction) auditTask(t task.Task, action task.Action) {
	detail := untrusted.Visible(strings.TrimSpace(action.Detail))
	detail = strings.ToValidUTF8(untrusted.Clip(detail, maxAuditDetail), "")
	tx.audited = append(tx.audited, audit.Entry{
		At:     tx.now,
		Actor:  tx.actor,
		Action: action.Name,
		Scope:  repoKey(t.Repo),
		TaskID: t.ID,
		Detail: detail,
	})
}

// auditFact records a fact in the audit log. If a person caused the fact, it also appears in the task's own log.
func (tx *transaction) auditFact(t task.Task, fact task.Fact) error {
	action, audited := t.ActionOf(fact)
	if !audited {
		return nil
	}
	tx.auditTask(t, action)
	if action.Told == "" || tx.actor == audit.Handoff {
		return nil
	}
	acted := event.New(event.PersonActed{By: tx.actor.Name, Action: action.Name, Text: action.Told})
	_, err := tx.appendEvents(t.ID, []event.Event{acted})
	return err
}

// appendAudited writes the transaction's audit entries. It locks the head of the chain, which all nodes share, so it
// runs last: the lock is then held briefly, and always taken after every other lock.
func (tx *transaction) appendAudited(sign audit.Signer) error {
	if len(tx.audited) == 0 {
		return nil
	}
	var chain audit.Chain
	if err := tx.Table("audit_head").Clauses(forUpdate).Take(&chain).Error; err != nil {
		return err
	}
	rows := make([]auditRow, len(tx.audited))
	for i, e := range tx.audited {
		e = chain.Append(e, sign)
		rows[i] = auditRow{e.Seq, e.At.UnixMilli(), e.Actor, e.Action, e.Scope, e.TaskID, e.Detail, e.Hash}
	}
	if err := tx.CreateInBatches(rows, maxBatch).Error; err != nil {
		return err
	}
	return tx.Exec("UPDATE audit_head SET seq = ?, link = ?", chain.Seq, chain.Link).Error
}

// Audit records an action that changes nothing else in the database, such as an export.
func (s *Store) Audit(ctx context.Context, action, detail string) error {
	return s.write(ctx, func(tx *transaction) error {
		tx.audit(action, Instance, detail)
		return nil
	})
}

// AuditFilter selects audit entries. A field at its zero value selects all.
type AuditFilter struct {
	// Actor is a name in any letter case. Action is a whole action, or its subject alone, such as "secret". An
	// organization's Scope includes its repositories.
	Actor, Action, Scope, TaskID string
	// Words must each be in an entry's text, or match its task as in a search of tasks.
	Words       []string
	From, Until time.Time
	// Before selects the entries with a lower Seq, for paging.
	Before int64
}

var auditWordEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func (f AuditFilter) on(db *gorm.DB) *gorm.DB {
	where := func(applies bool, condition string, values ...any) {
		if applies {
			db = db.Where(condition, values...)
		}
	}
	// under selects the rows whose column is name, or starts with name and the separator.
	under := func(column, name, separator string) {
		where(name != "", "("+column+" = ? OR SUBSTR("+column+", 1, LENGTH(CAST(? AS TEXT))) = ?)", name,
			name+separator, name+separator)
	}
	if !storable(f.Actor + f.Action + f.Scope + f.TaskID + strings.Join(f.Words, " ")) {
		return db.Where("1 = 0")
	}
	where(f.Actor != "", "LOWER(actor_name) = LOWER(?)", f.Actor)
	under("action", strings.ToLower(f.Action), ".")
	if scope := Scope(f.Scope); scope.IsRepository() { // Entries never change, so older ones have its former names.
		db = db.Where("scope IN (SELECT CAST(? AS TEXT) UNION SELECT former_key FROM former_names WHERE repo_key = ?)",
			scope.key(), scope.key())
	} else {
		under("scope", scope.key(), "/")
	}
	for _, word := range f.Words {
		tasks := TaskFilter{Search: word}.on(db.Session(&gorm.Session{NewDB: true})).Select("tasks.id")
		db = db.Where(`(LOWER(actor_name || ' ' || action || ' ' || scope || ' ' || detail) LIKE LOWER(?) ESCAPE '!'
			OR task_id IN (?))`, "%"+auditWordEscaper.Replace(word)+"%", tasks)
	}
	where(f.TaskID != "", "task_id = ?", f.TaskID)
	where(!f.From.IsZero(), "at >= ?", f.From.UnixMilli())
	where(!f.Until.IsZero(), "at < ?", f.Until.UnixMilli())
	where(f.Before > 0, "seq < ?", f.Before)
	return db
}

// AuditPage returns the newest entries that the filter selects.
func (s *Store) AuditPage(ctx context.Context, f AuditFilter, limit int) ([]audit.Entry, error) {
	var rows []auditRow
	err := f.on(s.read(ctx)).Order("seq DESC").Limit(limit).Find(&rows).Error
	entries := make([]audit.Entry, len(rows))
	for i, row := range rows {
		entries[i] = row.entry()
	}
	return entries, err
}

// TaskTitles returns the titles of those of the tasks that still exist, by ID.
func (s *Store) TaskTitles(ctx context.Context, ids []string) (map[string]string, error) {
	var rows []taskRow
	err := s.read(ctx).Select("id", "document").Find(&rows, "id IN ?", ids).Error
	titles := map[string]string{}
	for _, row := range rows {
		titles[row.ID] = row.Document.Title
	}
	return titles, err
}

// AuditEntries yields the selected entries, oldest first, holding one page of them in memory at a time.
func (s *Store) AuditEntries(ctx context.Context, f AuditFilter) iter.Seq2[audit.Entry, error] {
	const pageSize = 2000
	return func(yield func(audit.Entry, error) bool) {
		for after := int64(math.MinInt64); ; {
			var rows []auditRow
			page := f.on(s.read(ctx)).Where("seq > ?", after).Order("seq").Limit(pageSize)
			if err := page.Find(&rows).Error; err != nil {
				yield(audit.Entry{}, err)
				return
			}
			for _, row := range rows {
				after = row.Seq
				if !yield(row.entry(), nil) {
					return
				}
			}
			if len(rows) < pageSize {
				return
			}
		}
	}
}

// VerifyAudit checks the whole hash chain and returns the last entry, or an *audit.BrokenError. If an anchor is given
// (see audit.Entry.Anchor), the log must also contain that entry.
func (s *Store) VerifyAudit(ctx context.Context, anchor string) (last audit.Entry, err error) {
	var chain, head audit.Chain
	if err := s.read(ctx).Table("audit_head").Take(&head).Error; err != nil {
		return last, err
	}
	var forged int64
	pastHead := s.read(ctx).Model(&auditRow{}).Where("seq > (SELECT seq FROM audit_head)")
	if err := pastHead.Count(&forged).Error; err != nil {
		return last, err
	}
	if forged > 0 {
		return last, &audit.BrokenError{Seq: head.Seq + 1, Cause: "entries were added past the end"}
	}
	anchored := anchor == ""
	// Stop at the head that was read above. Entries that are appended meanwhile are left for the next verification.
	for entry, err := range s.AuditEntries(ctx, AuditFilter{Before: head.Seq + 1}) {
		if err != nil {
			return last, err
		}
		if err := chain.Follow(entry, s.box.Sign); err != nil {
			return last, err
		}
		last = entry
		anchored = anchored || entry.Anchor() == anchor
	}
	if err := chain.EndsAt(head); err != nil || anchored {
		return last, err
	}
	return last, &audit.BrokenError{
		Seq:   last.Seq + 1,
		Cause: "the anchor is not in this log, so it is an older copy or another one",
	}
}
