package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

// LineComment is a reviewer's unsent comment on lines of a task's diff. Its JSON tags are a storage format.
type LineComment struct {
	thread.Lines
	Body string `json:"body"`
}

// ID is derived from the last line's position and text. A second comment that ends on the same line therefore replaces
// the first, unless the line has changed in between.
func (c LineComment) ID() string {
	position := fmt.Appendf(nil, "%q %d %t %q", c.Path, c.Line, c.Removed, c.LastQuoted())
	return fmt.Sprintf("%.10x", sha256.Sum256(position))
}

type draftCommentRow struct {
	TaskID   string      `gorm:"primaryKey"`
	UserID   int64       `gorm:"primaryKey;autoIncrement:false"`
	ID       string      `gorm:"primaryKey"`
	Document LineComment `gorm:"serializer:json"`
}

func (draftCommentRow) TableName() string { return "draft_comments" }

func draftsOf(db *gorm.DB, taskID string, userID int64) *gorm.DB {
	return db.Where("task_id = ? AND user_id = ?", taskID, userID)
}

// DraftComments returns a person's unsent comments on a task, by file and line.
func (s *Store) DraftComments(ctx context.Context, taskID string, userID int64) ([]LineComment, error) {
	return loadDrafts(s.read(ctx), taskID, userID)
}

func loadDrafts(db *gorm.DB, taskID string, userID int64) ([]LineComment, error) {
	var rows []draftCommentRow
	err := draftsOf(db, taskID, userID).Order("id").Find(&rows).Error
	comments := make([]LineComment, len(rows))
	for i, row := range rows {
		comments[i] = row.Document
	}
	slices.SortStableFunc(comments,
		func(a, b LineComment) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line)) })
	return comments, err
}

// SaveDraftComment adds a comment, or replaces the one with its ID.
func (s *Store) SaveDraftComment(ctx context.Context, taskID string, userID int64, comment LineComment) error {
	return s.write(ctx, func(tx *transaction) error {
		// Without the lock, a concurrent SendDraftComments could delete this comment without sending it.
		if _, err := tx.lockTask(taskID); err != nil {
			return err
		}
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).
			Create(&draftCommentRow{taskID, userID, comment.ID(), comment}).
			Error
	})
}

// DeleteDraftComment deletes a draft comment, if it exists.
func (s *Store) DeleteDraftComment(ctx context.Context, taskID string, userID int64, id string) error {
	if !storable(id) {
		return nil
	}
	return s.write(ctx, func(tx *transaction) error {
		return draftsOf(tx.DB, taskID, userID).Delete(&draftCommentRow{}, "id = ?", id).Error
	})
}

// Composer starts a thread for each draft, and returns the fact that sends them.
type Composer func(drafts []LineComment, threads *thread.List) (task.Fact, error)

// SendDraftComments passes a person's drafts to compose, stores the result, and deletes the drafts, all in one
// transaction.
func (s *Store) SendDraftComments(
	ctx context.Context, taskID string, userID int64, compose Composer, files ...attachment.File,
) (next task.Task, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		next, err = tx.lockTask(taskID)
		if err != nil {
			return err
		}
		drafts, err := loadDrafts(tx.DB, taskID, userID)
		if err != nil {
			return err
		}
		next, err = tx.editThreads(next, func(threads *thread.List) (ThreadOutcome, error) {
			fact, err := compose(drafts, threads)
			return ThreadOutcome{Fact: fact}, err
		})
		if err != nil {
			return err
		}
		if err := tx.attach(taskID, files); err != nil {
			return err
		}
		return draftsOf(tx.DB, taskID, userID).Delete(&draftCommentRow{}).Error
	})
	return next, err
}
