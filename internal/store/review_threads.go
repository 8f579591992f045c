package store

import (
	"context"
	"encoding/json"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

type threadRow struct {
	TaskID      string `gorm:"primaryKey"`
	Number      int    `gorm:"primaryKey;autoIncrement:false"`
	Unpublished bool
	Document    string
}

func (threadRow) TableName() string { return "review_threads" }

// ThreadEdit changes a task's threads, under the task's lock.
type ThreadEdit func(threads *thread.List) (ThreadOutcome, error)

// ThreadOutcome is what is stored together with an edit. Both parts are optional.
type ThreadOutcome struct {
	Fact task.Fact
	// Action goes in the audit log.
	Action task.Action
}

// Threads returns a task's review threads.
func (s *Store) Threads(ctx context.Context, taskID string) (thread.List, error) {
	_, threads, err := loadThreads(s.read(ctx), taskID)
	return threads, err
}

func loadThreads(db *gorm.DB, taskID string) (rows []threadRow, threads thread.List, _ error) {
	if err := db.Order("number").Find(&rows, "task_id = ?", taskID).Error; err != nil {
		return nil, nil, err
	}
	threads = make(thread.List, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row.Document), &threads[i]); err != nil {
			return nil, nil, fmt.Errorf("decoding thread %d of task %s: %w", row.Number, taskID, err)
		}
	}
	return rows, threads, nil
}

// EditThreads stores an edit and its outcome, and has what is new posted on the task's pull request.
func (s *Store) EditThreads(ctx context.Context, taskID string, edit ThreadEdit) error {
	return s.write(ctx, func(tx *transaction) error {
		t, err := tx.lockTask(taskID)
		if err != nil {
			return err
		}
		_, err = tx.editThreads(t, edit)
		return err
	})
}

// EditThreads is like Store.EditThreads, for the lease's task.
func (l *Lease) EditThreads(ctx context.Context, edit ThreadEdit) error {
	return l.write(ctx, func(tx *transaction, t task.Task) error {
		_, err := tx.editThreads(t, edit)
		return err
	})
}

// RecordOnThread stores what came of publishing a thread. Unlike an edit, it asks for no further publication.
func (l *Lease) RecordOnThread(ctx context.Context, number int, record func(*thread.Thread)) error {
	return l.write(ctx, func(tx *transaction, t task.Task) error {
		rows, threads, err := loadThreads(tx.DB, t.ID)
		if err != nil {
			return err
		}
		record(threads[number-1])
		_, err = tx.saveThreads(t.ID, rows, threads)
		return err
	})
}

func (tx *transaction) editThreads(t task.Task, edit ThreadEdit) (task.Task, error) {
	rows, threads, err := loadThreads(tx.DB, t.ID)
	if err != nil {
		return t, err
	}
	outcome, err := edit(&threads)
	if err != nil {
		return t, err
	}
	if outcome.Action.Name != "" {
		tx.auditTask(t, outcome.Action)
	}
	if outcome.Fact != nil {
		t, err = tx.move(t, outcome.Fact)
		if err != nil {
			return t, err
		}
	}
	unpublished, err := tx.saveThreads(t.ID, rows, threads)
	if err != nil || !unpublished || !t.PullRequest.Exists() {
		return t, err
	}
	return t, tx.addPublication(t.ID, task.ReviewThreads)
}

// saveThreads writes the threads that differ from their rows, and reports whether any of those is unpublished.
func (tx *transaction) saveThreads(taskID string, rows []threadRow, threads thread.List) (unpublished bool, _ error) {
	for i, t := range threads {
		document, err := json.Marshal(t)
		if err != nil {
			return false, err
		}
		row := threadRow{TaskID: taskID, Number: t.Number, Unpublished: t.Unpublished(), Document: string(document)}
		if i < len(rows) && rows[i] == row {
			continue
		}
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error; err != nil {
			return false, err
		}
		tx.topics = append(tx.topics, taskID)
		unpublished = unpublished || row.Unpublished
	}
	return unpublished, nil
}

// publishWaitingThreads is for what could not be posted at once: comments from before the pull request was opened, and
// the agent's replies, which wait until its work is over.
func (tx *transaction) publishWaitingThreads(was, is task.Task) error {
	if !is.PullRequest.Exists() || was.PullRequest.Exists() && (was.Phase == is.Phase || is.AgentIsBusy()) {
		return nil
	}
	var waiting int64
	err := tx.Model(&threadRow{}).Where("task_id = ? AND unpublished", is.ID).Count(&waiting).Error
	if err != nil || waiting == 0 {
		return err
	}
	return tx.addPublication(is.ID, task.ReviewThreads)
}
