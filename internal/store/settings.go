package store

import (
	"context"
	"encoding/json"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

type settingRow struct {
	Name   string `gorm:"primaryKey"`
	Sealed string
}

func (settingRow) TableName() string { return "settings" }

// settingLabel ties an encrypted setting to its name. A setting that belongs to a repository has a name that ends in
// "of owner/repo", in lower case, and is renamed with the repository.
func settingLabel(name string) string { return name + " settings" }

// Setting decodes a stored setting into value. If the setting was never stored, value is left unchanged.
func (s *Store) Setting(ctx context.Context, name string, value any) error {
	return s.loadSetting(s.read(ctx), name, value)
}

func (s *Store) loadSetting(db *gorm.DB, name string, value any) error {
	var row settingRow
	if err := db.Where("name = ?", name).Limit(1).Find(&row).Error; err != nil || row.Name == "" {
		return err
	}
	return s.unseal(settingLabel(name), row.Sealed, value)
}

// SaveSetting stores a value, encrypted.
func (s *Store) SaveSetting(ctx context.Context, name string, value any) error {
	sealed, err := s.seal(settingLabel(name), value)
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

// seal encodes and encrypts a value. It can be decrypted only under the same label.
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
