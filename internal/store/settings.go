package store

import (
	"context"
	"encoding/json"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/audit"
)

type settingRow struct {
	Name   string `gorm:"primaryKey"`
	Sealed string
}

func (settingRow) TableName() string { return "settings" }

// Setting decodes a stored setting into value, which it leaves alone if there is none.
func (s *Store) Setting(ctx context.Context, name string, value any) error {
	return s.loadSetting(s.read(ctx), name, value)
}

func (s *Store) loadSetting(db *gorm.DB, name string, value any) error {
	var row settingRow
	if err := db.Where("name = ?", name).Limit(1).Find(&row).Error; err != nil || row.Name == "" {
		return err
	}
	return s.unseal(name+" settings", row.Sealed, value)
}

// SaveSetting stores a value, encrypted.
func (s *Store) SaveSetting(ctx context.Context, name string, value any) error {
	sealed, err := s.seal(name+" settings", value)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		if err := s.auditSetting(tx, name, value); err != nil {
			return err
		}
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&settingRow{name, sealed}).Error
	})
}

// auditSetting gives values only for the settings that can hold no secret.
func (s *Store) auditSetting(tx *transaction, name string, value any) error {
	if tx.actor == audit.Handoff { // Workers keep notes here too.
		return nil
	}
	if !slices.Contains([]string{budgetsSetting, "prices", "catalogue"}, name) {
		tx.audit("settings.changed", Instance, name)
		return nil
	}
	var before json.RawMessage
	err := s.loadSetting(tx.DB, name, &before)
	tx.auditChanges("settings.changed", Instance, audit.Changes(columns{name: before}, columns{name: value}))
	return err
}

func (s *Store) seal(label string, value any) (string, error) {
	plain, err := json.Marshal(value)
	return s.box.Seal(label, plain), err
}

func (s *Store) unseal(label, sealed string, value any) error {
	plain, err := s.box.Open(label, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}
