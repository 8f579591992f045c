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
	// OwnerID is the user who last saved it, in whose name its tasks are asked for.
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

// Automations returns a repository's, by name.
func (s *Store) Automations(ctx context.Context, repo string) ([]Automation, error) {
	rows, err := gorm.G[automationRow](s.reader).Where("repo_key = ?", repoKey(repo)).Order("id").Find(ctx)
	all := make([]Automation, len(rows))
	for i, row := range rows {
		all[i] = row.Document
	}
	slices.SortStableFunc(all, func(a, b Automation) int { return cmp.Compare(a.Name, b.Name) })
	return all, err
}

// Automation returns one.
func (s *Store) Automation(ctx context.Context, id string) (Automation, error) {
	return loadAutomation(s.read(ctx), id)
}

func loadAutomation(db *gorm.DB, id string) (Automation, error) {
	var row automationRow
	err := ErrNotFound
	if storable(id) {
		err = found(db.Take(&row, "id = ?", id).Error)
	}
	if err != nil {
		err = fmt.Errorf("the automation %.60q: %w", id, err)
	}
	return row.Document, err
}

// SaveAutomation adds or replaces an automation, and keeps what is known of its last run.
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
			a.NextAt = known.NextAt // A run that is due is not lost to an edit.
		}
		known.ID = a.ID
		known.Repo = a.Repo
		known.NextAt = a.NextAt
		tx.audit("automation.saved", Scope(a.Repo), a.Name+"\n"+audit.Changes(known, a))
		return tx.storeAutomation(a)
	})
	return a, err
}

func (tx *transaction) storeAutomation(a Automation) error {
	if err := tx.Save(&automationRow{a.ID, repoKey(a.Repo), a}).Error; err != nil || a.NextAt.IsZero() {
		return err
	}
	return tx.scheduleAt(Job{Kind: AutomationJob, Subject: a.ID}, a.NextAt)
}

// RemoveAutomation deletes one. Its tasks stay.
func (s *Store) RemoveAutomation(ctx context.Context, a Automation) error {
	return s.write(ctx, func(tx *transaction) error {
		tx.audit("automation.removed", Scope(a.Repo), a.Name)
		if err := touched(tx.Delete(&automationRow{}, "id = ?", a.ID), ErrNotFound); err != nil {
			return err
		}
		return tx.revoke(Job{Kind: AutomationJob, Subject: a.ID})
	})
}

// RecordRun stores a run of an automation together with its task, if it has one. It gives task.ErrStale
// unless the automation is still as it was seen, so of several nodes only one fires.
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
