package store

import (
	"context"
	"time"

	"gorm.io/gorm/clause"
)

const (
	// reservationLife is how long a request can be under way. After that, its node is taken for dead.
	reservationLife = 10 * time.Minute
	receiptLife     = 24 * time.Hour
)

// receiptRow records that a request was served, and how it was answered.
type receiptRow struct {
	ID        string `gorm:"primaryKey"`
	ExpiresAt int64
	Answer    string
}

func (receiptRow) TableName() string { return "receipts" }

// ReserveReceipt reports whether the caller is the first with a request, and so must serve it and then call SaveReceipt
// or DropReceipt. Other callers get the first one's answer, which is empty until it has been saved.
func (s *Store) ReserveReceipt(ctx context.Context, id string) (first bool, answer string, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		if err := tx.Delete(&receiptRow{}, "id = ? AND expires_at < ?", id, tx.now.UnixMilli()).Error; err != nil {
			return err
		}
		created := tx.Clauses(clause.OnConflict{DoNothing: true}).
			Create(&receiptRow{ID: id, ExpiresAt: tx.now.Add(reservationLife).UnixMilli()})
		first = created.RowsAffected == 1
		if first || created.Error != nil {
			return created.Error
		}
		var earlier receiptRow
		err := tx.Limit(1).Find(&earlier, "id = ?", id).Error
		answer = earlier.Answer
		return err
	})
	return first, answer, err
}

// SaveReceipt keeps the answer to a request for a day.
func (s *Store) SaveReceipt(ctx context.Context, id, answer string) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.Save(&receiptRow{ID: id, ExpiresAt: tx.now.Add(receiptLife).UnixMilli(), Answer: answer}).Error
	})
}

// DropReceipt forgets a request that did nothing, so that it can be tried again.
func (s *Store) DropReceipt(ctx context.Context, id string) error {
	return s.write(ctx, func(tx *transaction) error { return tx.Delete(&receiptRow{}, "id = ?", id).Error })
}
