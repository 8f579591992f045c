package store

import (
	"context"
	"encoding/json"
	"time"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/policy"
)

// Policy is what one scope has set. A repository's on/off switch for the agent is not here, but in its Repository.
type Policy struct {
	policy.Level
	// AgentChangedAt is when Agent last changed. What happened on GitHub before then starts no task.
	AgentChangedAt time.Time `json:"agent_changed_at,omitzero"`
}

// Policies holds the policies of some scopes.
type Policies map[string]Policy

// Of returns a scope's policy, which is zero if it has set nothing.
func (p Policies) Of(scope Scope) Policy { return p[scope.key()] }

type policyRow struct {
	Scope    string
	Document Policy `gorm:"serializer:json"`
}

func (policyRow) TableName() string { return "policies" }

// Policies returns the policies of these scopes, or of all if none is named.
func (s *Store) Policies(ctx context.Context, scopes ...Scope) (Policies, error) {
	query := s.read(ctx)
	if len(scopes) > 0 {
		query = query.Where("scope IN ?", repoKeys(scopes))
	}
	var rows []policyRow
	err := query.Find(&rows).Error
	policies := Policies{}
	for _, row := range rows {
		policies[row.Scope] = row.Document
	}
	return policies, err
}

// ChangePolicy edits a scope's policy under a lock, so that one admin's change cannot undo another's.
func (s *Store) ChangePolicy(ctx context.Context, scope Scope, change func(*policy.Level)) error {
	return s.write(ctx, func(tx *transaction) error {
		row, err := tx.lockPolicy(scope.key())
		if err != nil {
			return err
		}
		agent := row.Document.Agent
		before, err := json.Marshal(row.Document.Level) // The change may edit a list in place.
		if err != nil {
			return err
		}
		change(&row.Document.Level)
		tx.auditChanges("policy.changed", scope, audit.Changes(json.RawMessage(before), row.Document.Level))
		if row.Document.Agent != agent {
			row.Document.AgentChangedAt = tx.now
		}
		return tx.savePolicy(row)
	})
}

// lockPolicy returns a scope's row, which it creates if there is none.
func (tx *transaction) lockPolicy(scopeKey string) (policyRow, error) {
	row := policyRow{Scope: scopeKey}
	if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error; err != nil {
		return row, err
	}
	err := tx.Clauses(forUpdate).Take(&row, "scope = ?", scopeKey).Error
	return row, err
}

func (tx *transaction) savePolicy(row policyRow) error {
	return tx.Where("scope = ?", row.Scope).Select("document").Updates(&row).Error
}
