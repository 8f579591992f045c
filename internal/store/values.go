package store

import (
	"context"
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

// SaveValue adds a value, or replaces the value with the same scope and name.
func (s *Store) SaveValue(ctx context.Context, value Value) (Value, error) {
	row := valueRow{Scope: value.Scope.key(), Name: value.Name, Document: value}
	row.Sealed = s.box.Seal(row.label(), []byte(value.Text))
	err := s.write(ctx, func(tx *transaction) error {
		row.Document.UpdatedAt = tx.now
		tx.audit(ValueKind(value.Secret)+".set", value.Scope,
			strings.Join(append([]string{value.Name}, value.Selected...), " "))
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error
	})
	return row.Document, err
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
