package store

import (
	"context"

	"gorm.io/gorm/clause"
)

// ChangeSetting edits a setting under its row's lock, so that one admin's change cannot undo another's.
// A setting that was never saved starts as the zero value. If change fails, nothing is stored.
func ChangeSetting[T any](ctx context.Context, s *Store, name string, change func(*T) error) error {
	return changeSetting(ctx, s, name, func(_ *transaction, value *T) error { return change(value) })
}

func changeSetting[T any](ctx context.Context, s *Store, name string, change func(*transaction, *T) error) error {
	label := settingLabel(name)
	unset, err := s.seal(label, nil)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		// Only a row that exists can be locked, so an empty one is created first.
		if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&settingRow{name, unset}).Error; err != nil {
			return err
		}
		var value T
		if err := s.loadSetting(tx.Clauses(forUpdate), name, &value); err != nil {
			return err
		}
		if err := change(tx, &value); err != nil {
			return err
		}
		if err := s.auditSetting(tx, name, value); err != nil {
			return err
		}
		sealed, err := s.seal(label, value)
		if err != nil {
			return err
		}
		return tx.Model(&settingRow{}).Where("name = ?", name).Update("sealed", sealed).Error
	})
}
