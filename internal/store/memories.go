package store

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/task"
)

// memoriesLock, with a repository's name, is PostgreSQL's advisory lock under which its facts change. A row lock would
// not cover a new fact. To avoid deadlocks, lock any task first.
const memoriesLock = 0x6d656d6f

type memoryRow struct {
	ID         string
	RepoKey    string
	ProposedBy string
	Expires    bool
	UsedAt     int64
	Document   memory.Memory `gorm:"serializer:json"`
}

func (memoryRow) TableName() string { return "memories" }

func memoryRowOf(repo string, m memory.Memory) *memoryRow {
	row := &memoryRow{ID: m.ID, RepoKey: repoKey(repo), Expires: m.Expires(), UsedAt: m.UsedAt.UnixMilli(), Document: m}
	if m.State == memory.Proposed {
		row.ProposedBy = m.TaskID
	}
	return row
}

// forgottenAt matches the facts that have been unused for too long. A proposal waits for as long as its task is open.
func forgottenAt(now time.Time) any {
	return gorm.Expr("(expires AND used_at < ? AND "+
		"NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = memories.proposed_by AND tasks.phase NOT IN ?))",
		now.Add(-memory.Lifetime).UnixMilli(), []task.Phase{task.Merged, task.Closed})
}

// loadMemories returns the repository's facts that a query matches, the newest first.
func loadMemories(query *gorm.DB, repo string) (memory.List, error) {
	var rows []memoryRow
	if err := query.Order("id").Find(&rows, "repo_key = ?", repoKey(repo)).Error; err != nil {
		return nil, fmt.Errorf("reading the memory of %s: %w", repo, err)
	}
	list := make(memory.List, len(rows))
	for i, row := range rows {
		list[i] = row.Document
		list[i].UsedAt = time.UnixMilli(row.UsedAt).UTC()
	}
	slices.SortStableFunc(list, func(a, b memory.Memory) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return list, nil
}

// Memories returns a repository's facts, the newest first. It leaves out those that are forgotten or rewound.
func (s *Store) Memories(ctx context.Context, repo string) (memory.List, error) {
	list, err := loadMemories(s.read(ctx).Where("NOT ?", forgottenAt(time.Now())), repo)
	return slices.DeleteFunc(list, func(m memory.Memory) bool { return m.Rewound }), err
}

// ChangeMemories applies an edit to a repository's facts, and audits what it changed.
func (s *Store) ChangeMemories(ctx context.Context, repo string, edit func(*memory.List) error) error {
	return s.write(ctx, func(tx *transaction) error { return tx.changeMemories(repo, edit) })
}

// RecordChecks stores what checks of a repository's facts have found, if that is anything new.
func (s *Store) RecordChecks(ctx context.Context, repo string, checks []memory.Checked) error {
	if !slices.ContainsFunc(checks, memory.Checked.Changed) {
		return nil
	}
	return s.ChangeMemories(ctx, repo, func(list *memory.List) error {
		list.Record(checks)
		return nil
	})
}

func (tx *transaction) lockMemories(repo string) error {
	if !onPostgres(tx.DB) {
		return nil
	}
	return tx.Exec("SELECT pg_advisory_xact_lock(?, hashtext(?))", memoriesLock, repoKey(repo)).Error
}

func (tx *transaction) changeMemories(repo string, edit func(*memory.List) error) error {
	if err := tx.lockMemories(repo); err != nil {
		return err
	}
	before, err := loadMemories(tx.DB, repo)
	if err != nil {
		return err
	}
	after := slices.Clone(before)
	if err := edit(&after); err != nil {
		return err
	}
	removed := make(map[string]memory.Memory, len(before))
	for _, m := range before {
		removed[m.ID] = m
	}
	for _, m := range after {
		old := removed[m.ID]
		delete(removed, m.ID)
		if reflect.DeepEqual(old, m) {
			continue
		}
		tx.auditMemory(repo, memoryAction(old, m), m)
		if err := tx.Save(memoryRowOf(repo, m)).Error; err != nil {
			return err
		}
	}
	for _, m := range before {
		if _, isRemoved := removed[m.ID]; isRemoved {
			if err := tx.deleteMemory(repo, "memory.deleted", m); err != nil {
				return err
			}
		}
	}
	return nil
}

// memoryAction names a change for the audit log. What a check finds is not audited.
func memoryAction(old, m memory.Memory) string {
	switch {
	case old.ID == "" && m.State == memory.Proposed:
		return "memory.proposed"
	case old.ID == "":
		return "memory.added"
	case old.State == memory.Proposed && m.State != memory.Proposed:
		return "memory.activated"
	case !old.EditedAt.Equal(m.EditedAt):
		return "memory.edited"
	}
	return ""
}

func (tx *transaction) auditMemory(repo, action string, m memory.Memory) {
	if action != "" {
		tx.auditTask(task.Task{Repo: repo, ID: m.TaskID}, task.Action{Name: action, Detail: m.String()})
	}
}

func (tx *transaction) deleteMemory(repo, action string, m memory.Memory) error {
	deleted := tx.Delete(&memoryRow{}, "id = ?", m.ID)
	if deleted.RowsAffected > 0 { // Several workers forget at the same time.
		tx.auditMemory(repo, action, m)
	}
	return deleted.Error
}

// ForgetMemories deletes the facts that have been unused for too long.
func (s *Store) ForgetMemories(ctx context.Context, now time.Time) error {
	return s.write(ctx, func(tx *transaction) error {
		var rows []memoryRow
		if err := tx.Clauses(skipLocked).Where("?", forgottenAt(now)).Find(&rows).Error; err != nil {
			return err
		}
		for _, row := range rows {
			if err := tx.deleteMemory(row.RepoKey, "memory.forgotten", row.Document); err != nil {
				return err
			}
		}
		return nil
	})
}
