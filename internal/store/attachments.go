package store

import (
	"context"
	"crypto/sha256"
	"fmt"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// Attachment is a file that a tool returned, such as a screenshot.
type Attachment struct {
	TaskID, ID string
	// MIME is the type that the tool reported. It is not verified.
	MIME string `gorm:"column:mime"`
	Data []byte
}

// SaveAttachment stores a file with the lease's task. The same bytes get the same ID, and are stored once.
func (l *Lease) SaveAttachment(ctx context.Context, mime string, data []byte) (id string, err error) {
	if !storable(mime) {
		mime = ""
	}
	row := Attachment{TaskID: l.Subject, ID: fmt.Sprintf("%.16x", sha256.Sum256(data)), MIME: mime, Data: notNull(data)}
	return row.ID, l.write(ctx, func(tx *transaction, _ task.Task) error {
		return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error
	})
}

// Attachment returns one of a task's attachments.
func (s *Store) Attachment(ctx context.Context, taskID, id string) (attachment Attachment, err error) {
	err = ErrNotFound
	if storable(taskID) {
		err = takeByID(s.read(ctx).Where("task_id = ?", taskID), &attachment, id)
	}
	if err != nil {
		return attachment, fmt.Errorf("the attachment %.60q: %w", id, err)
	}
	return attachment, nil
}
