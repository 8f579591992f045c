package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Value is a secret or a variable. Its JSON tags are a storage format.
type Value struct {
	Scope Scope  `json:"scope"`
	Name  string `json:"name"`
	// Text is stored encrypted, for variables as well as secrets.
	Text   string `json:"-"`
	Secret bool   `json:"secret"`
	// Selected limits an organization's value to these repositories ("owner/repo"). Nil means all of them.
	Selected  []string  `json:"selected"`
	UpdatedAt time.Time `json:"updated_at"`
}

// ValueKind returns "secret" or "variable".
func ValueKind(isSecret bool) string {
	if isSecret {
		return "secret"
	}
	return "variable"
}

type valueRow struct {
	Scope    string `gorm:"primaryKey"`
	Name     string `gorm:"primaryKey"`
	Document Value  `gorm:"serializer:json"`
	Sealed   string
}

func (valueRow) TableName() string { return "named_values" }

func (r valueRow) label() string { return "value " + r.Name + " of " + r.Scope }

// valuesLock is PostgreSQL's advisory lock under which values are changed. A row lock would not cover a new value.
const valuesLock = 0x76616c756573

// ChangeValue adds or edits a value under a lock, so that one admin's change cannot undo another's.
// A new value reaches the change function with a zero UpdatedAt. The function also gets the other values of the
// organization and of its repositories, to check the change against. It must not do I/O. If it fails, nothing is
// stored.
func (s *Store) ChangeValue(
	ctx context.Context, scope Scope, name string, change func(value *Value, others []Value) error,
) (Value, error) {
	var value Value
	err := s.write(ctx, func(tx *transaction) error {
		others, err := s.lockValues(tx, scope.Organization())
		if err != nil {
			return err
		}
		value = Value{Scope: scope, Name: name}
		at := slices.IndexFunc(others, func(v Value) bool { return v.Scope.key() == scope.key() && v.Name == name })
		if at >= 0 {
			value = others[at]
			others = slices.Delete(others, at, at+1)
		}
		if err := change(&value, others); err != nil {
			return err
		}
		value.UpdatedAt = tx.now
		row := valueRow{Scope: scope.key(), Name: name, Document: value}
		row.Sealed = s.box.Seal(row.label(), []byte(value.Text))
		detail := strings.Join(append([]string{name}, value.Selected...), " ")
		tx.audit(ValueKind(value.Secret)+".set", value.Scope, detail)
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error
	})
	return value, err
}

// lockValues returns the secrets and variables of an organization and of its repositories. Until the transaction ends,
// nobody else can add, change or delete one.
func (s *Store) lockValues(tx *transaction, organization Scope) ([]Value, error) {
	if err := tx.advisoryLock(valuesLock); err != nil {
		return nil, err
	}
	prefix := organization.key() + "/"
	return s.openValues(tx.Clauses(forUpdate).
		Where("scope = ? OR substr(scope, 1, ?) = ?", organization.key(), len(prefix), prefix))
}

// DeleteValue removes a value, or returns ErrNotFound.
func (s *Store) DeleteValue(ctx context.Context, scope Scope, name string) error {
	return s.write(ctx, func(tx *transaction) error {
		var row valueRow
		if err := found(tx.Take(&row, "scope = ? AND name = ?", scope.key(), name).Error); err != nil {
			return err
		}
		tx.audit(ValueKind(row.Document.Secret)+".removed", scope, name)
		return touched(tx.Delete(&valueRow{}, "scope = ? AND name = ?", scope.key(), name), ErrNotFound)
	})
}

// Values returns one scope's own values by name, decrypted.
func (s *Store) Values(ctx context.Context, scope Scope) ([]Value, error) {
	return s.openValues(s.read(ctx).Where("scope = ?", scope.key()))
}

// AllValues returns the values of every scope, decrypted.
func (s *Store) AllValues(ctx context.Context) ([]Value, error) { return s.openValues(s.read(ctx)) }

func (s *Store) openValues(query *gorm.DB) ([]Value, error) {
	var rows []valueRow
	if err := query.Order("name").Find(&rows).Error; err != nil {
		return nil, err
	}
	values := make([]Value, len(rows))
	for i, row := range rows {
		text, err := s.box.Open(row.label(), row.Sealed)
		if err != nil {
			return nil, err
		}
		values[i] = row.Document
		values[i].Text = string(text)
	}
	return values, nil
}
