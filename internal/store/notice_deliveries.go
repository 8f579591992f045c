package store

import (
	"context"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// keptDeliveries is how many deliveries are kept for each endpoint, and how many a list has.
const keptDeliveries = 100

// DeliveryRecord is a notice that was sent to an endpoint, with the result of the latest attempt.
type DeliveryRecord struct {
	// ID is the same in every attempt, so that a receiver can tell a repeat.
	ID         string
	EndpointID string
	TaskID     string
	// TriedAt is in Unix milliseconds.
	TriedAt  int64
	Attempts int64
	// Problem is empty if the notice arrived.
	Problem string
	Notice  task.Notice `gorm:"serializer:json"`
	// Scheduled means that the notice's job will run again. Only Deliveries sets it.
	Scheduled bool `gorm:"->"`
}

// TableName tells gorm where deliveries are stored.
func (DeliveryRecord) TableName() string { return "notice_deliveries" }

// RecordDelivery stores the result of an attempt, and forgets the endpoint's oldest deliveries.
func (s *Store) RecordDelivery(ctx context.Context, id string, sent Delivery, problem string) error {
	return s.write(ctx, func(tx *transaction) error {
		endpoint := endpointRow{ID: sent.EndpointID, Outcome: DeliveryOutcome{tx.now, problem}}
		if err := touched(tx.Select("outcome").Updates(&endpoint), ErrNotFound); err != nil {
			return err
		}
		row := DeliveryRecord{
			ID: id, EndpointID: sent.EndpointID, TaskID: sent.Notice.TaskID, Notice: sent.Notice,
			TriedAt: tx.now.UnixMilli(), Attempts: 1, Problem: problem,
		}
		again := clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.Assignments(columns{
			"tried_at": row.TriedAt, "problem": problem, "attempts": gorm.Expr("notice_deliveries.attempts + 1"),
		})}
		if err := tx.Clauses(again).Create(&row).Error; err != nil {
			return err
		}
		return tx.Exec(`DELETE FROM notice_deliveries WHERE endpoint_id = ? AND id NOT IN
			(SELECT id FROM notice_deliveries WHERE endpoint_id = ? ORDER BY tried_at DESC LIMIT ?)`,
			sent.EndpointID, sent.EndpointID, keptDeliveries).Error
	})
}

// Deliveries returns the latest deliveries to an endpoint, or for "" to any, the newest first.
func (s *Store) Deliveries(ctx context.Context, endpointID string) (records []DeliveryRecord, err error) {
	err = s.read(ctx).Select(`*, EXISTS (SELECT 1 FROM jobs WHERE kind = ? AND subject = notice_deliveries.id
		AND (run_at IS NOT NULL OR lease_until IS NOT NULL)) AS scheduled`, NoticeJob).
		Where(&DeliveryRecord{EndpointID: endpointID}).Order("tried_at DESC, id").Limit(keptDeliveries).
		Find(&records).Error
	return records, err
}

// DeliveryTo returns one delivery to an endpoint.
func (s *Store) DeliveryTo(ctx context.Context, endpointID, id string) (record DeliveryRecord, err error) {
	if err := takeByID(s.read(ctx).Where("endpoint_id = ?", endpointID), &record, id); err != nil {
		return record, fmt.Errorf("the delivery %.60q: %w", id, err)
	}
	return record, nil
}
