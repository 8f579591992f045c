package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/task"
)

// AutomationJob fires an automation when it is due.
const AutomationJob JobKind = "automation"

// Automation is a prompt that is submitted on a schedule. Its JSON tags are a storage format.
type Automation struct {
	ID       string `json:"id"`
	Repo     string `json:"repo"`
	Name     string `json:"name"`
	Prompt   string `json:"prompt"`
	Cron     string `json:"cron"`
	TimeZone string `json:"time_zone"`
	BaseRef  string `json:"base_ref,omitempty"`
	Model    string `json:"model,omitempty"`
	Agent    string `json:"agent,omitempty"`
	Paused   bool   `json:"paused,omitempty"`
	// OwnerID is the user who last edited the automation. That user is the requester of its tasks.
	OwnerID int64 `json:"owner_id"`
	// NextAt is zero while it is paused.
	NextAt     time.Time `json:"next_at,omitzero"`
	LastAt     time.Time `json:"last_at,omitzero"`
	LastTaskID string    `json:"last_task_id,omitempty"`
	// Skipped says why the run at LastAt started no task, if it did not.
	Skipped string `json:"skipped,omitempty"`
}

type automationRow struct {
	ID       string
	RepoKey  string
	Document Automation `gorm:"serializer:json"`
}

func (automationRow) TableName() string { return "automations" }

// Automations returns a repository's automations, sorted by name.
func (s *Store) Automations(ctx context.Context, repo string) ([]Automation, error) {
	rows, err := gorm.G[automationRow](s.reader).Where("repo_key = ?", repoKey(repo)).Order("id").Find(ctx)
	all := make([]Automation, len(rows))
	for i, row := range rows {
		all[i] = row.Document
	}
	slices.SortStableFunc(all, func(a, b Automation) int { return cmp.Compare(a.Name, b.Name) })
	return all, err
}

// Automation returns the automation with the given ID.
func (s *Store) Automation(ctx context.Context, id string) (Automation, error) {
	return loadAutomation(s.read(ctx), id)
}

func loadAutomation(db *gorm.DB, id string) (Automation, error) {
	var row automationRow
	if err := takeByID(db, &row, id); err != nil {
		return Automation{}, fmt.Errorf("the automation %.60q: %w", id, err)
	}
	return row.Document, nil
}

// SaveAutomation adds or replaces an automation, and keeps the record of its last run.
func (s *Store) SaveAutomation(ctx context.Context, a Automation) (Automation, error) {
	err := s.write(ctx, func(tx *transaction) error {
		known, err := loadAutomation(tx.Clauses(forUpdate), a.ID)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		a.LastAt = known.LastAt
		a.LastTaskID = known.LastTaskID
		a.Skipped = known.Skipped
		if !known.NextAt.IsZero() && !a.Paused && known.Cron == a.Cron && known.TimeZone == a.TimeZone {
			a.NextAt = known.NextAt // An edit must not skip a run that is already due.
		}
		// These three fields are not edits, so keep them out of the audit entry.
		known.ID = a.ID
		known.Repo = a.Repo
		known.NextAt = a.NextAt
		if known.OwnerID != 0 && known.OwnerID != a.OwnerID {
			tx.audit("automation.taken_over", Scope(a.Repo), a.Name)
		}
		tx.auditChanges("automation.saved", Scope(a.Repo), a.Name+"\n"+audit.Changes(known, a))
		return tx.storeAutomation(a)
	})
	return a, err
}

func (tx *transaction) storeAutomation(a Automation) error {
	if err := tx.Save(&automationRow{a.ID, repoKey(a.Repo), a}).Error; err != nil {
		return err
	}
	if a.NextAt.IsZero() {
		return nil
	}
	return tx.scheduleAt(Job{Kind: AutomationJob, Subject: a.ID}, a.NextAt)
}

// RemoveAutomation deletes an automation. Its tasks stay.
func (s *Store) RemoveAutomation(ctx context.Context, a Automation) error {
	return s.write(ctx, func(tx *transaction) error {
		tx.audit("automation.removed", Scope(a.Repo), a.Name)
		if err := touched(tx.Delete(&automationRow{}, "id = ?", a.ID), ErrNotFound); err != nil {
			return err
		}
		return tx.revoke(Job{Kind: AutomationJob, Subject: a.ID})
	})
}

// RecordRun stores a run of an automation together with the task that it starts, if any. It returns task.ErrStale if
// the automation differs from seen, so when several nodes fire at once only one succeeds.
func (s *Store) RecordRun(
	ctx context.Context, seen Automation, next time.Time, draft *task.Task, skipped string,
) (a Automation, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		a, err = loadAutomation(tx.Clauses(forUpdate), seen.ID)
		if err != nil {
			return err
		}
		if audit.Changes(seen, a) != "" {
			return fmt.Errorf("%w: the automation has just run, or was changed", task.ErrStale)
		}
		a.NextAt = next
		a.LastAt = tx.now
		a.Skipped = skipped
		if draft != nil {
			if _, err := tx.createTask(*draft); err != nil {
				return err
			}
			a.LastTaskID = draft.ID
		}
		return tx.storeAutomation(a)
	})
	return a, err
}
